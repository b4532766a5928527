// Arrow keys move through the history chart, and links that change a far part of the page go there.

import { announce, onRender } from "../ui.js";

const MOVES = {
  ArrowLeft: (point) => point.previousElementSibling ?? document.getElementById("earlier-calls"),
  ArrowRight: (point) => point.nextElementSibling ?? document.getElementById("later-calls"),
  Home: (point) => point.parentNode.firstElementChild,
  End: (point) => point.parentNode.lastElementChild,
};
const selectedPoint = () => document.querySelector(".point[aria-current]");

// What to focus once the page has been redrawn.
let findFocus = null;

document.addEventListener("keydown", (event) => {
  if (!event.target.matches(".point, .day") || !(event.key in MOVES) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const next = MOVES[event.key](event.target);
  if (!next) return;
  if (next.matches(".day")) return next.focus();
  if (next.matches(".point")) next.focus();
  else findFocus = selectedPoint;
  next.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
});

document.addEventListener("click", ({ target }) => {
  const link = target.closest("[data-reveals]");
  if (link) findFocus = () => document.getElementById(link.dataset.reveals);
  if (target.closest("#previous-call, #next-call, .history-table a")) {
    const announceSelection = () => announce(document.getElementById("selected-heading").textContent);
    document.addEventListener("htmx:afterSettle", announceSelection, { once: true });
  }
}, { capture: true });

let selectedRowId = null;

onRender(() => {
  findFocus?.()?.focus();
  findFocus = null;

  // Scrolls the table alone, and only when the selection moves, so that live updates leave it be.
  const row = document.querySelector(".history-table [aria-current]");
  if (row && row.id !== selectedRowId && !row.contains(document.activeElement)) {
    const table = row.closest(".history-table");
    table.scrollTop = row.offsetTop - table.clientHeight / 2;
  }
  selectedRowId = row?.id;
});

// Usage: a day's figures show under the chart.
for (const name of ["pointerover", "focusin"]) {
  document.addEventListener(name, ({ target }) => {
    const day = target.closest?.(".day");
    if (day) document.getElementById("day-figures").textContent = day.getAttribute("aria-label");
  });
}

// The Trajectory: the outline shows the turn that is being read.
let shownTurn = null;

onRender(() => {
  const turn = document.querySelector(".outline-turn[aria-current]");
  if (turn && turn.href !== shownTurn) {
    const list = turn.closest(".outline-turns");
    list.scrollTop = turn.offsetTop - list.clientHeight / 2;
  }
  shownTurn = turn?.href;
});
