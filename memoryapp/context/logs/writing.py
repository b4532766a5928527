"""A log's events written as records, parts, calls and compactions, a batch at a time."""

from collections import defaultdict
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import NamedTuple

from memoryapp.context import findings
from memoryapp.context.admission import admitted_summary
from memoryapp.context.calls import THREADED
from memoryapp.context.logs.blocked import drop_blocked_prompt
from memoryapp.context.logs.calls import LoggedCalls
from memoryapp.context.logs.windows import Window
from memoryapp.context.merging import compaction_marker, merge_records, seen, unseen
from memoryapp.context.parts import store_parts
from memoryapp.context.records import (
    NAME_LENGTH,
    fingerprint,
    is_worth_recording,
    last_position,
    record_from,
    set_title,
)
from memoryapp.formats.loose import Json
from memoryapp.formats.redaction import redact
from memoryapp.formats.sessions.events import (
    Blocked,
    Called,
    Compacted,
    Equipped,
    Event,
    Said,
    Summarised,
    Titled,
    TurnEnded,
)
from memoryapp.formats.wire.blocks import FROM_MODEL, Kind, digest
from memoryapp.formats.wire.pieces import Piece, cut_pieces
from memoryapp.models import Compaction, Conversation, Finding, Record, Way
from memoryapp.text import storable

_TICK, _SLACK = timedelta(microseconds=1), timedelta(microseconds=999)


class Step(NamedTuple):
    """An event, with the work on it that needs no database already done."""

    event: Event
    time: datetime | None
    pieces: list[Piece]


def prepare(event: Event, time: datetime | None, place: str) -> Step:
    """`place` names the event's place in the log: the same text said twice is two parts."""
    pieces: list[Piece] = []
    if isinstance(event, Equipped):
        pieces = [piece for block in event.blocks for piece in cut_pieces(block)]
    elif isinstance(event, Said) and event.in_context:
        cut = enumerate(cut_pieces(event.block))
        pieces = [piece._replace(digest=digest(piece.digest, place, str(index))) for index, piece in cut]
    if isinstance(event, Said):
        # Here, before the transaction, and once for the record and its part. Sizes are the original's.
        original, event.block.text = event.block.text, redact(event.block.text)
        pieces = [each._replace(text=event.block.text) if each.text == original else each for each in pieces]
    if hasattr(event, "thread"):
        event.thread = storable(event.thread)[:NAME_LENGTH]
    return Step(event, time, pieces)


