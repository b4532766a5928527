"""The choice between the default embedding model and the multilingual one, which a file in the home keeps."""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from uuid import uuid4

from django.conf import settings

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MULTILINGUAL_MEGABYTES = 118
# A switch that has been silent for this long lost its process.
_ABANDONED_SECONDS = 180


@dataclass(frozen=True)
class ModelChoice:
    multilingual: bool = False
    # While the other model is on its way: when that last made progress, and how far it has got.
    switching_at: float = 0
    percent: int = 0
    # Why the last switch failed.
    error: str = ""

    @property
    def is_switching(self) -> bool:
        return time.time() - self.switching_at < _ABANDONED_SECONDS

    @property
    def fault(self) -> str:
        return self.error or ("was interrupted" if self.switching_at and not self.is_switching else "")

    @property
    def model(self) -> str:
        return MULTILINGUAL_MODEL if self.multilingual else settings.DEFAULT_EMBEDDING_MODEL

    def save(self) -> None:
        draft = _file().with_suffix(f".{uuid4().hex}")
        draft.write_text(json.dumps(asdict(self)), encoding="utf-8")
        draft.replace(_file())

    def report(self, percent: int) -> None:
        replace(self, switching_at=time.time(), percent=percent, error="").save()


def can_choose() -> bool:
    """A team's operator chooses for everyone, and so does whoever sets the variable."""
    return not settings.TEAM_MODE and settings.EMBEDDING_MODEL == settings.DEFAULT_EMBEDDING_MODEL


def current_choice() -> ModelChoice:
    with suppress(OSError, ValueError, TypeError):
        return ModelChoice(**json.loads(_file().read_bytes()))
    return ModelChoice()


def chosen_model() -> str:
    return current_choice().model if can_choose() else str(settings.EMBEDDING_MODEL)


def _file() -> Path:
    return Path(settings.HOME) / "embedding-model.json"
