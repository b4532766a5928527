// Menus and popovers are native popovers; this places them and adds the arrow keys.

const GAP = 4;
const EDGE = 8;
const OVERLAY = ":is(.menu, .popover)[popover]";
const ITEM = '[role^="menuitem"]:not(:disabled)';

const openerOf = (overlay) => document.querySelector(`[popovertarget="${CSS.escape(overlay.id)}"]`);
const itemsOf = (menu) => [...menu.querySelectorAll(ITEM)].filter((item) => item.checkVisibility());
const clamp = (value, most) => Math.max(EDGE, Math.min(value, most - EDGE));

function place(overlay) {
  const anchor = openerOf(overlay)?.getBoundingClientRect();
  if (!anchor) return;
  const { offsetWidth: width, offsetHeight: height } = overlay;
  const left = overlay.dataset.align === "start" ? anchor.left : anchor.right - width;
  const fitsBelow = anchor.bottom + GAP + height + EDGE <= innerHeight;
  const top = fitsBelow ? anchor.bottom + GAP : anchor.top - GAP - height;
  overlay.style.left = `${clamp(left, document.documentElement.clientWidth - width)}px`;
  overlay.style.top = `${clamp(top, innerHeight - height)}px`;
}

function placeOpenOverlays() {
  document.querySelectorAll(`${OVERLAY}:popover-open`).forEach(place);
}

function close(menu) {
  menu.hidePopover();
  openerOf(menu)?.focus();
}

// Opened here rather than by the browser, so that it is in place and focused before the next key.
document.addEventListener("click", (event) => {
  const overlay = event.target.closest("[popovertarget]")?.popoverTargetElement;
  if (!overlay?.matches(`${OVERLAY}:not(:popover-open)`)) return;
  event.preventDefault();
  overlay.showPopover({ source: openerOf(overlay) });
  place(overlay);
  itemsOf(overlay)[0]?.focus();
});

document.addEventListener("toggle", ({ target, newState }) => {
  if (!target.matches(OVERLAY)) return;
  openerOf(target)?.setAttribute("aria-expanded", newState === "open");
  placeOpenOverlays();
}, { capture: true });

document.addEventListener("click", ({ target }) => {
  const menu = target.closest(ITEM)?.closest(".menu:popover-open");
  if (menu) close(menu);
}, { capture: true });

document.addEventListener("keydown", (event) => {
  const menu = event.target.closest?.(".menu:popover-open");
  if (!menu) return;
  if (event.key === "Tab") return close(menu);
  const items = itemsOf(menu);
  const index = items.indexOf(document.activeElement);
  const next = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: -1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  items.at(next % items.length).focus();
});

addEventListener("resize", placeOpenOverlays);
document.addEventListener("scroll", placeOpenOverlays, { capture: true, passive: true });
document.addEventListener("htmx:afterSwap", placeOpenOverlays);
