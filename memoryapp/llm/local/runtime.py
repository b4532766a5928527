"""Runs a model on this computer. It is fetched and loaded on first use, and stays until another is wanted."""

import atexit
import secrets
import shutil
import threading
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from memoryapp.llm.client import ModelClient, Request
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.local.children import Child
from memoryapp.llm.local.metadata import thinks
from memoryapp.llm.local.sources import Source, catalogue_entry, source_named, title_of
from memoryapp.llm.openai_chat import OpenAIClient
from memoryapp.llm.types import ErrorKind, Event, Json, ModelError
from memoryapp.platforms import lacking

_Key = tuple[Source, int]
_lock = threading.Lock()
_loaded: dict[_Key, tuple[Child, Endpoint]] = {}
_users: Counter[_Key] = Counter()


@dataclass(frozen=True)
class LocalClient(ModelClient):
    name: str
    window: int

    def send(self, request: Request) -> Generator[Event, None, None]:
        with running(self.name, self.window, request.cancel) as endpoint:
            try:
                # Models that think repeat themselves at a low temperature, as Qwen3's card warns.
                takes_temperature = not thinks(source_named(self.name))
                yield from OpenAIClient(endpoint, title_of(self.name), takes_temperature).send(request)
            except ModelError as error:
                if error.kind not in (ErrorKind.CUT_SHORT, ErrorKind.UNREACHABLE):
                    raise
                message = (
                    "The local model stopped, perhaps for lack of memory. Retry, or choose a smaller one."
                )
                raise ModelError(error.kind, message) from None


def why_unavailable() -> str:
    """Empty where a model can run."""
    why = lacking("xllamacpp")
    return why and f"Running a model on this computer {why}. Connect a server such as Ollama instead."


def fetch(source: Source, cancel: threading.Event | None = None) -> Generator[Json, None, None]:
    """Download the model unless it is here, yielding progress. Closing the generator stops the download."""
    if why := why_unavailable():
        raise ModelError(ErrorKind.NOT_ALLOWED, why)
    if source.is_here:
        return
    if not source.repo:
        raise ModelError(ErrorKind.NOT_FOUND, f"There is no file at {source.path}. Check the path.")
    child = Child("memoryapp.llm.local.fetch_child", name=source.name, target=str(source.path))
    try:
        for report in child.reports(cancel):
            if "error" in report:
                raise ModelError(ErrorKind.UNREACHABLE, report["error"])
            yield report
    finally:
        child.stop()
    if not source.is_here:
        raise ModelError(ErrorKind.CUT_SHORT, "The download stopped before it was complete. Retry it.")


@contextmanager
def running(name: str, window: int, cancel: threading.Event | None = None) -> Iterator[Endpoint]:
    source = source_named(name)
    with closing(fetch(source, cancel)) as progress:
        for _ in progress:
            pass
    key = (source, window)
    with _lock:
        for other, (child, _) in list(_loaded.items()):
            if not child.is_running or (other != key and not _users[other]):
                _loaded.pop(other)[0].stop()
        if key not in _loaded:
            _loaded[key] = _load(source, window, cancel)
        _users[key] += 1
        endpoint = _loaded[key][1]
    try:
        yield endpoint
    finally:
        with _lock:
            _users[key] -= 1


def _load(source: Source, window: int, cancel: threading.Event | None) -> tuple[Child, Endpoint]:
    key, entry = secrets.token_urlsafe(), catalogue_entry(source.name)
    child = Child(
        "memoryapp.llm.local.serve_child",
        path=str(source.path),
        window=window,
        key=key,
        temperature=entry.temperature if entry else None,
    )
    try:
        for report in child.reports(cancel):
            if report:
                return child, Endpoint("openai", f"{report['address']}/v1", key, preset="llama-cpp")
        raise ModelError(
            ErrorKind.BAD_REQUEST,
            f"{title_of(source.name)} could not be loaded. The file may be damaged or not a GGUF chat model, "
            "or too large for this computer's memory. Choose another model or a smaller window.",
        )
    except BaseException:
        child.stop()
        raise


def discard(source: Source) -> None:
    """Unload a model and delete what was downloaded for it. A user's own file is left alone."""
    with _lock:
        for key in [key for key in _loaded if key[0] == source]:
            _loaded.pop(key)[0].stop()
    if source.repo:
        source.path.unlink(missing_ok=True)
        shutil.rmtree(source.path.with_suffix(".partial"), ignore_errors=True)


@atexit.register
def unload_all() -> None:
    while _loaded:
        _loaded.popitem()[1][0].stop()
