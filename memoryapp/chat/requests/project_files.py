"""A project's AGENTS.md or CLAUDE.md, as instructions for its chats."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from memoryapp.formats.encoding import open_text
from memoryapp.models import Project
from memoryapp.text import estimate_tokens, tidy

NAMES = ("AGENTS.md", "CLAUDE.md")
LARGEST_FILE = 64 * 1024


@dataclass(frozen=True)
class InstructionFile:
    path: str
    text: str = ""
    # Why it is not sent.
    fault: str = ""

    @property
    def warning(self) -> str:
        return self.fault and f"{Path(self.path).name} was not sent: {self.fault}."


def read_instructions(project: Project | None, *, room: int | None) -> InstructionFile | None:
    """The first of the files that the project's folder has. It is sent whole or not at all."""
    if settings.TEAM_MODE or project is None or project.removed_at or not project.path:
        return None
    folder = Path(project.path)
    for name in NAMES:
        path = folder / name
        # os.path's functions answer False for any path that they cannot look at.
        if os.path.isfile(path):  # noqa: PTH113
            file = _read(path, folder, room)
            if file.text or file.fault:
                return file
    return None


def _read(path: Path, folder: Path, room: int | None) -> InstructionFile:
    try:
        # A cloned repository could otherwise link its AGENTS.md to a private file, and have that sent.
        if not path.resolve().is_relative_to(folder.resolve()):
            return InstructionFile(str(path), fault="it links to a file outside the project")
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        return InstructionFile(str(path), fault=f"it could not be read ({error.strerror})")
    if len(content) > LARGEST_FILE:
        return InstructionFile(str(path), fault=f"it is over {LARGEST_FILE // 1024} KB")
    with open_text(io.BytesIO(content)) as decoded:
        text = tidy(decoded.read())
    if room is not None and (tokens := estimate_tokens(text)) > room:
        return InstructionFile(
            str(path), fault=f"it takes about {tokens:,} tokens, and this model has room for {room:,}"
        )
    return InstructionFile(str(path), text)
