// Keeps the keyboard's place when a swap removes the control that held it.

const FOCUSABLE = "a[href], button:enabled, input:enabled, select:enabled, textarea:enabled, summary";

export function focus(element) {
  if (!element) return;
  if (!element.matches(`${FOCUSABLE}, [tabindex]`)) element.tabIndex = -1;
  element.focus();
}

const isShown = (element) => element?.isConnected && element.checkVisibility();
const current = (element) => (element.isConnected ? element : document.getElementById(element.id));

/** Note where `element` is, and return a function that finds it, or the next best thing, later. */
export function rememberPlace(element) {
  const item = element.closest("[data-item]");
  const items = [...document.querySelectorAll("[data-item]")];
  const index = items.indexOf(item);
  const neighbours = item ? [...items.slice(index), ...items.slice(0, index).reverse()] : [];
  return (changed) => {
    const outcome = changed?.matches("[data-outcome]") ? changed : changed?.querySelector("[data-outcome]");
    return [
      current(element),
      outcome,
      ...neighbours.map(current),
      document.querySelector("[data-focus-fallback]"),
      document.querySelector("h1"),
    ].find(isShown);
  };
}

export function focusFault(container) {
  const fault = container?.querySelector('[aria-invalid="true"], [data-fault]');
  focus(fault);
  return Boolean(fault);
}

let findPlace = null;

document.addEventListener("htmx:beforeSwap", () => {
  const active = document.activeElement;
  findPlace = active === document.body ? null : rememberPlace(active);
});

document.addEventListener("htmx:afterSwap", ({ target, detail }) => {
  const wasSubmitted = detail.requestConfig?.triggeringEvent?.type === "submit";
  if (target.id === "dialog" || (wasSubmitted && focusFault(target))) return;
  if (findPlace && !isShown(document.activeElement.closest("body *"))) focus(findPlace(target));
});

// Deleting the last item swaps nothing in, so there is no new element to report the swap.
document.addEventListener("htmx:afterRequest", () => {
  if (findPlace && document.activeElement === document.body) focus(findPlace());
  findPlace = null;
});
