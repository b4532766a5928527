// The Memory page: selecting notes, the suggested title, and keeping Try a message current.

import { announce, onRender } from "./ui.js";

const byId = (id) => document.getElementById(id);
const ticks = () => [...document.querySelectorAll(".note-tick")];

function showSelection() {
  const form = byId("selection");
  if (!form) return;
  const ticked = ticks().filter((tick) => tick.checked).length;
  const count = byId("whole-list")?.checked ? Number(form.dataset.total) : ticked;
  const label = `${count.toLocaleString("en")} selected`;
  if (byId("selected-count").textContent !== label) byId("selected-count").textContent = label;
  byId("select-page").checked = ticked === ticks().length;
  byId("select-page").indeterminate = ticked > 0 && ticked < ticks().length;
}

function tickAll(checked) {
  for (const tick of ticks()) tick.checked = checked;
}

function clearSelection() {
  byId("selection")?.reset();
  showSelection();
}

document.addEventListener("click", ({ target }) => {
  if (target.id !== "select-notes") return;
  target.ariaExpanded = target.ariaExpanded !== "true";
  clearSelection();
});

document.addEventListener("change", ({ target }) => {
  if (target.form?.id !== "selection") return;
  if (!target.matches(".note-tick")) tickAll(target.checked);
  if (!target.checked && byId("whole-list")) byId("whole-list").checked = false;
  showSelection();
});

// "All" means the list as it was when that was ticked, so it ends with any change.
document.addEventListener("revised", () => byId("whole-list")?.checked && clearSelection());

onRender(showSelection);

document.addEventListener("input", ({ target }) => {
  if (target.id === "id_title") byId("id_title_follows_text").value = "False";
});

function suggestTitle() {
  if (byId("id_title_follows_text")?.value !== "True") return;
  const title = byId("id_title");
  const wasSelected = document.activeElement === title;
  title.value = byId("suggested-title").textContent;
  // Someone who has just tabbed here is about to type over it.
  if (wasSelected) title.select();
}

document.addEventListener("htmx:afterSwap", ({ target, detail: { requestConfig } }) => {
  if (target.id === "draft" || target.id === "dialog") suggestTitle();
  if (target.id === "trial-receipt" && requestConfig.triggeringEvent.type === "submit") {
    announce([...target.querySelectorAll("h3")].map((heading) => heading.textContent.trim()).join(", "));
  }
  if (target.id !== "memory-page") return;
  // Swaps leave typing alone, so a link to another view has to clear the filters itself.
  if (requestConfig.boosted) byId("filters")?.reset();
  if (requestConfig.elt !== target) clearSelection();
}, { capture: true });

// After settling, the form has been given the address of the new scope.
document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id === "memory-page" && byId("trial-receipt").hasChildNodes()) htmx.trigger("#trial-form", "outdated");
});
