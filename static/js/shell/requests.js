// What happens around every htmx request: the busy state, repeat clicks, and failures with Retry.

import { clearErrors, showError } from "./feedback.js";

const SLOW_MILLISECONDS = 300;
const REASONS = {
  0: "The server could not be reached. Check that memoryapp is running.",
  403: "Nothing was changed. If you signed in again or switched team, copy what you typed and reload the page.",
  404: "That is no longer there. It may have been deleted in another tab.",
  413: "That is too large to send.",
};
// The same request would fail in the same way.
const FINAL = new Set([403, 404]);
const slowRequests = new Set();
const shownFailures = new WeakMap();

function showProgress() {
  document.body.classList.toggle("is-loading", slowRequests.size > 0);
}

document.addEventListener("htmx:confirm", (event) => {
  const { elt, verb, triggeringEvent } = event.detail;
  const isPress = triggeringEvent?.type === "click" || (triggeringEvent?.type === "submit" && verb !== "get");
  // A form that changes nothing, and whose newest request replaces the others, can be sent again at once.
  if (isPress && elt.ariaBusy === "true" && elt.getAttribute("hx-sync") !== "this:replace") {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
}, { capture: true });

document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr, requestConfig } }) => {
  // Live updates and polls pass unseen.
  if (requestConfig.verb === "get" && !requestConfig.triggeringEvent?.isTrusted) return;
  // Typing is no new attempt, so an error and its Retry stay.
  if (requestConfig.triggeringEvent?.type !== "input") clearErrors(elt);
  elt.ariaBusy = "true";
  const timer = setTimeout(() => {
    slowRequests.add(xhr);
    showProgress();
  }, SLOW_MILLISECONDS);
  xhr.addEventListener("loadend", () => {
    elt.ariaBusy = null;
    clearTimeout(timer);
    slowRequests.delete(xhr);
    showProgress();
  });
});

/** The server names a cause that it knows, such as a full disk. A proxy's error page has none. */
function causeIn({ status, responseText }) {
  try {
    return JSON.parse(responseText).error.message;
  } catch {
    return `The server could not finish that (error ${status}).`;
  }
}

function showFailure({ detail: { elt, xhr, target, requestConfig } }) {
  const { verb, path, formData } = requestConfig;
  const reason = REASONS[xhr.status] ?? causeIn(xhr);
  // A form is read again, so that Retry sends what it holds by then.
  const values = elt.matches("form") && !requestConfig.triggeringEvent?.submitter?.name ? undefined : formData;
  const retry = () => htmx.ajax(verb, path, { source: elt, target, values });
  const error = showError(reason, { source: elt, retry: FINAL.has(xhr.status) ? undefined : retry });
  shownFailures.set(elt, error);
  if (xhr.status !== 0) return;
  const wasAskedFor = verb !== "get" || requestConfig.triggeringEvent?.isTrusted;
  document.addEventListener("server-back", () => {
    if (wasAskedFor) error.querySelector("p").textContent = "The server was away, so that was not done. It is back now.";
    else error.remove();
  }, { once: true });
}

document.addEventListener("htmx:beforeOnLoad", ({ target }) => shownFailures.get(target)?.remove());

for (const name of ["htmx:sendError", "htmx:responseError", "htmx:timeout"]) {
  document.addEventListener(name, showFailure);
}
