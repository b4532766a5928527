"""This process's embedding model. Until it is there, recall goes by keyword, and says so."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple
from uuid import UUID

from django.db.models import F
from django_tasks import task

from memoryapp.errors import Code, Refusal
from memoryapp.models import Memory, Note, NoteQuerySet
from memoryapp.platforms import lacking
from memoryapp.recall import model_files
from memoryapp.recall.model_choice import ModelChoice, can_choose, chosen_model, current_choice
from memoryapp.recall.vocabulary import is_english
from memoryapp.text import shorten

if TYPE_CHECKING:
    from memoryapp.recall.embedder import Embedder

logger = logging.getLogger(__name__)

Mode = Literal["hybrid", "keyword"]
# Another process may have downloaded the model in the meantime.
_LOOK_AGAIN_SECONDS = 30
# Part of the name that vectors are stored under. Raise it when passages.py stores something else.
_STORED_FORM = 1
# The next search embeds this many notes in passing, so they are nothing to tell the user about.
UNNOTICED_BACKLOG = 10
# How many of the newest notes are looked at for other languages, and how many must be in one.
_SAMPLED_NOTES, _FOREIGN_NOTES = 50, 2


class RecallStatus(NamedTuple):
    mode: Mode
    # A sentence for the user, or "" when there is nothing to tell.
    notice: str
    # The progress of indexing, while the notice is about that.
    notes: int = 0
    embedded: int = 0


@dataclass
class _Model:
    name: str
    embedder: "Embedder | None" = None
    problem: str = ""
    looked_at: float = float("-inf")
    # For each memory, a revision at which every note had its vector.
    complete_at: dict[UUID, int] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_off(self) -> bool:
        return self.name.lower() == "off"


_models: dict[str, _Model] = {}


def current_embedder() -> "Embedder | None":
    """The model, loaded on first use if its files are on this computer. Never waits on the network."""
    model = _chosen()
    if model.embedder is None and not model.is_off:
        with model.lock:
            if model.embedder is None and time.monotonic() > model.looked_at + _LOOK_AGAIN_SECONDS:
                _load(model)
    return model.embedder


def fetch_embedder() -> "Embedder | None":
    """The model, downloaded if need be."""
    model = _chosen()
    if current_embedder() or model.is_off or model_files.is_folder(model.name):
        return model.embedder
    return _fetch(model)


def choose_model(*, multilingual: bool) -> None:
    """Start the switch. The present model stays in use until the other has loaded."""
    if not can_choose():
        raise Refusal(Code.FORBIDDEN, "The embedding model is set by MEMORYAPP_EMBEDDING_MODEL.")
    choice = current_choice()
    if choice.multilingual != multilingual and not choice.is_switching:
        choice.report(0)
        switch_model.enqueue(multilingual)


@task(queue_name="downloads")
def switch_model(multilingual: bool) -> None:
    present, wanted = current_choice(), ModelChoice(multilingual)
    model = _named(wanted.model)
    with model.lock:
        _load(model)
    if model.embedder or _fetch(model, present.report):
        wanted.save()
        _models.pop(present.model, None)
    else:
        replace(present, switching_at=0, error=f"failed: the model {model.problem}").save()


def needs_multilingual_model(memory: Memory) -> bool:
    if not can_choose() or current_choice().multilingual:
        return False
    texts = memory.notes.live().order_by("-revision").values_list("text", flat=True)[:_SAMPLED_NOTES]
    return sum(not is_english(text) for text in texts) >= _FOREIGN_NOTES


def _fetch(model: _Model, on_progress: Callable[[int], None] = lambda percent: None) -> "Embedder | None":
    if why := lacking("onnxruntime"):
        model.problem = why
        return None
    try:
        files = model_files.download(model.name, on_progress)
    except Exception as error:  # The hub's client raises many kinds, and none should stop recall.
        logger.info("The download of %s failed: %s", model.name, error)
        files = None
    if files is None:
        model.problem = "could not be downloaded (no connection, or no ONNX model of that name)"
    else:
        with model.lock:
            _load(model)
    return model.embedder


def recall_mode() -> Mode:
    """Without waiting for a model that another thread is loading."""
    model = _chosen()
    return "hybrid" if (model.embedder if model.lock.locked() else current_embedder()) else "keyword"


def keyword_notice() -> str:
    """Why recall is by keyword, where it is."""
    model = _chosen()
    why = "is switched off" if model.is_off else f"{model.name} {model.problem or 'has not arrived yet'}"
    return f"Recall is by keyword only: the embedding model {why}."


def recall_status(memory: Memory) -> RecallStatus:
    model = _chosen()
    if (embedder := current_embedder()) is None:
        return RecallStatus("keyword", keyword_notice())
    changed = lacking_vectors(embedder).filter(
        memory=memory, revision__gt=model.complete_at.get(memory.pk, -1)
    )
    if not (waiting := changed.count()):
        model.complete_at[memory.pk] = memory.revision
    if waiting <= UNNOTICED_BACKLOG:
        return RecallStatus("hybrid", "")
    notes = memory.notes.filter(erased_at=None).count()
    notice = f"Indexing by meaning: {notes - waiting:,} of {notes:,} notes done. Keywords find the rest."
    return RecallStatus("hybrid", notice, notes, notes - waiting)


def lacking_vectors(embedder: "Embedder") -> NoteQuerySet:
    current = {"vector__model": embedder.name, "vector__version": F("version")}
    return Note.objects.filter(erased_at=None).exclude(**current)


def _chosen() -> _Model:
    return _named(chosen_model())


def _named(name: str) -> _Model:
    return _models.get(name) or _models.setdefault(name, _Model(name))


def _load(model: _Model) -> None:
    model.looked_at = time.monotonic()
    try:
        if why := lacking("onnxruntime"):
            model.problem = why
        elif files := model_files.files_at_hand(model.name):
            from memoryapp.recall.embedder import Embedder

            name = f"{model.name}:{files.model.name}:{files.model.stat().st_size}:{_STORED_FORM}"
            model.embedder = Embedder(name, **files._asdict())
        elif model_files.is_folder(model.name):
            model.problem = f"is not a folder with {model_files.TOKENIZER_FILE} and model.onnx in it"
    except Exception as error:  # onnxruntime and tokenizers raise plain Exceptions.
        model.problem = f"could not be loaded ({shorten(str(error), 200)})"
