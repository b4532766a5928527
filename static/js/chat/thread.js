// Follows a turn while it is at work, and keeps the end of the chat in view.

import { announce, onRender } from "../ui.js";

const NEAR_END_PIXELS = 48;
const SPOKEN_CHARACTERS = 400;
const chat = document.getElementById("chat");
const thread = document.getElementById("thread");
let stream = null;
let latestText = null;
let wasAtWork = false;
let followsEnd = !location.hash;

const refresh = () => htmx.trigger(document.body, "chat-changed");

function keepEndInView() {
  if (followsEnd) thread.scrollTop = thread.scrollHeight;
}

function showText() {
  const reply = latestText && document.getElementById(latestText.id);
  if (!reply) return;
  // The server has rendered and sanitised it.
  reply.innerHTML = latestText.html;
  latestText = null;
}

function closeStream() {
  stream?.close();
  stream = null;
}

function openStream(url) {
  stream = new EventSource(url);
  stream.addEventListener("stage", ({ data }) => data === chat.dataset.stage || refresh());
  stream.addEventListener("text", ({ data }) => {
    latestText = JSON.parse(data);
    showText();
  });
  stream.addEventListener("end", () => {
    closeStream();
    refresh();
  });
  // The browser reconnects by itself, unless the server answered with an error.
  stream.addEventListener("error", ({ target }) => {
    if (target.readyState !== EventSource.CLOSED) return;
    closeStream();
    setTimeout(refresh, 2000);
  });
}

function announceEnd() {
  const last = [...thread.querySelectorAll("#items > li:not(#learning)")].at(-1);
  if (!last || last.querySelector('[role="alert"]')) return;
  announce((last.querySelector(".prose") ?? last).innerText.slice(0, SPOKEN_CHARACTERS));
}

function follow() {
  // A hidden tab gives up its stream: a browser allows six connections for all of its tabs.
  const url = !document.hidden && chat.dataset.stream;
  if (stream && !(url && stream.url.endsWith(url))) closeStream();
  if (url && !stream) openStream(url);
  if (wasAtWork && !chat.dataset.stream) announceEnd();
  wasAtWork = Boolean(chat.dataset.stream);
  document.title = `${document.title.match(/^\(\d+\) /)?.[0] ?? ""}${chat.dataset.title} · memoryapp`;
  showText();
}

if (chat) {
  onRender(follow);
  let lastTop = 0;
  thread.addEventListener("scroll", () => {
    const nearEnd = thread.scrollHeight - thread.scrollTop - thread.clientHeight < NEAR_END_PIXELS;
    // Text that arrives between a scroll and its event must not count as the reader scrolling away.
    if (nearEnd || thread.scrollTop < lastTop) followsEnd = nearEnd;
    lastTop = thread.scrollTop;
  });
  const sizes = new ResizeObserver(keepEndInView);
  sizes.observe(thread);
  sizes.observe(document.getElementById("items"));
  document.addEventListener("message-stored", () => (followsEnd = true));
  document.addEventListener("visibilitychange", () => (document.hidden ? closeStream() : refresh()));
  // A decision that changes no note need not raise the memory's revision, yet it resumes the answer.
  thread.addEventListener("htmx:beforeSend", ({ detail: { xhr, requestConfig } }) => {
    if (requestConfig.verb !== "get") xhr.addEventListener("loadend", refresh);
  });
}

onRender(() => {
  for (const notice of document.querySelectorAll("[data-show-after]")) {
    setTimeout(() => (notice.hidden = false), notice.dataset.showAfter * 1000);
    delete notice.dataset.showAfter;
  }
});
