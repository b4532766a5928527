// The note editor, which several pages open: the title and the Send that it suggests.

const byId = (id) => document.getElementById(id);

document.addEventListener("input", ({ target }) => {
  if (!target.form?.elements.title_follows_text) return;
  if (target.id === "id_title") byId("id_title_follows_text").value = "False";
  if (target.name === "send") target.form.dataset.sendChosen = "";
  if (target.id === "id_use_when" || target.id === "id_paths") suggestSend(target.form);
});

// Files and a Use when line would do nothing for a new note that goes with every message.
function suggestSend({ dataset, elements }) {
  if (elements.version.value || "sendChosen" in dataset) return;
  elements.send.value = (elements.use_when.value + elements.paths.value).trim() ? "relevant" : "always";
}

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
