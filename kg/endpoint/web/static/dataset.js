// A Dataset's page: its snippets are copied, and a column's description is saved without leaving the page.
"use strict";

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button[data-copies]");
  if (!button) return;
  const code = document.getElementById(button.dataset.copies);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.nextElementSibling.textContent = "Copied.";
  } catch {
    // Browsers offer no clipboard to a page that came by plain HTTP from another machine.
    getSelection().selectAllChildren(code);
    button.nextElementSibling.textContent = "Selected: now copy it.";
  }
});

document.addEventListener("toggle", ({ target }) => {
  if (target.matches(".describe[open]")) target.querySelector("textarea").focus();
}, true);

document.addEventListener("reset", ({ target }) => {
  const editor = target.closest(".describe");
  if (!editor) return;
  editor.open = false;
  editor.querySelector("summary").focus();
});

let leavingWith = null;

// Only the saved description is replaced, so that text in the other columns stays.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  const cell = form.closest(".described");
  if (!cell) return;
  event.preventDefault();
  if (form.inert) return;
  form.inert = true;
  let page = null;
  try {
    const body = new URLSearchParams(new FormData(form));
    const reply = await fetch(form.action, { method: "POST", body, headers: { Accept: "text/html" } });
    if (reply.ok) page = new DOMParser().parseFromString(await reply.text(), "text/html");
  } catch {
    form.querySelector("[role=alert]").textContent = "The server did not answer. Save again.";
    return;
  } finally {
    form.inert = false;
  }
  const saved = page?.getElementById(cell.id);
  if (!saved) {
    // A conflict or an ended session has a page of its own, which keeps the text.
    leavingWith = form;
    return form.submit();
  }
  cell.replaceWith(saved);
  const notices = [...page.querySelectorAll("main > .notice[role=status]")].map((each) => each.textContent.trim());
  saved.querySelector("summary").focus();
  saved.querySelector("[aria-live]").textContent = notices.join(" ");
});

addEventListener("beforeunload", (event) => {
  const boxes = [...document.querySelectorAll(".describe textarea")];
  if (boxes.some((box) => box.form !== leavingWith && box.value !== box.defaultValue)) event.preventDefault();
});
