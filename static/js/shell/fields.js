// Character counts, buttons that need text, widths from data, and copying.

import { showError, toast } from "./feedback.js";
import { onRender, setText } from "./render.js";

const number = new Intl.NumberFormat("en").format;
const textOf = (id) => document.getElementById(id)?.value.trim() ?? "";

function update() {
  for (const count of document.querySelectorAll("[data-count-for]")) {
    // Code points, as the server counts them.
    const length = [...textOf(count.dataset.countFor)].length;
    setText(count, `${number(length)} of ${number(count.dataset.max)} characters`);
    count.classList.toggle("is-over", length > Number(count.dataset.max));
  }
  for (const button of document.querySelectorAll("[data-needs]")) {
    button.disabled = !textOf(button.dataset.needs);
  }
}

onRender(update);
document.addEventListener("input", update);
document.addEventListener("reset", () => setTimeout(update));

// The content security policy forbids style attributes in the HTML itself.
onRender(() => {
  for (const bar of document.querySelectorAll("[data-width]")) bar.style.width = `${bar.dataset.width}%`;
});

document.addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, defaultPrevented } = event;
  if (key !== "Enter" || !(ctrlKey || metaKey) || defaultPrevented || !target.matches("textarea")) return;
  event.preventDefault();
  [...(target.form?.elements ?? [])].find((control) => control.type === "submit")?.click();
});

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy], [data-copy-from]");
  if (!button) return;
  const source = button.dataset.copyFrom && document.querySelector(button.dataset.copyFrom);
  try {
    await navigator.clipboard.writeText(source ? (source.value ?? source.textContent) : button.dataset.copy);
    toast("Copied.");
  } catch {
    showError("The browser did not allow copying. Select the text and copy it yourself.");
  }
});
