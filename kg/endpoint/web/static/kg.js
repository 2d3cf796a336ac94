// What every page shares. Text from the server is only ever set as text.
"use strict";

const kg = {
  csrfHeaders: { "X-CSRF-Token": document.querySelector("meta[name=csrf-token]").content },

  // `fetch` as the signed-in caller.
  fetch(address, options = {}) {
    return fetch(address, { ...options, headers: { ...kg.csrfHeaders, ...options.headers } });
  },
};

document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input, textarea, select, [contenteditable]");
  const box = document.querySelector("[data-shortcut]");
  if (event.key === "/" && box && !typing && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    box.focus();
    box.select();
  }
});

// Once something is typed here, signing in opens a tab of its own, so that the text stays.
document.addEventListener("input", (event) => {
  if (event.target.closest("main")) document.querySelector("a[data-sign-in]")?.setAttribute("target", "_blank");
});

// One element of another page of ours, or null if that page is an error or asks to sign in.
async function partOf(address, id) {
  try {
    const reply = await fetch(address, { headers: { Accept: "text/html" } });
    return new DOMParser().parseFromString(await reply.text(), "text/html").getElementById(id);
  } catch {
    return null;
  }
}

// "why?" opens over the page. Without scripts it is a page of its own.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-why]");
  const dialog = document.querySelector("dialog#why");
  if (event.target === dialog) dialog.close();
  if (!link || !dialog || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const explanation = await partOf(link.href, "explanation");
  if (!explanation) return location.assign(link.href);
  dialog.lastElementChild.replaceChildren(explanation);
  dialog.showModal();
});

// A branch of the tree fetches its level when it is first opened.
document.addEventListener("toggle", async ({ target: branch }) => {
  const waiting = branch.open && branch.dataset.level && branch.querySelector(":scope > .tree:not(#level, .loaded)");
  const level = waiting && (await partOf(branch.dataset.level, "level"));
  if (!level) return;
  level.removeAttribute("id");
  level.classList.add("loaded");
  waiting.replaceWith(level);
}, true);

for (const box of document.querySelectorAll("input[data-completes]")) {
  box.addEventListener("input", async () => {
    const typed = box.value;
    const reply = await fetch(`${box.dataset.completes}?q=${encodeURIComponent(typed)}`);
    const found = reply.ok ? await reply.json() : [];
    if (box.value === typed) box.list.replaceChildren(...found.map((each) => new Option(each.label, each.iri)));
  });
}

if (matchMedia("(max-width: 700px)").matches) {
  for (const each of document.querySelectorAll("[data-closed-on-phone]")) each.open = false;
}
