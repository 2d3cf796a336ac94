// Turns the query's text area into an editor. The form, not the editor, sends the query.

const area = document.getElementById('query-text');
const filter = document.getElementById('saved-filter');

filter.hidden = false;
filter.addEventListener('input', () => {
  const words = filter.value.toLowerCase().split(/[\s-]+/);
  for (const item of document.querySelectorAll('#saved-list li')) {
    item.hidden = !words.every((word) => item.textContent.toLowerCase().includes(word));
  }
});

if (area) {
  const { prefixes, terms } = JSON.parse(area.dataset.completion);
  const run = () => area.form.requestSubmit();

  // The editor's own completers ask outside servers, so none of them is enabled.
  Yasqe.defaults.autocompleters = [];
  const editor = new Yasqe(document.getElementById('editor'), {
    value: area.value, persistenceId: null, createShareableLink: null, consumeShareLink: null,
    showQueryButton: false, resizeable: false, editorHeight: 'auto', viewportMargin: Infinity,
    // Its grammar knows neither the predeclared prefixes nor parameters. The server reports errors.
    syntaxErrorCheck: false, queryingDisabled: 'The form sends the query.', requestConfig: { endpoint: '' },
    screenReaderLabel: 'SPARQL query',
    extraKeys: { 'Ctrl-Enter': run, 'Cmd-Enter': run, 'Ctrl-Space': (cm) => complete(cm), Tab: false, 'Shift-Tab': false },
  });
  area.hidden = true;

  function candidates(line) {
    const word = /[?$]?[\w:-]*$/.exec(line)[0];
    if (/^\s*PREFIX\s+[\w:-]*$/i.test(line)) {
      return [word, Object.entries(prefixes).map(([name, iri]) => `${name}: <${iri}>`)];
    }
    if (/^[?$]/.test(word)) return [word, [...new Set(editor.getValue().match(/[?$]\w+/g))].filter((v) => v !== word)];
    return [word, word.includes(':') ? terms : [...Object.keys(prefixes).map((name) => `${name}:`), ...terms]];
  }

  function hints(cm) {
    const to = cm.getCursor();
    const [word, all] = candidates(cm.getLine(to.line).slice(0, to.ch));
    const typed = word.toLowerCase();
    const list = all.filter((each) => each.toLowerCase().startsWith(typed) || each.toLowerCase().includes(`:${typed}`));
    return { list: list.length === 1 && list[0] === word ? [] : list, from: { line: to.line, ch: to.ch - word.length }, to };
  }

  function complete(cm) {
    cm.showHint({ hint: hints, completeSingle: false });
  }

  editor.on('inputRead', (cm, change) => {
    const before = cm.getLine(change.from.line).slice(0, change.from.ch);
    if (change.text[0] === ':' && Object.hasOwn(prefixes, /\w*$/.exec(before)[0])) complete(cm);
  });

  // A form sends what the editor shows, whatever the browser has restored to its fields.
  for (const { form } of document.querySelectorAll('[name="query"]')) {
    form.addEventListener('formdata', ({ formData }) => formData.set('query', editor.getValue()));
  }

  // Back restores the text area: to a draft that was left, or else to the query whose results the page shows.
  editor.on('change', () => { area.value = editor.getValue(); });
  area.form.addEventListener('submit', () => { area.value = area.defaultValue; });
  addEventListener('pageshow', () => area.value === editor.getValue() || editor.setValue(area.value));
}
