"""Stopping a live session's command, and recording what came of it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TypedDict
from uuid import UUID

from django.utils import timezone

from memoryapp.checks.notes import checks_of, note_id_of
from memoryapp.checks.places import Places
from memoryapp.checks.progress import note_step, progress_of, save_step
from memoryapp.checks.reasons import reason_for
from memoryapp.context.records import append_record
from memoryapp.context.stops import PRODUCER
from memoryapp.formats.checks import Check, Match, Progress, commands_to_check
from memoryapp.formats.loose import Json
from memoryapp.formats.redaction import redact
from memoryapp.formats.shell import folder_from
from memoryapp.memory.agents.types import Caller
from memoryapp.models import Conversation, HookSession, Receipt, Record, Stop, Why
from memoryapp.models.deferred import finish_writes, write_soon, writes_have_waited
from memoryapp.recall.receipts import ReceiptDraft, Sent, save_receipt
from memoryapp.recall.snapshots import Snapshot
from memoryapp.recall.status import recall_mode
from memoryapp.text import estimate_tokens, shorten

COMMAND_SHOWN = 2_000
# A reminder that is never confirmed must not turn into a block.
MOST_UNCONFIRMED, UNCONFIRMED_PERIOD = 3, timedelta(minutes=10)
_PATIENCE_SECONDS = 0.2


@dataclass(frozen=True)
class ShellCall:
    caller: Caller
    session: HookSession
    line: str
    thread: str
    tool_use_id: str
    # Where the line starts.
    folder: str
    places: Places

    def holds(self, check: Check, folder: str) -> bool:
        if check.project is None:
            return True
        project = self.places.project_of(folder_from(self.folder, folder), otherwise=self.caller.project)
        return project is not None and project.pk == check.project


class Stopped(TypedDict):
    """What to record once the client has taken a stop, as JSON."""

    receipt: str
    conversation: str
    thread: str
    command: str
    reason: str
    # Each check that a later try could get past, and whether it is a plain one.
    reminders: dict[str, bool]


@dataclass(frozen=True)
class Verdict:
    reason: str
    notes: list[Snapshot]
    stopped: Stopped


def judge(call: ShellCall, *, is_sibling: Callable[[str], bool], remark: str = "") -> Verdict | None:
    """None lets the client decide. `is_sibling` says whether an earlier call came in the same reply."""
    caller = call.caller
    checks = checks_of(caller.memory)
    commands = commands_to_check(call.line, checks)
    progress = progress_of(call.session)
    failed = [match for match in progress.matches(commands, checks, call.holds) if not match.is_satisfied]
    due = {note_id_of(match.check): match for match in failed if _is_due(call, match, progress, is_sibling)}
    if not due:
        return None
    rows = caller.memory.notes.filter(pk__in=due).order_by("created_at").values_list(*Snapshot._fields)
    notes = [Snapshot(*row) for row in rows]
    reason = reason_for([(note, due[note.id]) for note in notes], remark=remark)

    conversation = call.session.conversation
    draft = ReceiptDraft([Sent(note, Why.COMMAND) for note in notes], [], {}, [], recall_mode())
    draft.block_tokens = estimate_tokens(reason)
    receipt = draft.make_receipt(
        memory=caller.memory,
        project=caller.project,
        agent=caller.agent,
        conversation=conversation,
        channel=Receipt.Channel.HOOK,
        delivery=Receipt.Delivery.UNCONFIRMED,
    )
    write_soon(_save_stops, receipt=receipt, tool_use_id=call.tool_use_id)
    is_recorded = conversation.is_recorded and not conversation.paused
    stopped = Stopped(
        receipt=receipt["id"],
        conversation=str(conversation.pk),
        thread=call.thread,
        command=redact(call.line)[:COMMAND_SHOWN] if is_recorded else "",
        reason=reason if is_recorded else "",
        reminders={
            check.key: check.is_plain for check, *_ in due.values() if not (check.blocks and check.is_plain)
        },
    )
    return Verdict(reason, notes, stopped)


def _is_due(call: ShellCall, match: Match, progress: Progress, is_sibling: Callable[[str], bool]) -> bool:
    if match.check.blocks:
        return True
    # Until an earlier confirmation is written, we can't tell a first try from a second.
    if not finish_writes(patience=_PATIENCE_SECONDS):
        return False
    earlier = Stop.objects.filter(conversation=call.session.conversation_id, note=note_id_of(match.check))
    if not progress.stops(match, call.thread):
        # The model wrote this call before it read the reminder, so it is no second try.
        last = earlier.delivered().exclude(tool_use_id="").first()
        return last is not None and last.tool_use_id != call.tool_use_id and is_sibling(last.tool_use_id)
    lost = earlier.filter(
        outcome=Stop.Outcome.UNCONFIRMED, created_at__gt=timezone.now() - UNCONFIRMED_PERIOD
    )
    return lost.count() < MOST_UNCONFIRMED


def _save_stops(*, receipt: Json, tool_use_id: str) -> None:
    save_receipt(receipt=receipt)
    about = {"conversation_id": receipt["conversation_id"], "receipt_id": receipt["id"]}
    Stop.objects.bulk_create(
        Stop(note_id=each["id"], tool_use_id=tool_use_id, **about) for each in receipt["sent"]
    )


def confirm_stop(*, stopped: Stopped) -> None:
    """The client has taken it. Call it inside a write transaction."""
    stops = Stop.objects.filter(receipt__pk=stopped["receipt"], outcome=Stop.Outcome.UNCONFIRMED)
    if not stops.exists():
        return
    for key, is_plain in stopped["reminders"].items():
        details = {"key": key, "is_plain": is_plain, "thread": stopped["thread"]}
        save_step(
            conversation_id=stopped["conversation"], step=Progress.note_reminder.__name__, details=details
        )
        if is_plain:
            stops.filter(note__pk=key.partition(":")[0]).update(outcome=Stop.Outcome.READ)
    stops.update(outcome=Stop.Outcome.OPEN)
    if stopped["reason"]:
        append_record(
            conversation=Conversation.objects.get(pk=stopped["conversation"]),
            kind=Record.Kind.INJECTION,
            form=Record.Form.NOTICE,
            producer=PRODUCER,
            summary=shorten(stopped["command"], 120),
            text=stopped["reason"],
            thread=stopped["thread"],
            data={"command": stopped["command"], "receipt_id": stopped["receipt"]},
        )


def note_command_ran(call: ShellCall) -> None:
    """Whether it succeeded or not."""
    checks, progress = checks_of(call.caller.memory), progress_of(call.session)
    commands = commands_to_check(call.line, checks)
    for match in progress.matches(commands, checks, call.holds):
        if not match.check.is_plain:
            outcome = Stop.Outcome.FOLLOWED if match.is_satisfied else Stop.Outcome.WENT_AHEAD
            _close_stops(call.session, outcome, note_id=str(note_id_of(match.check)))
            if match.check.key in progress.reminded:
                _take_up_again(call.session, outcome, note_id=note_id_of(match.check))
    line = Progress()
    line.note_run(commands, checks)
    note_step(call.session, Progress.note_progress, has_edited=line.has_edited, ran=line.ran)


def note_turn_ended(session: HookSession) -> None:
    _close_stops(session, Stop.Outcome.GAVE_UP)


def _take_up_again(session: HookSession, outcome: str, *, note_id: UUID) -> None:
    """A turn that ended to wait for a background task goes on with no message from the user."""
    last = Stop.objects.filter(conversation=session.conversation_id, note=note_id).delivered().first()
    if last and last.outcome == Stop.Outcome.GAVE_UP:
        write_soon(_save_outcome, outcome=outcome, which={"pk": str(last.pk), "outcome": last.outcome})


def _close_stops(session: HookSession, outcome: str, **which: str) -> None:
    which["conversation_id"] = str(session.conversation_id)
    if writes_have_waited() or Stop.objects.filter(outcome=Stop.Outcome.OPEN, **which).exists():
        write_soon(_save_outcome, outcome=outcome, which=which)


def _save_outcome(*, outcome: str, which: dict[str, str]) -> None:
    Stop.objects.filter(**{"outcome": Stop.Outcome.OPEN, **which}).update(outcome=outcome)
