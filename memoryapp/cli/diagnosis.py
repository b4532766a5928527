"""What `memoryapp doctor` looks at. Nothing here calls a model or the network."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from django.conf import settings
from django.core import checks
from django.db import DatabaseError, connection
from django.db.models import Count, F

from memoryapp.addresses import answering_server_url
from memoryapp.cli.backups import is_sound
from memoryapp.cli.migrating import migrate
from memoryapp.errors import Refusal
from memoryapp.models import Note
from memoryapp.recall.status import recall_mode
from memoryapp.text import counted, one_line

LOW_DISK_BYTES = 500 * 2**20


class Finding(NamedTuple):
    subject: str
    state: Literal["ok", "warning", "problem"]
    detail: str


def diagnose() -> list[Finding]:
    return [*_settings(), _home(), *_database(), _recall(), _server()]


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
    return Finding(
        "recall", "warning", f"By keyword only. The server fetches {settings.EMBEDDING_MODEL} when it can."
    )


def _server() -> Finding:
    url = answering_server_url()
    return Finding("server", "ok", f"Running at {url}." if url else "Not running.")
