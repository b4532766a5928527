// Sends session logs one after another, from the file pickers or dropped on the page.

import { announce, showError } from "../ui.js";

const zone = document.getElementById("drop-zone");
const panel = document.getElementById("uploads");
const heading = document.getElementById("uploads-heading");
const stopButton = document.getElementById("uploads-stop");
const progress = panel.querySelector("progress");
const list = panel.querySelector("ul");

const waiting = [];
// Only a file that was chosen by itself brings a deleted conversation back.
const amongOthers = new WeakSet();
let isRunning = false;

const mayBeLog = (file) => /\.json(l|l\.zst)?$/i.test(file.name);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Resolves to the server's `{message, url}`; there is no url when the file was not added. */
function send(file, onProgress) {
  if (file.size > Number(panel.dataset.largest)) {
    return { message: `${file.name} is larger than 1 GB, the most that a session log can be.` };
  }
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    const query = { name: file.name, ...(amongOthers.has(file) && { among: "others" }) };
    request.open("POST", `${panel.dataset.url}?${new URLSearchParams(query)}`);
    const headers = JSON.parse(document.body.getAttribute("hx-headers"));
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.responseType = "json";
    request.upload.addEventListener("progress", ({ loaded }) => onProgress(loaded / file.size));
    request.addEventListener("loadend", () => {
      const cause = request.status ? "the server refused it. Reload the page" : "it could not be sent. Try again";
      resolve(request.response?.message ? request.response : { message: `${file.name}: ${cause}.` });
    });
    request.send(file);
  });
}

async function add(file, filesDone) {
  const row = document.getElementById("upload-template").content.firstElementChild.cloneNode(true);
  const [link, message] = row.querySelectorAll("a, .upload-message");
  row.dataset.state = "busy";
  link.textContent = file.webkitRelativePath || file.name;
  list.prepend(row);
  const outcome = await send(file, (share) => {
    // Sending is the first half of the work, and reading the second.
    progress.value = (filesDone + share / 2) / (filesDone + 1 + waiting.length);
    message.textContent = share < 1 ? `Sending, ${Math.round(100 * share)}%` : "Reading…";
  });
  row.dataset.state = outcome.url ? "added" : "refused";
  message.textContent = outcome.message;
  if (outcome.url) link.href = outcome.url;
  htmx.trigger(document.body, "logs-added");
  return Boolean(outcome.url);
}

async function addAll(files) {
  waiting.push(...files);
  if (isRunning || !waiting.length) return;
  isRunning = true;
  panel.hidden = stopButton.hidden = progress.hidden = false;
  progress.value = 0;
  list.replaceChildren();
  let added = 0;
  let done = 0;
  for (; waiting.length; done += 1) {
    heading.textContent = `Adding ${done + 1} of ${counted(done + waiting.length, "file")}`;
    added += await add(waiting.shift(), done);
  }
  isRunning = false;
  stopButton.hidden = progress.hidden = true;
  const skipped = done > added ? `, ${counted(done - added, "file")} skipped` : "";
  heading.textContent = `${counted(added, "log")} added${skipped}`;
  announce(heading.textContent);
}

function addFolder(files) {
  for (const file of files) amongOthers.add(file);
  if (files.some(mayBeLog)) addAll(files.filter(mayBeLog));
  else showError("That folder holds no .jsonl or .json file.");
}

async function filesUnder(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  for (let batch; (batch = await new Promise((resolve) => reader.readEntries(resolve))).length; ) {
    for (const child of batch) files.push(...(await filesUnder(child)));
  }
  return files;
}

for (const button of document.querySelectorAll("[data-picks]")) {
  const input = document.getElementById(button.dataset.picks);
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const files = [...input.files];
    if (files.length > 1) for (const file of files) amongOthers.add(file);
    (input.webkitdirectory ? addFolder : addAll)(files);
    input.value = "";
  });
}

stopButton.addEventListener("click", () => waiting.splice(0));

zone.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("is-dropping");
});
zone.addEventListener("dragleave", () => zone.classList.remove("is-dropping"));
zone.addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("is-dropping");
  const { items } = event.dataTransfer;
  for (const item of items) {
    const entry = item.webkitGetAsEntry();
    if (entry?.isDirectory) filesUnder(entry).then(addFolder);
    else if (item.kind === "file") (items.length > 1 ? addFolder : addAll)([item.getAsFile()]);
  }
});
