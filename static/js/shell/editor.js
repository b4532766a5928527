// The note editor, which several pages open: the title, the Send and the commands that it suggests.

const byId = (id) => document.getElementById(id);
const OCCASIONS = ["use_when", "paths", "commands"];

document.addEventListener("input", ({ target }) => {
  if (!target.form?.elements.title_follows_text) return;
  if (target.id === "id_title") byId("id_title_follows_text").value = "False";
  if (target.name === "send") target.form.dataset.sendChosen = "";
  if (OCCASIONS.includes(target.name)) suggestSend(target.form);
});

// A new note that says when it is needed does not have to go with every message.
function suggestSend({ dataset, elements }) {
  if (elements.version.value || "sendChosen" in dataset) return;
  elements.send.value = OCCASIONS.some((name) => elements[name].value.trim()) ? "relevant" : "always";
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-add-to]");
  if (!button) return;
  const field = button.form.elements[button.dataset.addTo];
  field.value = `${field.value.trim()}\n${button.value}`.trim();
  field.focus();
  button.closest("li").remove();
  field.dispatchEvent(new Event("input", { bubbles: true }));
});

function suggestTitle() {
  if (byId("id_title_follows_text")?.value !== "True") return;
  const title = byId("id_title");
  const wasSelected = document.activeElement === title;
  title.value = byId("suggested-title").textContent;
  // Someone who has just tabbed here is about to type over it.
  if (wasSelected) title.select();
}

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "draft" || target.id === "dialog") suggestTitle();
}, { capture: true });
