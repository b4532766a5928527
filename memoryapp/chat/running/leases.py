"""Who may write for a running turn, and how a turn ends.

A turn runs under a lease. Stopping it, or finding the lease expired, takes the lease away, and the
thread that held it finds out at its next write. Nothing starts such a turn again by itself.
"""

import threading
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from memoryapp.chat.requests import prompts
from memoryapp.context.calls import finish_call
from memoryapp.context.records import append_record
from memoryapp.formats.redaction import redact
from memoryapp.models import Compaction, Conversation, ModelCall, Record, Turn
from memoryapp.models.transactions import sole_writer, write_transaction

LEASE = timedelta(seconds=20)
INTERRUPTED = "The server stopped before this was finished."
_TURN_PURPOSES = [ModelCall.Purpose.MAIN, ModelCall.Purpose.COMPACTION, ModelCall.Purpose.BACKGROUND]


class LeaseLost(Exception):
    """The turn was stopped, deleted or given up for dead. Its thread must write nothing more."""


@dataclass
class Lease:
    """A running turn, as the process that runs it knows it."""

    turn: Turn
    # Set to make the model's client hang up.
    cancel: threading.Event = field(default_factory=threading.Event)
    # The reply as far as it has streamed, and the turn's stage when it began.
    streamed: tuple[int, str] = (0, "")
    checkpointed: tuple[int, str] = (0, "")

    @property
    def conversation(self) -> Conversation:
        return self.turn.conversation

    @property
    def row(self) -> QuerySet[Turn]:
        return Turn.objects.filter(pk=self.turn.pk, state=Turn.State.RUNNING, lease=self.turn.lease)

    @contextmanager
    def held(self, **fields: Any) -> Iterator[None]:
        """A transaction that runs only while the lease is held, and tells open pages to look again."""
        with write_transaction():
            lock_conversation(self.turn.conversation_id)
            if not self.row.update(stage=self.turn.stage + 1, **fields):
                raise LeaseLost
            yield
        self.turn.stage += 1

    def checkpoint(self) -> None:
        """Another thread may call this: text from a stage that has passed is not written."""
        stage, text = self.checkpointed = self.streamed
        self.row.filter(stage=stage).update(text=redact(text))

    def finish(self, ending: Turn.State, remark: str = "") -> None:
        with write_transaction():
            lock_conversation(self.turn.conversation_id)
            if self.streamed[0] == self.turn.stage:
                self.checkpoint()
            _end_locked(self.turn, ending, remark, lease=self.turn.lease)


def claim(turn_id: uuid.UUID) -> Lease | None:
    """Take up a turn that is ready. Of several processes that try, one succeeds."""
    token = uuid.uuid4()
    with sole_writer():
        ready = Turn.objects.ready().filter(pk=turn_id)
        ready.update(
            state=Turn.State.RUNNING, lease=token, lease_until=timezone.now() + LEASE, stage=F("stage") + 1
        )
    turn = (
        Turn.objects.filter(pk=turn_id, lease=token).select_related("conversation__memory", "message").first()
    )
    return Lease(turn) if turn else None


def renew(tokens: Collection[uuid.UUID | None]) -> None:
    if tokens:
        with write_transaction():
            Turn.objects.filter(lease__in=tokens).update(lease_until=timezone.now() + LEASE)


def lock_conversation(conversation_id: uuid.UUID) -> None:
    """Every writer locks the conversation before its turn, so that no two wait for each other."""
    list(Conversation.objects.select_for_update(no_key=True).filter(pk=conversation_id).values_list("pk"))


def end(turn: Turn, ending: Turn.State, remark: str = "", **conditions: Any) -> bool:
    """End a turn that meets the conditions, whoever runs it. Its answer so far becomes a record."""
    with write_transaction():
        lock_conversation(turn.conversation_id)
        return _end_locked(turn, ending, remark, **conditions)


def interrupt_abandoned() -> None:
    expired = {"state": Turn.State.RUNNING, "lease_until__lt": timezone.now()}
    for turn in Turn.objects.filter(**expired).select_related("conversation"):
        end(turn, Turn.State.INTERRUPTED, INTERRUPTED, lease=turn.lease, lease_until=turn.lease_until)


def _end_locked(turn: Turn, ending: Turn.State, remark: str, **conditions: Any) -> bool:
    current = (
        turn.conversation.turns.unfinished().select_for_update().filter(pk=turn.pk, **conditions).first()
    )
    if current is None:
        return False
    _close_loose_ends(current)
    Turn.objects.filter(pk=turn.pk).update(
        state=ending,
        remark=remark,
        ended_at=timezone.now(),
        text="",
        lease=None,
        lease_until=None,
        stage=F("stage") + 1,
    )
    return True


def _close_loose_ends(turn: Turn) -> None:
    conversation = turn.conversation
    running = conversation.calls.filter(end=ModelCall.End.RUNNING, purpose__in=_TURN_PURPOSES)
    for call in running:
        finish_call(call=call, end=ModelCall.End.INTERRUPTED)
    conversation.compactions.filter(state=Compaction.State.RUNNING).update(state=Compaction.State.FAILED)
    if turn.text.strip():
        append_record(
            conversation=conversation,
            kind=Record.Kind.ASSISTANT,
            text=turn.text,
            data={"cut_short": True},
            call=conversation.calls.filter(purpose=ModelCall.Purpose.MAIN).last(),
        )
    for run in turn.tool_runs.filter(is_open=True).select_related("call"):
        append_record(
            conversation=conversation,
            kind=Record.Kind.TOOL_RESULT,
            text=prompts.STILL_WAITING,
            data={"id": run.call.data["id"], "name": run.call.data["name"]},
        )
