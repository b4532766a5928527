// One poll a page. It fires "memory-changed" on the body, and keeps the navigation up to date.
// A stream would hold one of the six connections that a browser allows for all of its tabs.

import { announce } from "./feedback.js";
import { morph } from "./morph.js";
import { isOn } from "./preferences.js";
import { isStale, reloadOrWarn } from "./stale.js";

const VISIBLE_MILLISECONDS = 2000;
const HIDDEN_MILLISECONDS = 10_000;
const { body } = document;
let revision = Number(body.dataset.revision);
let waiting = Number(body.dataset.waiting);
let timer;
let latestPoll = 0;
let wasAway = false;

function showWaiting() {
  const title = document.title.replace(/^\(\d+\) /, "");
  document.title = waiting ? `(${waiting}) ${title}` : title;
  for (const badge of document.querySelectorAll("[data-waiting-badge]")) {
    badge.hidden = !waiting;
    badge.firstElementChild.textContent = waiting;
  }
}

function tellOfProposals() {
  const message = `${waiting === 1 ? "1 proposal is" : `${waiting} proposals are`} waiting in your inbox.`;
  announce(message);
  if (!isOn("notifications") || document.hasFocus() || window.Notification?.permission !== "granted") return;
  // No note text: notifications show on lock screens. The tag keeps several tabs to one notification.
  const notification = new Notification("memoryapp", { body: message, tag: "memoryapp-inbox" });
  notification.addEventListener("click", () => {
    window.focus();
    document.querySelector('[data-section="inbox"]').click();
  });
}

function apply(pulse) {
  const changed = pulse.revision > revision || pulse.waiting !== waiting;
  const moreAreWaiting = pulse.waiting > waiting;
  revision = Math.max(revision, pulse.revision);
  waiting = pulse.waiting;
  showWaiting();
  const sidebar = new DOMParser().parseFromString(pulse.sidebar, "text/html").body.firstElementChild;
  morph(document.getElementById("sidebar-live"), sidebar);
  for (const notice of document.querySelectorAll("[data-until]")) {
    if (Number(notice.dataset.until) < revision) notice.remove();
  }
  if (wasAway) htmx.trigger(body, "server-back");
  if (changed || wasAway) htmx.trigger(body, "memory-changed");
  wasAway = false;
  if (moreAreWaiting) tellOfProposals();
}

async function poll() {
  const thisPoll = ++latestPoll;
  clearTimeout(timer);
  const url = `${body.dataset.pulseUrl}?${new URLSearchParams({ path: location.pathname })}`;
  const headers = { ...JSON.parse(body.getAttribute("hx-headers")), "HX-Request": "true" };
  try {
    const response = await fetch(url, { headers });
    if (isStale(response.status, (name) => response.headers.get(name))) {
      reloadOrWarn();
    } else {
      const pulse = await response.json();
      if (thisPoll === latestPoll) apply(pulse);
    }
  } catch {
    // The server is away. The next poll catches up, and any action meanwhile shows its own error.
    wasAway = true;
  }
  if (thisPoll === latestPoll) {
    timer = setTimeout(poll, document.hidden ? HIDDEN_MILLISECONDS : VISIBLE_MILLISECONDS);
  }
}

// The sender may be gone by now (its dialog has closed), and its events with it, so listen to the request.
document.addEventListener("htmx:beforeSend", ({ detail: { xhr, requestConfig } }) => {
  if (requestConfig.verb !== "get") xhr.addEventListener("load", poll);
});

document.addEventListener("revised", ({ detail }) => {
  revision = Math.max(revision, detail.revision);
  if (detail.showUrl) history.replaceState(history.state, "", detail.showUrl);
  htmx.trigger(body, "memory-changed");
});

document.addEventListener("visibilitychange", () => document.hidden || poll());
showWaiting();
timer = setTimeout(poll, VISIBLE_MILLISECONDS);
