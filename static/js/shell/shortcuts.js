// Single-key shortcuts. They pause in fields, menus and dialogs, and can be switched off in Settings.

import { isOn } from "./preferences.js";

const FIELD = 'input:not([type="checkbox"], [type="radio"]), textarea, select, [contenteditable]';
const handlers = new Map();

export function onShortcut(key, handler) {
  handlers.set(key, handler);
}

function markedControl(key) {
  const control = [...document.querySelectorAll("[data-shortcut]")].find(
    (element) => element.dataset.shortcut === key && element.checkVisibility(),
  );
  return control && (() => (control.matches(FIELD) ? control.focus() : control.click()));
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || !isOn("shortcuts")) return;
  if (event.target.closest?.(FIELD) || document.querySelector("dialog[open], .menu:popover-open")) return;
  const handler = handlers.get(event.key) ?? markedControl(event.key);
  if (!handler) return;
  event.preventDefault();
  handler(event);
});

function showHints() {
  document.documentElement.classList.toggle("shortcuts-off", !isOn("shortcuts"));
}

showHints();
document.addEventListener("preference-changed", showHints);
