"""A project's instruction files, and which clients load them at its top."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from memoryapp.clients.setup import setup_here
from memoryapp.clients.table import coding_agents
from memoryapp.errors import Refusal
from memoryapp.models import Project
from memoryapp.text import estimate_tokens, storable


class FileRow(NamedTuple):
    name: str
    tokens: int
    clients: list[str]


def instruction_files_in(project: Project) -> list[FileRow]:
    folder, rows = Path(project.path), dict[str, FileRow]()
    if settings.TEAM_MODE or not folder.is_absolute():
        return []
    for key, client in coding_agents().items():
        with suppress(OSError, ValueError, Refusal):
            for file in client.loaded_files(setup_here(key), folder):
                name = storable(file.name_from(folder))
                rows.setdefault(name, FileRow(name, estimate_tokens(file.text), [])).clients.append(
                    client.name
                )
    return list(rows.values())
