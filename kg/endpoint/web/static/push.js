// Selects the line of the document that a problem is about.

const area = document.getElementById('document');

for (const button of document.querySelectorAll('[data-line]')) {
  button.addEventListener('click', () => {
    const lines = area.value.split('\n');
    const at = Math.min(Number(button.dataset.line), lines.length) - 1;
    const start = lines.slice(0, at).reduce((sum, line) => sum + line.length + 1, 0);
    area.focus();
    area.setSelectionRange(start, start + lines[at].length);
    area.scrollTop = (area.scrollHeight * at) / lines.length - area.clientHeight / 2;
  });
}
