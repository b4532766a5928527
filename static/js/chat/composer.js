// The message box: Enter sends, / offers commands, and a draft survives a reload.

const form = document.getElementById("composer");
const message = document.getElementById("message");
const commands = document.getElementById("commands");
const earlier = document.getElementById("earlier-choice");
const draftKey = `draft:${JSON.parse(document.body.getAttribute("hx-headers"))["X-Memory"]}:${location.pathname}`;
const hasKeyboard = matchMedia("(pointer: fine)").matches;
let sentText = "";

const offered = () => (commands.hidden ? [] : [...commands.children].filter((button) => !button.hidden));

function setMessage(text) {
  message.value = text;
  message.dispatchEvent(new Event("input", { bubbles: true }));
}

function chooseEarlier({ earlier: id = "", title = "" }) {
  form.elements.earlier.value = id;
  earlier.querySelector("[data-title]").textContent = title;
  earlier.hidden = !id;
}

message.addEventListener("input", () => {
  const text = message.value;
  if (text) sessionStorage.setItem(draftKey, text);
  else sessionStorage.removeItem(draftKey);
  for (const button of commands.children) {
    const { command } = button.dataset;
    button.hidden = !text || text === command || !command.startsWith(text);
  }
  commands.hidden = [...commands.children].every((button) => button.hidden);
});

message.addEventListener("keydown", (event) => {
  const [first] = offered();
  if (event.isComposing || event.shiftKey) return;
  if (first && ["Enter", "Tab"].includes(event.key)) first.click();
  else if (first && ["ArrowUp", "ArrowDown"].includes(event.key)) first.focus();
  else if (first && event.key === "Escape") commands.hidden = true;
  else if (event.key === "Enter" && hasKeyboard) message.value.trim() && form.requestSubmit();
  else return;
  event.preventDefault();
});

commands.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const buttons = offered();
  if (event.key === "Escape") message.focus();
  if (!step) return;
  event.preventDefault();
  buttons.at((buttons.indexOf(event.target) + step) % buttons.length).focus();
});

document.addEventListener("click", ({ target }) => {
  const { dataset } = target.closest("[data-command], [data-earlier]") ?? {};
  if (!dataset) return;
  if (dataset.command) setMessage(dataset.command);
  else chooseEarlier(dataset);
  // After a closing dialog has handed the focus back to its opener.
  setTimeout(() => message.focus());
  message.focus();
});

form.addEventListener("htmx:beforeSend", () => (sentText = message.value));

// Only now is the text safe on the server. What was typed since stays.
document.addEventListener("message-stored", () => {
  setMessage(message.value.startsWith(sentText) ? message.value.slice(sentText.length) : message.value);
  chooseEarlier({});
  if (hasKeyboard) message.focus();
});

// A draft that came back without its switch would be sent as an ordinary chat.
const privacy = form.elements.private;
if (privacy) {
  const key = `${draftKey}:private`;
  privacy.checked ||= sessionStorage.getItem(key) === "true";
  privacy.addEventListener("change", () => sessionStorage.setItem(key, privacy.checked));
  document.addEventListener("message-stored", () => sessionStorage.removeItem(key));
}

setMessage(message.value || sessionStorage.getItem(draftKey) || "");
if (hasKeyboard) message.focus();
