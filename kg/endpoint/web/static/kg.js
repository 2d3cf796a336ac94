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
