// The Memory page and a note's own: selecting notes, and keeping Try a message current.

import { announce, onRender } from "./ui.js";

const byId = (id) => document.getElementById(id);
const ticks = () => [...document.querySelectorAll(".note-tick")];

// The selection outlasts a page of the list. `ids` are the ticked notes or, with `isAll`, the unticked ones.
const selection = { list: null, isAll: false, ids: new Set() };
let shown = [];

function hiddenInput(name, value) {
  return Object.assign(document.createElement("input"), { type: "hidden", name, value });
}

function showSelection() {
  const form = byId("selection");
  if (selection.list !== form?.dataset.list) {
    Object.assign(selection, { list: form?.dataset.list, isAll: false, ids: new Set() });
  }
  shown = ticks().map((tick) => tick.value);
  if (!form) return;
  const { isAll, ids } = selection;
  for (const tick of ticks()) tick.checked = ids.has(tick.value) !== isAll;
  const unsent = [...ids].filter((id) => isAll || !shown.includes(id));
  byId("selected-elsewhere").replaceChildren(...unsent.map((id) => hiddenInput(isAll ? "unticked" : "note", id)));

  const count = isAll ? Number(form.dataset.total) - ids.size : ids.size;
  const label = `${count.toLocaleString("en")} selected`;
  if (byId("selected-count").textContent !== label) byId("selected-count").textContent = label;
  const ticked = ticks().filter((tick) => tick.checked).length;
  byId("select-page").checked = ticked === shown.length;
  byId("select-page").indeterminate = ticked > 0 && ticked < shown.length;
  if (byId("whole-list")) Object.assign(byId("whole-list"), { checked: isAll, indeterminate: isAll && ids.size > 0 });
}

function selectAll(isAll) {
  Object.assign(selection, { isAll, ids: new Set() });
  showSelection();
}

document.addEventListener("click", ({ target }) => {
  const toggle = target.closest("#select-notes, #try");
  if (!toggle) return;
  toggle.ariaExpanded = toggle.ariaExpanded !== "true";
  if (toggle.id === "try") byId("trial-message").focus();
  else selectAll(false);
});

document.addEventListener("keydown", (event) => {
  if (!event.target.closest?.("#trial") || event.isComposing) return;
  if (event.key === "Enter" && event.target.id === "trial-message" && !event.shiftKey && !event.defaultPrevented) {
    event.preventDefault();
    event.target.form.requestSubmit();
  } else if (event.key === "Escape" && byId("try")) {
    byId("try").ariaExpanded = "false";
    byId("try").focus();
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.form?.id !== "selection") return;
  const { isAll, ids } = selection;
  if (target.id === "whole-list") return selectAll(target.checked || (isAll && ids.size > 0));
  for (const id of target.matches(".note-tick") ? [target.value] : shown) {
    if (target.checked === isAll) ids.delete(id);
    else ids.add(id);
  }
  showSelection();
});

// "All" means the list as it was when that was ticked, so it ends with any change.
document.addEventListener("revised", () => selection.isAll && selectAll(false));

// Notes that were moved or deleted are no longer there to be selected. The window hears before the dialog empties.
addEventListener("close-dialog", () => byId("dialog").querySelector("[name=count]") && selectAll(false), { capture: true });

function dropVanished() {
  const present = ticks().map((tick) => tick.value);
  for (const id of shown) if (!present.includes(id)) selection.ids.delete(id);
}

function showCurrentCategory() {
  const row = document.querySelector("#categories [aria-current]")?.closest("li");
  if (!row) return;
  const [box, strip] = [row, row.parentElement].map((element) => element.getBoundingClientRect());
  row.parentElement.scrollLeft += box.left - strip.left - (strip.width - box.width) / 2;
}

onRender(showSelection);
showCurrentCategory();

document.addEventListener("input", ({ target }) => {
  // A line that someone writes must not be dropped for want of a tick.
  if (target.matches("[data-ticks]")) target.parentElement.querySelector("[type=checkbox]").checked = target.value.trim() !== "";
});

document.addEventListener("htmx:afterSwap", ({ target, detail: { requestConfig } }) => {
  if (target.id === "trial-receipt" && requestConfig.triggeringEvent?.type === "submit") {
    announce([...target.querySelectorAll("h3")].map((heading) => heading.textContent.trim()).join(", "));
  }
  if (target.id !== "memory-page") return;
  // Swaps leave typing alone, so a link to another view has to clear the filters itself.
  if (requestConfig.boosted) byId("filters")?.reset();
  if (requestConfig.elt === target) dropVanished();
  else showCurrentCategory();
}, { capture: true });

// After settling, the form has been given the address of the new scope.
document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (!target.matches("#memory-page, #note-page")) return;
  if (byId("trial-receipt")?.hasChildNodes()) htmx.trigger("#trial-form", "outdated");
});
