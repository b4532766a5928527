"""Session logs that the user brings, filed under the project that the agent worked in."""

from contextlib import suppress
from pathlib import Path
from typing import IO

from memoryapp.context.logs import Imported, import_log
from memoryapp.context.logs.importing import Progress
from memoryapp.errors import Refusal
from memoryapp.memory.projects import find_project
from memoryapp.models import Memory
from memoryapp.models.transactions import write_transaction


def add_session_log(
    *, memory: Memory, source: Path | IO[bytes], name: str = "", on_progress: Progress | None = None
) -> Imported:
    imported = import_log(memory=memory, source=source, name=name, on_progress=on_progress)
    # A folder that is no valid path here only means that the log has no project.
    with suppress(Refusal):
        if imported.folder and (project := find_project(memory=memory, path=imported.folder)):
            with write_transaction():
                memory.conversations.filter(pk=imported.conversation.pk, project=None).update(project=project)
    return imported
