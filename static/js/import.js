// The import form: dropping files, limits checked before a long upload, and the upload's progress.

const form = document.querySelector("#import-form");
const { text, uploads: files } = form.elements;
const dropZone = form.querySelector(".drop-zone");
const progress = form.querySelector("progress");
const status = form.querySelector("#upload-status");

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

function takeDroppedFiles(event) {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  dropZone.classList.remove("is-over");
  files.files = event.dataTransfer.files;
  checkLimits();
  if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    files.setCustomValidity("That is a folder. Zip it, or choose the files in it.");
    files.reportValidity();
  }
}

form.addEventListener("input", checkLimits);
form.addEventListener("htmx:xhr:progress", showProgress);
form.addEventListener("drop", takeDroppedFiles);
form.addEventListener("dragleave", () => dropZone.classList.remove("is-over"));
form.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  dropZone.classList.add("is-over");
});