class LogWriter:
    def __init__(self, conversation: Conversation, state: Json, started_at: datetime) -> None:
        self.conversation = conversation
        self.calls = LoggedCalls(conversation)
        # Rises with every event, so that ordering by time keeps the log's order.
        self.clock = datetime.fromisoformat(state["clock"]) if state else started_at
        self._run: int = state.get("run", 0)
        self._windows: dict[str, Window] = defaultdict(Window)
        self._windows.update({thread: Window(**held) for thread, held in state.get("windows", {}).items()})
        self._records: list[Record] = []
        self._findings: list[Finding] = []
        self._final_answers: list[str] = []

    @property
    def state(self) -> Json:
        windows = {thread: asdict(window) for thread, window in self._windows.items()}
        return {"clock": self.clock.isoformat(), "run": self._run, "windows": windows}

    def write(self, steps: list[Step]) -> None:
        """Call it with the conversation claimed."""
        numbers = iter(store_parts(self.conversation, [piece for step in steps for piece in step.pieces]))
        self.calls.begin()
        for event, time, pieces in steps:
            self.clock = max(time or self.clock, self.clock + _TICK)
            if (
                time
                and self.clock - time > _SLACK
                and isinstance(event, Said)
                and event.block.kind == Kind.USER
            ):
                # A fork's log may start at its own time, and then copy earlier messages with theirs.
                event.block.data["said_at"] = time.isoformat()
            self._apply(event, [(piece, next(numbers)) for piece in pieces])
        self.calls.save(self._findings)
        self._findings = []
        self._save_records()

    def _apply(self, event: Event, parts: list[tuple[Piece, int]]) -> None:
        match event:
            case Said():
                self._say(event, parts)
            case Equipped():
                self._equip(event, parts)
            case Called():
                self._call(event)
            case TurnEnded():
                self._end_turn(self._windows[event.thread])
            case Compacted():
                self._compact(event)
            case Summarised() if event.text:
                logged = seen(self.conversation.compactions.filter(thread=event.thread), Way.LOG)
                if compaction := logged.order_by("created_at").last():
                    compaction.summary = admitted_summary(
                        self.conversation, event.text, stored=compaction.summary
                    )
                    compaction.save(update_fields=["summary"])
            case Titled():
                set_title(self.conversation, event.title)
            case Blocked():
                self._save_records()
                drop_blocked_prompt(self.conversation, event, self.clock)

    def _say(self, event: Said, parts: list[tuple[Piece, int]]) -> None:
        window, kind = self._windows[event.thread], event.block.kind
        if kind == Kind.USER and event.recorded:
            self._end_turn(window)
            self._run += not event.thread
        if kind == Kind.USER:
            window.answered = None
        elif kind in FROM_MODEL:
            window.begin_reply()
        for piece, number in parts:
            window.add("history", piece, number)
            if piece.kind == Kind.TOOL_RESULT and piece.tokens >= findings.SMALLEST_OVERSIZED:
                window.large_results.append([number, piece.tokens])
        if event.recorded and is_worth_recording(event.block):
            record = record_from(event.block, conversation=self.conversation, thread=event.thread)
            self._record(record)
            if kind in (Kind.ASSISTANT, Kind.TOOL_CALL):
                window.open_answer = fingerprint(record) if kind == Kind.ASSISTANT else ""

    def _equip(self, event: Equipped, parts: list[tuple[Piece, int]]) -> None:
        window = self._windows[event.thread]
        window.clear(event.slot)
        for piece, number in parts:
            window.add(event.slot, piece, number)
        if event.slot == "system" and window.prompt != (numbers := [number for _, number in parts]):
            window.prompt = numbers
            for block in event.blocks:
                self._record(record_from(block, conversation=self.conversation, thread=event.thread))

    def _call(self, event: Called) -> None:
        window = self._windows[event.thread]
        request = window.end_reply()
        latest = self.calls.latest
        call = self.calls.add(event, self.clock)
        # A further line of the same reply carries nothing new.
        if self.calls.latest == latest:
            return
        large_results = window.take_large_results(request["part_ranges"])
        previous, window.previous_call = (
            window.previous_call,
            [event.usage.input_tokens, self.clock.isoformat()],
        )
        window.caches = window.caches or bool(event.usage.cached_tokens)
        if call is None:
            return
        call.run, call.part_ranges, call.estimates = self._run, request["part_ranges"], request["estimates"]
        if any(tokens >= findings.oversized_limit(call.window) for _, tokens in large_results):
            self._findings += findings.oversized_results(call, [number for number, _ in large_results])
        if previous and window.caches and call.purpose in THREADED:
            self._findings += findings.cache_misses(call, previous[0], datetime.fromisoformat(previous[1]))

    def _end_turn(self, window: Window) -> None:
        if window.open_answer:
            self._final_answers.append(window.open_answer)
        window.open_answer = ""

    def _compact(self, event: Compacted) -> None:
        window = self._windows[event.thread]
        self._end_turn(window)
        window.clear("history")
        window.answered, window.large_results, window.previous_call = None, [], None
        self._save_records()
        compaction = unseen(self.conversation.compactions.filter(thread=event.thread), Way.LOG).first()
        if compaction:
            marker = self.conversation.records.filter(
                kind=Record.Kind.COMPACTION, data__compaction_id=str(compaction.pk)
            )
            marker.update(created_at=self.clock)
        else:
            compaction = Compaction(
                conversation=self.conversation, thread=event.thread, created_at=self.clock
            )
            compaction.through_position = last_position(self.conversation)
            self._record(compaction_marker(compaction))
        compaction.created_at, compaction.after_call = self.clock, self.calls.latest
        compaction.automatic = compaction.automatic if event.automatic is None else event.automatic
        compaction.pre_tokens = event.pre_tokens
        compaction.seen_by |= Way.LOG
        compaction.save()

    def _record(self, record: Record) -> None:
        record.created_at = self.clock
        self._records.append(record)

    def _save_records(self) -> None:
        merge_records(conversation=self.conversation, records=self._records, way=Way.LOG)
        Record.objects.filter(seen_by__gt=0, fingerprint__in=self._final_answers).update(is_final=True)
        self._records, self._final_answers = [], []
