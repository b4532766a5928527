// Review by keyboard: j and k move, an item's keys press its buttons, and u undoes.

import { onRender, onShortcut } from "./ui.js";

const LOOK_AGAIN_MILLISECONDS = 3000;
const items = () => [...document.querySelectorAll(".review-item")];
let position = 0;
let lastUndo = "";
// The item on which a key was pressed, until the list has been drawn again.
let decided = null;

function moveTo(index) {
  const list = items();
  position = Math.max(0, Math.min(index, list.length - 1));
  list[position]?.focus({ preventScroll: true });
  list[position]?.scrollIntoView({ block: "nearest" });
}

function press(event) {
  const item = items()[position];
  // A held or hasty key would decide an item that has not been read.
  if (event.repeat || item === decided) return;
  const button = item?.querySelector(`[data-key="${event.key}"]`);
  if (button?.hasAttribute("hx-post")) {
    decided = item;
    // Until this is answered, u would take back the choice before it.
    lastUndo = "";
  }
  button?.click();
}

onShortcut("j", () => moveTo(position + 1));
onShortcut("k", () => moveTo(position - 1));
for (const key of "bcdemnorsx") onShortcut(key, press);
onShortcut("u", () => {
  if (!lastUndo) return;
  htmx.ajax("POST", lastUndo, { source: "#toasts", swap: "none" });
  lastUndo = "";
  // It may be back before the list was ever drawn without it.
  decided = null;
});

document.addEventListener("toast", ({ detail }) => (lastUndo = detail.undoUrl));
for (const failure of ["refused", "htmx:responseError", "htmx:sendError"]) {
  document.addEventListener(failure, () => (decided = null));
}
document.addEventListener("focusin", ({ target }) => {
  const item = target.closest(".review-item");
  if (item) position = items().indexOf(item);
});

onRender(() => {
  if (!decided?.isConnected) decided = null;
  const focused = document.activeElement;
  if (document.querySelector("dialog[open]")) return;
  if (focused.closest(".review-item")) position = items().indexOf(focused.closest(".review-item"));
  else if (!focused.closest("a, button, input, select, textarea")) moveTo(position);
});

setInterval(() => {
  if (document.getElementById("still-looking")) htmx.trigger("#review", "look-again");
}, LOOK_AGAIN_MILLISECONDS);
