// The note form, which several pages hold: the title and the commands that it suggests.

const FIRST_FIELDS = { files: "paths", command: "commands" };

document.addEventListener("input", ({ target }) => {
  const follows = target.form?.elements.title_follows_text;
  if (!follows || target.name !== "title") return;
  follows.value = "False";
  follows.dataset.keep = "";
});

// Arrow keys pass through the answers, so only a pointer moves on to the field that one needs.
document.addEventListener("click", ({ target, detail }) => {
  const answer = detail && target.closest(".note-when label")?.control;
  const field = answer && answer.form.elements[FIRST_FIELDS[answer.value]];
  if (field && !field.value) setTimeout(() => field.focus());
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-add-to]");
  if (!button) return;
  const field = button.form.elements[button.dataset.addTo];
  field.value = `${field.value.trim()}\n${button.value}`.trim();
  field.focus();
  button.closest("li").remove();
  field.dispatchEvent(new Event("input", { bubbles: true }));
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  for (const line of target.querySelectorAll("form [data-suggested-title]")) {
    const { title, title_follows_text: follows } = line.closest("form").elements;
    if (follows.value !== "True" || title.value === line.dataset.suggestedTitle) continue;
    const wasSelected = document.activeElement === title;
    title.value = line.dataset.suggestedTitle;
    // Someone who has just tabbed here is about to type over it.
    if (wasSelected) title.select();
  }
}, { capture: true });
