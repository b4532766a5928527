"""What `memoryapp doctor` looks at. It calls no model, and no server but a connected client's."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from django.conf import settings
from django.core import checks
from django.db import DatabaseError, connection
from django.db.models import Count, F

from memoryapp.addresses import live_servers
from memoryapp.cli.backups import is_sound
from memoryapp.cli.connection_checks import check_connections
from memoryapp.cli.launching import check_answers
from memoryapp.cli.migrating import migrate
from memoryapp.errors import Refusal
from memoryapp.faults import unwritable_home
from memoryapp.memory.locating import is_lost, learn_remotes
from memoryapp.models import Memory, Note
from memoryapp.models.transactions import can_write
from memoryapp.platforms import lacking
from memoryapp.processes import other_processes
from memoryapp.recall.status import keyword_notice, recall_mode
from memoryapp.text import counted, one_line

LOW_DISK_BYTES = 500 * 2**20
HELD_SECONDS = 5


class Finding(NamedTuple):
    subject: str
    state: Literal["ok", "warning", "problem"]
    detail: str


def diagnose() -> list[Finding]:
    if cause := unwritable_home():
        return [*_settings(), Finding("home", "problem", cause), _server()]
    findings = [*_settings(), _home(), *_database(), _recall(), *packages(), _server(), *_left_running()]
    if any(finding[:2] == ("database", "problem") for finding in findings):
        return findings
    return [*findings, *_own_memory(), *(Finding("agents", *each) for each in check_connections())]


def _own_memory() -> Iterator[Finding]:
    """In team mode, memories are their owners' business."""
    for memory in [] if settings.TEAM_MODE else Memory.objects.all():
        projects, seen = list(memory.projects.current()), set()
        learn_remotes(projects)
        for project in projects:
            if is_lost(project):
                detail = f"The folder of “{project.name}”, {project.path}, is gone. Choose Change folder"
            elif project.remote and project.repository in seen:
                detail = f"“{project.name}” and another project are both {project.repository}. Merge them"
            else:
                seen.add(project.repository)
                continue
            yield Finding(
                "project", "warning", f"{detail}: `memoryapp open '/memory/?project={project.pk}'`."
            )


def _settings() -> Iterator[Finding]:
    messages = checks.run_checks(tags=["memoryapp"])
    for message in messages:
        yield Finding(
            "settings", "problem" if message.is_serious() else "warning", f"{message.msg} {message.hint}"
        )
    if not messages:
        yield Finding("settings", "ok", "Team mode." if settings.TEAM_MODE else "Single-user mode.")


def _home() -> Finding:
    free = shutil.disk_usage(settings.HOME).free
    detail = f"{settings.HOME}, with {free / 2**30:,.1f} GB free."
    if free < LOW_DISK_BYTES:
        return Finding("home", "warning", f"{detail} Make room: saves fail on a full disk.")
    return Finding("home", "ok", detail)


def _database() -> Iterator[Finding]:
    try:
        if connection.vendor == "sqlite" and not is_sound(Path(connection.settings_dict["NAME"])):
            yield Finding("database", "problem", "The file is damaged. Run `memoryapp restore` on a backup.")
            return
        migrate()
        if not can_write(patience=HELD_SECONDS):
            detail = (
                f"Another process has held it for over {HELD_SECONDS} seconds, so saves wait. Unless a large "
                "import is under way, end what has it open, such as a suspended command."
            )
            yield Finding("database", "problem", detail)
            return
        broken = Note.objects.annotate(kept=Count("versions")).exclude(kept=F("version")).count()
        notes = counted(Note.objects.live().count(), "note")
    except (DatabaseError, Refusal) as error:
        yield Finding("database", "problem", one_line(str(error)))
        return
    yield Finding("database", "ok", f"{connection.display_name}, up to date, with {notes}.")
    if broken:
        yield Finding("history", "problem", f"Versions are missing for {counted(broken, 'note')}.")


def _recall() -> Finding:
    if recall_mode() == "hybrid":
        return Finding("recall", "ok", f"By meaning and keywords, with {settings.EMBEDDING_MODEL}.")
    if settings.EMBEDDING_MODEL.lower() == "off":
        return Finding("recall", "ok", "By keyword, as the embedding model is switched off.")
    if lacking("onnxruntime"):
        return Finding("recall", "warning", f"{keyword_notice()} Python 3.13 has one on every computer.")
    return Finding(
        "recall", "warning", f"By keyword only. The server fetches {settings.EMBEDDING_MODEL} when it can."
    )


def packages() -> Iterator[Finding]:
    for package, feature in (
        ("xllamacpp", "Running a model on this computer"),
        ("ahocorasick_rs", "Erasing works, but doing so quickly"),
        ("Stemmer", "Keywords work, but indexing them quickly"),
    ):
        if why := lacking(package):
            yield Finding("packages", "warning", f"{feature} {why}.")


def _left_running() -> Iterator[Finding]:
    if others := other_processes(settings.HOME, of_other_releases=True):
        yield Finding(
            "upgrade",
            "problem",
            f"Another release is still running: {', '.join(others)}. `memoryapp stop` ends a server, "
            "and mcp ends with the agent that started it.",
        )


def _server() -> Finding:
    servers = live_servers()
    try:
        for server in servers:
            check_answers(server)
    except Refusal as refusal:
        return Finding("server", "problem", refusal.message)
    if servers:
        return Finding("server", "ok", f"Running at {servers[0].url}.")
    return Finding(
        "server", "ok", "Not running. `memoryapp open` starts it; `memoryapp autostart on`, at every login."
    )
