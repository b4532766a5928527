"""What a local model's name can be, and where its file ends up."""

import re
from dataclasses import dataclass
from pathlib import Path

from memoryapp.home import home_folder
from memoryapp.llm.types import ErrorKind, ModelError

DEFAULT_WINDOW = 8_192
_SEGMENT = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
_HUB_NAME = re.compile(rf"(?P<repo>{_SEGMENT}/{_SEGMENT})(?:/(?P<file>(?:{_SEGMENT}/)*{_SEGMENT}\.gguf))?")
_HUB_PAGE = re.compile(r"^(?:https://)?(?:huggingface|hf)\.co/|/(?:blob|resolve)/main(?=/)|\?.*$")


@dataclass(frozen=True)
class CatalogueEntry:
    name: str
    title: str
    size: str
    advice: str
    temperature: float
    recommended: bool = False
    # Too weak to call tools or to judge what is worth keeping.
    only_for_trying: bool = False


TINY = CatalogueEntry(
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "SmolLM2 135M",
    "259 MB",
    "Only for trying things out: quick on any computer, and often wrong. Automatic learning starts off.",
    temperature=0.2,
    only_for_trying=True,
)
CATALOGUE = (
    CatalogueEntry(
        "Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf",
        "Qwen3 4B",
        "2.3 GB",
        "Calls tools, so it can save notes by itself. Suits 8 GB of memory. Untested with memoryapp.",
        temperature=0.6,
        recommended=True,
    ),
    CatalogueEntry(
        "Qwen/Qwen3-1.7B-GGUF/Qwen3-1.7B-Q8_0.gguf",
        "Qwen3 1.7B",
        "1.7 GB",
        "Smaller and quicker, and it calls tools too. Untested with memoryapp.",
        temperature=0.6,
    ),
    TINY,
)


def catalogue_entry(name: str) -> CatalogueEntry | None:
    return next((entry for entry in CATALOGUE if entry.name == name), None)


def models_folder() -> Path:
    return home_folder() / "models"


@dataclass(frozen=True)
class Source:
    """A GGUF file on this computer or, with `repo`, a model on the Hugging Face hub."""

    name: str
    path: Path
    repo: str = ""
    # Empty when the choice of file is ours.
    file: str = ""

    @property
    def is_here(self) -> bool:
        try:
            return self.path.is_file()
        except OSError:
            return False


def source_named(name: str) -> Source:
    """Looks at the name alone, and opens nothing."""
    if name.startswith("~/") or Path(name).is_absolute():
        return Source(name, Path(name).expanduser())
    name = _HUB_PAGE.sub("", name)
    match = _HUB_NAME.fullmatch(name)
    if not match or match["repo"].endswith(".gguf"):
        raise ModelError(
            ErrorKind.NOT_FOUND,
            "Give a GGUF file's full path, or a Hugging Face name: owner/model or owner/model/file.gguf.",
        )
    file_name = name.replace("/", "--").removesuffix(".gguf") + ".gguf"
    return Source(name, models_folder() / file_name, match["repo"], match["file"] or "")


def title_of(name: str) -> str:
    entry = catalogue_entry(name)
    return entry.title if entry else Path(name).name.removesuffix(".gguf")
