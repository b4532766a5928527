// The import form: dropping files, choosing a folder, limits checked before a long upload, and the upload's progress.

const form = document.querySelector("#import-form");
const { text, uploads: files, paths } = form.elements;
const dropZone = form.querySelector(".drop-zone");
const progress = form.querySelector("progress");
const status = form.querySelector("#upload-status");
const folderPicker = form.querySelector("#folder-picker");
const folderStatus = form.querySelector("#folder-status");

const megabytes = (bytes) => (bytes / 1024 / 1024).toLocaleString();

function checkLimits() {
  const { pasteBytes, uploadBytes, files: mostFiles } = form.dataset;
  // Line ends double on the way, and the form has other fields.
  const pasted = new Blob([text.value.replaceAll("\n", "\r\n")]).size + 1024;
  text.setCustomValidity(
    pasted > pasteBytes ? `That is over ${megabytes(pasteBytes)} MB. Save it as a file, and choose that.` : "",
  );

  const size = [...files.files].reduce((total, file) => total + file.size, 0);
  if (files.files.length > mostFiles) {
    files.setCustomValidity(`That is more than ${mostFiles} files. Zip them, and choose the zip.`);
  } else {
    files.setCustomValidity(size > uploadBytes ? `That is over ${megabytes(uploadBytes)} MB.` : "");
  }
}

function showProgress({ detail: { loaded, total } }) {
  if (total && loaded < total) {
    progress.value = loaded / total;
    status.textContent = `Uploading… ${Math.floor((100 * loaded) / total)}%`;
  } else {
    progress.removeAttribute("value");
    status.textContent = "Reading…";
  }
}

// Only Markdown is uploaded: gigabytes of session logs may lie beside an agent's memory.
function takeFolder(found) {
  const notes = found.filter(({ path }) => /\.(md|markdown)$/i.test(path));
  const chosen = new DataTransfer();
  for (const { file } of notes) chosen.items.add(file);
  files.files = chosen.files;
  paths.value = notes.map(({ path }) => path).join("\n");
  const others = found.length - notes.length;
  folderStatus.textContent =
    `Markdown files: ${notes.length.toLocaleString()}.` +
    (others ? ` Other files, left out: ${others.toLocaleString()}. Zip the folder to include them.` : "");
  checkLimits();
}

function forgetFolder() {
  paths.value = "";
  folderStatus.textContent = "";
}

async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const reader = entry.createReader();
  const found = [];
  // A folder is listed in batches, and an empty one ends it.
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return found;
    found.push(...(await Promise.all(batch.map(filesUnder))).flat());
  }
}

async function takeDroppedFiles(event) {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  dropZone.classList.remove("is-over");
  forgetFolder();
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) {
    files.files = event.dataTransfer.files;
    checkLimits();
    return;
  }
  try {
    takeFolder((await Promise.all(entries.map(filesUnder))).flat());
  } catch {
    folderStatus.textContent = "That folder could not be read. Zip it, and choose the zip.";
  }
}

form.querySelector("#choose-folder").addEventListener("click", () => folderPicker.click());
folderPicker.addEventListener("change", () => {
  takeFolder([...folderPicker.files].map((file) => ({ file, path: file.webkitRelativePath })));
  folderPicker.value = "";
});
files.addEventListener("change", forgetFolder);
form.addEventListener("input", checkLimits);
form.addEventListener("htmx:xhr:progress", showProgress);
form.addEventListener("drop", takeDroppedFiles);
form.addEventListener("dragleave", () => dropZone.classList.remove("is-over"));
form.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  dropZone.classList.add("is-over");
});
