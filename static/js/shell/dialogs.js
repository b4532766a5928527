// Native dialogs: the shared one that htmx fills, confirmations, and a page's own.

import { focus, focusFault, rememberPlace } from "./focus.js";

const frame = document.getElementById("dialog-frame");
const content = document.getElementById("dialog");
const confirmation = document.getElementById("confirm");
let findOpener;
let answeredOpening;
let hasTyping = false;
let onConfirmed;

function closeShared() {
  if (!frame.open) return;
  hasTyping = false;
  frame.close();
  content.replaceChildren();
  focus(findOpener());
}

function ask(question, label, onYes) {
  confirmation.querySelector("p").textContent = question;
  confirmation.querySelector("[value=yes]").textContent = label;
  onConfirmed = onYes;
  confirmation.showModal();
}

// Not on "close", which a browser reports later, when the next question may already be open.
confirmation.addEventListener("submit", (event) => {
  event.preventDefault();
  confirmation.close();
  if (event.submitter.value === "yes") onConfirmed();
});

function closeUnlessTyped() {
  if (hasTyping && content.querySelector("textarea")) ask("Discard what you typed?", "Discard", closeShared);
  else closeShared();
}

content.addEventListener("input", () => (hasTyping = true));

// A browser lets a page refuse only the first of several "cancel" events, so Escape is taken before that.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.isComposing || !hasTyping || confirmation.open) return;
  event.preventDefault();
  closeUnlessTyped();
});

document.addEventListener("htmx:afterSwap", ({ target, detail }) => {
  // htmx reports a swap even when the server asked for none, as it does with a refusal.
  const isUnchanged = detail.xhr?.getResponseHeader("HX-Reswap") === "none";
  if (target !== content || isUnchanged || !content.firstElementChild) return;
  if (!frame.open) {
    findOpener = rememberPlace(document.activeElement);
    frame.showModal();
  }
  if (focusFault(content)) return;
  focus(content.querySelector("[autofocus]") ?? content.querySelector("#dialog-heading"));
});

// A slow answer must not close a dialog that was opened after its request. Each opening has its own `findOpener`.
document.addEventListener("htmx:beforeSend", ({ detail: { xhr } }) => {
  const opening = findOpener;
  xhr.addEventListener("readystatechange", () => (answeredOpening = opening));
});
document.addEventListener("close-dialog", () => answeredOpening === findOpener && closeShared(), { capture: true });

frame.addEventListener("cancel", (event) => {
  // A file picker inside the dialog sends this event too.
  if (event.target !== frame) return;
  event.preventDefault();
  closeUnlessTyped();
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-open]");
  if (opener) document.getElementById(opener.dataset.open).showModal();
  const dialog = target.closest("[data-close]")?.closest("dialog");
  if (dialog !== frame) dialog?.close();
  else if (target.closest(".dialog-header")) closeUnlessTyped();
  else closeShared();
});

document.addEventListener("htmx:confirm", (event) => {
  const { question, elt, issueRequest } = event.detail;
  if (!question) return;
  event.preventDefault();
  ask(question, elt.dataset.confirmLabel ?? "Continue", () => issueRequest(true));
});
