"""A file's rules follow the checkout that the file is in, wherever the agent stands."""

from collections.abc import Iterable
from contextlib import suppress
from uuid import UUID

from memoryapp.errors import Refusal
from memoryapp.memory.locating import locate, project_in
from memoryapp.memory.paths import checkout_at
from memoryapp.models import Memory


def files_by_project(
    memory: Memory, files: Iterable[str], *, own_checkout: str = ""
) -> dict[UUID | None, list[str]]:
    """The files that lie in other checkouts on this computer, each from the top of its own."""
    found: dict[UUID | None, list[str]] = {}
    for file in files:
        # A name that is no path has no checkout.
        with suppress(Refusal, OSError, ValueError):
            if (checkout := checkout_at(file)) and checkout.as_posix() != own_checkout:
                location = locate(file)
                project = project_in(memory, location)
                found.setdefault(project.pk if project else None, []).append(location.subfolder)
    return found
