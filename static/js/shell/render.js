/** Run `update` now, and again whenever htmx has changed the page. */
export function onRender(update) {
  update();
  for (const name of ["htmx:afterSwap", "htmx:oobAfterSwap", "htmx:sseMessage"]) {
    document.addEventListener(name, () => update());
  }
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
