"""The child process that downloads a model from the hub, and converts it where it must."""

import re
import shutil
import time
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub as hub
from filelock import FileLock
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled
from huggingface_hub.utils.tqdm import tqdm

from memoryapp.llm.local.children import report, run_as_child

# Not on first use: on Windows, loading numpy hangs while another thread is reading standard input.
from memoryapp.llm.local.conversion import convert
from memoryapp.llm.local.sources import Source, source_named

_CONVERTIBLE = re.compile(r"HuggingFaceTB/SmolLM2-[\w.]+-Instruct")
_PUBLISHED_FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")
_PREFERRED_BUILDS = ("q4_k_m", "q8_0")
_NOT_A_WHOLE_MODEL = re.compile(r"mmproj|-\d{5}-of-\d{5}")
_REPORT_SECONDS = 0.2


class CannotFetch(Exception):
    pass


def main(name: str, target: str) -> None:
    source = source_named(name)
    try:
        _fetch(source, Path(target))
    except Exception as error:
        report(error=_explain(source, error))


def _fetch(source: Source, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return
        workshop = target.with_suffix(".partial")
        # Whatever an earlier try left is unusable: the hub's client names its drafts anew each time.
        shutil.rmtree(workshop, ignore_errors=True)
        try:
            _build(source, workshop).replace(target)
        finally:
            shutil.rmtree(workshop, ignore_errors=True)


def _build(source: Source, workshop: Path) -> Path:
    if source.file or not _CONVERTIBLE.fullmatch(source.repo):
        file = source.file or _choose_file(source.repo)
        _download(source.repo, (file,), workshop)
        return workshop / file

    _download(source.repo, _PUBLISHED_FILES, workshop)
    report(state="converting")
    convert(workshop, workshop / "model.gguf")
    return workshop / "model.gguf"


def _choose_file(repo: str) -> str:
    listed = hub.model_info(repo).siblings or []
    files = sorted(each.rfilename for each in listed if each.rfilename.endswith(".gguf"))
    files = [file for file in files if not _NOT_A_WHOLE_MODEL.search(file)]
    if not files:
        raise CannotFetch(f"{repo} has no single-file GGUF build. Look for a name that ends in -GGUF.")
    return next((file for build in _PREFERRED_BUILDS for file in files if build in file.lower()), files[0])


def _download(repo: str, files: tuple[str, ...], folder: Path) -> None:
    sizes = [hub.get_hf_file_metadata(hub.hf_hub_url(repo, file)).size or 0 for file in files]
    total, free = sum(sizes), shutil.disk_usage(folder.parent).free
    if total > free:
        raise CannotFetch(
            f"It needs {total / 1e9:.1f} GB, and the disk has {free / 1e9:.1f} GB free. Make room."
        )
    finished = 0

    class Progress(tqdm):
        received, reported_at = 0, 0.0

        def update(self, n: Any = 1) -> None:
            self.received += int(n or 0)
            if time.monotonic() - self.reported_at > _REPORT_SECONDS:
                self.reported_at = time.monotonic()
                report(state="fetching", done_bytes=min(finished + self.received, total), total_bytes=total)

    for file, size in zip(files, sizes, strict=True):
        report(state="fetching", done_bytes=finished, total_bytes=total)
        hub.hf_hub_download(repo, file, local_dir=folder, tqdm_class=Progress)
        finished += size


def _explain(source: Source, error: BaseException) -> str:
    # The hub's client reports some refusals as a missing local copy.
    if isinstance(error, LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, CannotFetch):
        return str(error)
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        if status in (401, 403, 404):
            return (
                f"Hugging Face did not give us {source.name} (status {status}). "
                "The name may be wrong, or the model private or blocked on this network. "
                "Choose another model, or a GGUF file that you have."
            )
        return f"Hugging Face answered with status {status}. Retry in a moment."
    if isinstance(error, httpx2.HTTPError | OfflineModeIsEnabled | LocalEntryNotFoundError):
        return "Could not reach Hugging Face, or the connection dropped. Check the network, then retry."
    if isinstance(error, OSError):
        return f"The download could not be saved ({error.strerror or error}). Check the disk, then retry."
    return f"{source.name} could not be prepared ({error}). Choose another model."


if __name__ == "__main__":
    run_as_child(main)
