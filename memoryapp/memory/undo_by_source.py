"""Undoing all that one agent or one conversation changed."""

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from django.db import transaction

from memoryapp.errors import Code, Refusal
from memoryapp.memory.changes import Actor
from memoryapp.memory.locking import locked
from memoryapp.memory.undo import reads_the_same, stays_replaced, take_back, with_undo_state, without_clashes
from memoryapp.models import Change, Conversation, Memory, Note, NoteState, Origin


@dataclass(frozen=True)
class Undone:
    changes: list[Change]
    # Notes that were changed since, and stay as they are.
    left_alone: list[Note]
    # Stands for which changes they are.
    key: str


def undo_by_source(
    *,
    memory: Memory,
    actor: Actor,
    agent_name: str = "",
    conversation: Conversation | None = None,
    since: datetime | None = None,
    dry_run: bool = False,
    seen: str | None = None,
) -> Undone:
    """A dry run does it all and takes it back, so its count and its refusals are the true ones.

    `seen` is a dry run's key. With it, this goes ahead only for the very same changes.
    """
    if bool(agent_name) == bool(conversation):
        raise Refusal(Code.INVALID, "Name either an agent or a conversation.")
    changes = memory.changes.filter(undoes=None, undone_by=None, note__erased_at=None)
    changes = (
        changes.filter(conversation=conversation) if conversation else changes.filter(agent_name=agent_name)
    )
    with locked(memory):
        newest_first = list(with_undo_state(changes.filter(created_at__gte=since) if since else changes))
        possible = without_clashes(memory, _unbroken(newest_first))
        key = hashlib.sha256(b"".join(sorted(change.pk.bytes for change in possible))).hexdigest()[:16]
        if seen not in (None, key):
            message = "The changes are no longer those that were shown, so nothing was undone."
            raise Refusal(Code.STALE_VERSION, message, field="seen")
        take_back(memory, replace(actor, origin=Origin.UNDONE), possible)
        transaction.set_rollback(dry_run)
    undone = {change.pk for change in possible}
    left = [
        change.note
        for change in newest_first
        if change.pk not in undone
        and (not change.part_of_id or (change.part_of_id in undone and stays_replaced(change)))
    ]
    return Undone(
        changes=[change for change in possible if not change.part_of_id],
        left_alone=list(dict.fromkeys(left)),
        key=key,
    )


def _unbroken(newest_first: list[Change]) -> list[Change]:
    """Each note goes back step by step, as far as nobody else's change lies between."""
    states: dict[UUID, NoteState | None] = {}
    kept: dict[UUID, Change] = {}
    for change in newest_first:
        state = states.get(change.note_id, change.note)
        is_whole = change.part_of_id is None or change.part_of_id in kept
        if state and is_whole and reads_the_same(state, change.after):
            kept[change.pk], states[change.note_id] = change, change.before
        else:
            states[change.note_id] = None
    return list(kept.values())
