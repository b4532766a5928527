// The inbox: one proposal open at a time, selection, and the keys j, k, x, a and d.

import { onRender, onShortcut, showError } from "./ui.js";

const items = () => [...document.querySelectorAll(".waiting-item")];
const boxOf = (item) => item.querySelector('[name="selected"]');
const selected = () => items().filter((item) => boxOf(item).checked);
const isOpen = (item) => item.querySelector("details").open;
let current = items()[0];
let position = 0;

function open(item) {
  current = item;
  position = items().indexOf(item);
  for (const other of items()) other.querySelector("details").open = other === item;
}

function moveTo(item) {
  if (!item) return;
  open(item);
  item.querySelector("summary").focus({ preventScroll: true });
  item.scrollIntoView({ block: "nearest" });
}

const membersOf = (groupBox) => items().filter((item) => item.dataset.group === groupBox.dataset.selects);

function showShare(box, among) {
  const count = among.filter((item) => boxOf(item).checked).length;
  box.checked = count === among.length;
  box.indeterminate = count > 0 && !box.checked;
}

function showSelection() {
  const all = document.getElementById("select-all");
  if (!all) return;
  const count = selected().length;
  showShare(all, items());
  for (const box of document.querySelectorAll("[data-selects]")) showShare(box, membersOf(box));
  document.getElementById("selected-count").textContent = count ? `${count} selected` : "";
  for (const button of document.querySelectorAll("#selection-buttons button")) button.disabled = !count;
}

function isEdited(item) {
  const texts = [...item.querySelectorAll("textarea, input[type=text], input[type=date]")];
  const options = [...item.querySelectorAll("select")].map((select) => [...select.options]);
  return (
    texts.some((text) => text.value !== text.defaultValue) ||
    [...item.querySelectorAll(".note-form :is([type=radio], [type=checkbox])")].some((box) => box.checked !== box.defaultChecked) ||
    options.some((list) => !(list.find((option) => option.defaultSelected) ?? list[0]).selected) ||
    item.querySelector('.proposal-body[data-keep], [name="replace"]:checked:not([value=""])')
  );
}

function decide(decision, event) {
  // A held key would go on to decide proposals that have not been read.
  if (event.repeat) return;
  const form = selected().length ? document.getElementById("selection") : items().find(isOpen);
  form?.querySelector(`button[value="${decision}"]`)?.click();
}

onShortcut("j", () => moveTo(items()[items().indexOf(current) + 1] ?? current));
onShortcut("k", () => moveTo(items()[items().indexOf(current) - 1] ?? current));
onShortcut("x", () => current?.isConnected && boxOf(current).click());
onShortcut("a", (event) => decide("allow", event));
onShortcut("d", (event) => decide("deny", event));

// "toggle" comes later, and a key pressed before it would decide the proposal that was open until now.
document.addEventListener("click", (event) => {
  const item = event.target.closest(".proposal:not([open]) > summary")?.closest(".waiting-item");
  if (!item) return;
  event.preventDefault();
  open(item);
});

document.addEventListener("toggle", ({ target }) => {
  const item = target.closest(".waiting-item");
  if (!item || !target.open || !target.matches(".proposal")) return;
  open(item);
  item.querySelector(".similar-to-load")?.dispatchEvent(new Event("opened"));
}, { capture: true });

document.addEventListener("change", ({ target }) => {
  const leavesSelection = target.closest(".select-mode") && !target.checked;
  if (target.id === "select-all" || leavesSelection) {
    for (const item of items()) boxOf(item).checked = target.checked;
  }
  if (target.dataset.selects) for (const item of membersOf(target)) boxOf(item).checked = target.checked;
  showSelection();
});

// Deciding several sends only their ids, so an edit would be lost without a word.
document.addEventListener("submit", (event) => {
  const edited = event.target.id === "selection" && event.submitter?.value === "allow" && selected().find(isEdited);
  if (!edited) return;
  event.preventDefault();
  event.stopPropagation();
  moveTo(edited);
  showError("You have edited one of these. Allow it by itself first.", { source: event.target });
}, { capture: true });

onRender(() => {
  const list = items();
  if (current?.isConnected) position = list.indexOf(current);
  else if (list.length) open(list[Math.min(position, list.length - 1)]);
  showSelection();
});
