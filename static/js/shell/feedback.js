// Outcomes and errors. memoryapp/web/responses.py sends the events that are handled here.

import { STYLES } from "./times.js";

const TOAST_MILLISECONDS = 6000;
const CODE = /`([^`\n]+?)(?:`|(?<=…)(?=”))/;
const toasts = document.getElementById("toasts");

export function announce(message) {
  const region =
    document.querySelector("dialog[open] [data-live-region]") ?? document.getElementById("live-region");
  // A new node is read out even when its words are the same as the last one's.
  region.replaceChildren(Object.assign(document.createElement("p"), { textContent: message }));
}

const withCode = (message) =>
  message.split(CODE).map((textContent, index) =>
    index % 2 ? Object.assign(document.createElement("code"), { textContent }) : textContent,
  );

function notice(templateId, message, action) {
  const element = document.getElementById(templateId).content.firstElementChild.cloneNode(true);
  const actionButton = element.querySelector("[data-action]");
  const wasFocused = document.activeElement;
  const dismiss = () => {
    element.remove();
    (wasFocused.isConnected ? wasFocused : document.getElementById("main")).focus({ preventScroll: true });
  };
  element.querySelector("p").append(...withCode(message));
  element.querySelector("[data-dismiss]").addEventListener("click", dismiss);
  if (!action) actionButton.remove();
  actionButton.addEventListener("click", () => {
    dismiss();
    action();
  });
  return element;
}

export function toast(message, undoUrl) {
  const undo = undoUrl && (() => htmx.ajax("POST", undoUrl, { source: toasts, swap: "none" }));
  const element = notice("toast-template", message, undo);
  const expire = () => {
    if (element.matches(":hover, :focus-within")) setTimeout(expire, TOAST_MILLISECONDS);
    else element.remove();
  };
  toasts.querySelector(".toast")?.remove();
  toasts.append(element);
  setTimeout(expire, TOAST_MILLISECONDS * (undo ? 2 : 1));
  announce(message);
}

function placeForErrors(source) {
  const holder = source?.closest("form:has([data-errors]), [data-item]:has([data-errors]), [data-shows-errors]");
  const place = holder?.querySelector("[data-errors]");
  const dialog = document.querySelector("dialog[open]");
  if (place?.isConnected && (!dialog || dialog.contains(place))) return place;
  return dialog?.querySelector("[data-errors]") ?? toasts;
}

export function clearErrors(source) {
  placeForErrors(source).querySelector(":scope > [data-error]")?.remove();
}

/** Show the reason as near to `source` as there is a place for it. */
export function showError(message, { source, retry } = {}) {
  const element = notice("error-template", message, retry);
  clearErrors(source);
  placeForErrors(source).append(element);
  element.scrollIntoView({ block: "nearest" });
  return element;
}

// A card's buttons can stay in sight while the place for its refusals is not.
document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.matches("[data-errors]")) target.scrollIntoView({ block: "nearest" });
});
document.addEventListener("announce", ({ detail }) => announce(detail.message));
document.addEventListener("refused", ({ detail, target }) => {
  const error = showError(detail.message, { source: target });
  if (!detail.canConfirm) return;
  // It stands inside the form, so it goes with the next attempt and no other.
  error.querySelector("p").append(document.getElementById("secret-template").content.cloneNode(true));
  error.querySelector("input").focus();
});
document.addEventListener("toast", ({ detail: { message, undoUrl, at } }) => {
  toast(at ? `${message} ${STYLES.full(new Date(at))}.` : message, undoUrl);
});

for (const message of toasts.querySelectorAll("[data-message]")) {
  (message.dataset.message === "error" ? showError : toast)(message.textContent);
  message.remove();
}
