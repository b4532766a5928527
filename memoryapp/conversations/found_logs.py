"""Session logs in the clients' usual folders on this computer. Finding them opens none."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db.models import Q

from memoryapp.clients.base import CodingAgent
from memoryapp.clients.setup import setup_here
from memoryapp.clients.table import coding_agents
from memoryapp.conversations.session_logs import add_session_log, logs_under
from memoryapp.errors import Code, Refusal
from memoryapp.models import Memory
from memoryapp.text import storable


class FoundLogs(NamedTuple):
    client: str
    folder: Path
    files: list[Path]


@dataclass
class Reading:
    total: int
    done: int
    # The last file that was tried, as text.
    last: str
    skipped: list[str] = field(default_factory=list)


def log_folders() -> list[tuple[str, Path]]:
    return [
        (key, folder)
        for key, client in coding_agents().items()
        for folder in client.log_folders(setup_here(key))
    ]


def find_logs() -> list[FoundLogs]:
    if settings.TEAM_MODE:
        raise Refusal(Code.FORBIDDEN, "A team server reads no logs from its own disk. Upload them instead.")
    found = [
        # The .json files beside the logs are the clients' own notes.
        FoundLogs(client, folder, [path for path in logs_under(folder) if path.suffix != ".json"])
        for client, folder in log_folders()
    ]
    return [each for each in found if each.files]


def new_sessions(memory: Memory, client: CodingAgent) -> list[Path]:
    """The logs of its sessions that were neither added nor kept out, the newest first."""
    settled = memory.conversations.filter(Q(log__isnull=False) | Q(private=True) | Q(deleted=True))
    known = {"", *settled.values_list("external_id", flat=True)}
    logs = (path for each in find_logs() if each.client == client.key for path in each.files)
    new = [log for log in logs if client.session_in(log) not in known]
    return sorted(new, key=lambda log: -log.lstat().st_mtime)


def read_found_logs(*, memory: Memory, after: str, should_stop: Callable[[], bool]) -> Reading:
    """Go on after the file that an earlier reading ended with. At least one is read."""
    files = sorted((storable(str(path)), path) for each in find_logs() for path in each.files)
    waiting = [(name, path) for name, path in files if name > after]
    reading = Reading(len(files), len(files) - len(waiting), after)
    for name, path in waiting:
        try:
            add_session_log(memory=memory, source=path)
        except Refusal as refusal:
            reading.skipped.append(refusal.message)
        reading.done, reading.last = reading.done + 1, name
        if should_stop():
            break
    return reading
