// A tab whose user signed out, or switched team, in another one. It reloads, unless that would lose typing.

import { showError } from "./feedback.js";

const REASON =
  "You signed out or switched team in another tab, so nothing here can be saved. " +
  "Copy what you typed, then reload the page.";
let warning;

/** `header` reads a response header by name. */
export function isStale(status, header) {
  const wasSignedOut = header("HX-Redirect") === document.body.dataset.signInUrl;
  return wasSignedOut || (status === 409 && header("HX-Refresh") === "true");
}

export function reloadOrWarn() {
  const typedIn = [...document.querySelectorAll("textarea")].find(
    (field) => field.value.trim() && field.value !== field.defaultValue,
  );
  if (!typedIn) location.reload();
  else if (!warning?.isConnected) warning = showError(REASON, { source: typedIn });
}

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr } = event.detail;
  if (!isStale(xhr.status, (name) => xhr.getResponseHeader(name))) return;
  event.preventDefault();
  reloadOrWarn();
});
