"""Retention is a server's job, and any command's where none runs."""

from contextlib import suppress

from django.conf import settings
from django.db import DatabaseError

from memoryapp.addresses import live_servers
from memoryapp.context.retention import expire_old_text
from memoryapp.errors import Refusal
from memoryapp.models import Memory
from memoryapp.models.purging import purge_if_asked
from memoryapp.models.transactions import can_write


def expire_without_a_server() -> None:
    """A busy, full or read-only database leaves it to the next command."""
    if settings.TEAM_MODE or live_servers():
        return
    with suppress(DatabaseError, OSError, Refusal):
        if can_write(patience=0):
            for memory in Memory.objects.all():
                expire_old_text(memory=memory)
            purge_if_asked()
