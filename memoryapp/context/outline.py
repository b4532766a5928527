"""A conversation's turns, and its records in reading order, cut into pages.

Working this out reads every record and call, so it is stored until the conversation changes. It holds
positions and figures, and no text.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Left
from django.utils import timezone

from memoryapp.context.calls import THREADED
from memoryapp.context.costs import Billed, Cost, Pricing
from memoryapp.context.figures import main_calls
from memoryapp.context.growth import growth_of
from memoryapp.context.prices import list_version
from memoryapp.context.ranges import Ranges, pack
from memoryapp.context.stops import PRODUCER, stop_facts
from memoryapp.formats.loose import Json, as_text
from memoryapp.formats.sessions.events import MICROCOMPACTION
from memoryapp.formats.wire.blocks import FROM_MODEL
from memoryapp.formats.wire.pieces import tool_use_key
from memoryapp.models import Conversation, ModelCall, Record, StoredOutline, Way
from memoryapp.models.deferred import write_soon

RECORDS_PER_PAGE = 150
QUIET_AFTER = timedelta(minutes=2)
# Raise it when outlines are worked out in a new way.
_METHOD = 6
# A message with a picture is several records, which arrive together.
_ONE_MESSAGE = timedelta(milliseconds=50)

Kind, Purpose = Record.Kind, ModelCall.Purpose


@dataclass(slots=True)
class Turn:
    """One message of the user's and all that followed it. Number 0 is what came before any."""

    number: int
    # The position of its first record, and of the one that says the most.
    start: int
    message: int
    starts_at: float
    ends_at: float = 0
    first_call: int = 0
    calls: int = 0
    # None where no call has a price.
    usd: float | None = None
    # What its calls added to the window. Falls are not taken off.
    growth: int = 0
    tools: dict[str, int] = field(default_factory=dict)
    # The ids of the compactions in it.
    compactions: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Page:
    positions: Ranges
    # The place in `turns` of the turn that it starts in, and the time at which it starts.
    turn: int
    starts_at: float
    # [call number, position of the record that it stands at, rise since the call before].
    calls: list[list[int]] = field(default_factory=list)
    # [position, tokens] for the tool calls that were measured from growth, each with its result.
    measured: list[list[int]] = field(default_factory=list)


@dataclass
class Outline:
    turns: list[Turn]
    pages: list[Page]
    # The main calls that came first after the client said that it had cleared old tool results.
    after_clearing: list[int]
    # Of all its calls, as `Cost.stored` gives it.
    stored_cost: Json

    @property
    def cost(self) -> Cost:
        return Cost.from_stored(self.stored_cost)

    def page_of(self, position: int) -> int | None:
        for index, page in enumerate(self.pages):
            if any(first <= position <= last for first, last in page.positions):
                return index
        return None

    def position_of_call(self, number: int) -> int | None:
        return next((call[1] for page in self.pages for call in page.calls if call[0] == number), None)

    def turn_of_call(self, number: int) -> Turn | None:
        return next((turn for turn in reversed(self.turns) if 0 < turn.first_call <= number), None)

    def by_cost(self) -> list[Turn]:
        return sorted(self.turns, key=lambda turn: (turn.usd or 0, turn.calls), reverse=True)

    def by_growth(self) -> list[Turn]:
        return sorted(self.turns, key=lambda turn: turn.growth, reverse=True)


def outline_of(conversation: Conversation) -> Outline:
    current = {"revision": conversation.revision, "method": _method()}
    stored = StoredOutline.objects.filter(conversation=conversation, **current)
    if content := stored.values_list("content", flat=True).first():
        turns, pages = (
            (Turn(**each) for each in content["turns"]),
            (Page(**each) for each in content["pages"]),
        )
        return Outline(list(turns), list(pages), content["after_clearing"], content["stored_cost"])
    outline = _Outliner(conversation).outline()
    write_soon(_store, conversation_id=str(conversation.pk), content=asdict(outline), **current)
    return outline


def prepare_outlines(
    conversations: QuerySet[Conversation], *, should_stop: Callable[[], bool] = bool
) -> None:
    """For those that have gone quiet, the latest first, so that opening one does not wait."""
    is_stale = Q(outline=None) | ~Q(outline__revision=F("revision"), outline__method=_method())
    waiting = conversations.filter(is_stale, active_at__lt=timezone.now() - QUIET_AFTER)
    for pk in list(waiting.values_list("pk", flat=True)):
        if not should_stop():
            prepare_outline(pk)


def prepare_outline(conversation_id: UUID) -> None:
    if conversation := Conversation.objects.filter(pk=conversation_id).first():
        outline_of(conversation)


def _method() -> str:
    return f"{list_version()}/{_METHOD}"


def _store(*, conversation_id: str, **fields: Any) -> None:
    if Conversation.objects.filter(pk=conversation_id).exists():
        StoredOutline.objects.update_or_create(conversation_id=conversation_id, defaults=fields)


class _Row(NamedTuple):
    position: int
    kind: str
    thread: str
    producer: str
    created_at: datetime
    call_number: int | None
    data: Json
    start: str

    @property
    def is_users(self) -> bool:
        # Release 1.1 took a shell command's error output for the user's words.
        return self.kind == Kind.USER and not self.thread and self.start != "<bash-stderr>"

    @property
    def tool_use(self) -> str:
        return as_text(self.data.get("id"))


class _Outliner:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.pricing = Pricing(conversation)
        self.is_chat = conversation.source == Conversation.Source.CHAT
        # A log fills in the steps between what hooks reported, so position is not always time.
        records = conversation.records.order_by(*(() if self.is_chat else ("created_at",)), "position")
        columns = [name.replace("call_", "call__") for name in _Row._fields]
        self.rows = list(map(_Row._make, records.annotate(start=Left("text", 13)).values_list(*columns)))
        self.turns: list[Turn] = []
        self.pages: list[Page] = []
        self.turn_at: dict[int, Turn] = {}
        self.page_at: dict[int, Page] = {}

    def outline(self) -> Outline:
        self._cut_pages(self._split_turns())
        if self.rows:
            self._place_calls()
            self._measure_tools()
        cleared = (row.created_at for row in self.rows if row.producer == MICROCOMPACTION and not row.thread)
        numbers = main_calls(self.conversation).values_list("number", flat=True)
        after_clearing = (numbers.filter(created_at__gt=moment).first() for moment in cleared)
        cost = self.pricing.of_calls(self.conversation.calls.all())
        return Outline(self.turns, self.pages, list(filter(None, after_clearing)), cost.stored())

    def _split_turns(self) -> list[list[list[_Row]]]:
        """Each turn's steps. A step is a record, or a tool call with its result and its stop."""
        turns: list[list[list[_Row]]] = []
        uses: dict[str, list[_Row]] = {}
        openings = dict(_openings(self.rows, is_chat=self.is_chat))
        for row in self.rows:
            if not turns or row.position in openings:
                self._open_turn(row, openings.get(row.position), turns)
            turn = self.turn_at[row.position] = self.turns[-1]
            turn.ends_at = row.created_at.timestamp()
            if row.kind == Kind.TOOL_RESULT and row.tool_use in uses:
                uses.pop(row.tool_use).append(row)
                continue
            turns[-1].append([row])
            if row.kind == Kind.TOOL_CALL and (name := as_text(row.data.get("name"))):
                turn.tools[name] = turn.tools.get(name, 0) + 1
            if row.kind == Kind.TOOL_CALL and row.tool_use:
                uses[row.tool_use] = turns[-1][-1]
            if row.kind == Kind.COMPACTION and not row.thread and "compaction_id" in row.data:
                turn.compactions.append(row.data["compaction_id"])
        self._move_stops(turns)
        return turns

    def _open_turn(self, row: _Row, message: int | None, turns: list[list[list[_Row]]]) -> None:
        """What a client loads before the first message belongs to that message's turn."""
        before = self.turns[-1] if turns else None
        if (
            message
            and before
            and not before.number
            and not any(step[0].kind in FROM_MODEL for step in turns[0])
        ):
            before.number, before.message = 1, message
            return
        number = (before.number if before else 0) + bool(message)
        self.turns.append(Turn(number, row.position, message or row.position, row.created_at.timestamp()))
        turns.append([])

    def _move_stops(self, turns: list[list[list[_Row]]]) -> None:
        """Each stop goes with its call, where that is recorded. The client's clock need not be ours."""
        steps = [step for turn in turns for step in turn]
        if not (stops := [step for step in steps if step[0].producer == PRODUCER]):
            return
        facts = stop_facts(self.conversation)
        calls = {step[0].tool_use: step for step in steps if step[0].kind == Kind.TOOL_CALL}
        for stop in stops:
            known = stop[0].data | facts.get(as_text(stop[0].data.get("receipt_id")), {})
            if (call_id := as_text(known.get("call_id"))) and call_id in calls:
                calls[call_id].append(stop.pop())

    def _cut_pages(self, turns: list[list[list[_Row]]]) -> None:
        """A page ends between turns, unless that would leave it mostly empty or the turn is too long."""
        pages: list[list[int]] = []
        for index, steps in enumerate(turns):
            length = sum(map(len, steps))
            is_cut = bool(pages) and len(pages[-1]) > max(RECORDS_PER_PAGE - length, RECORDS_PER_PAGE // 2)
            for step in _threads_together(steps):
                if is_cut or not pages or len(pages[-1]) >= RECORDS_PER_PAGE:
                    self.pages.append(Page([], index, step[0].created_at.timestamp()))
                    pages.append([])
                is_cut = False
                for row in step:
                    pages[-1].append(row.position)
                    self.page_at[row.position] = self.pages[-1]
        for page, positions in zip(self.pages, pages, strict=True):
            page.positions = pack(positions)

    def _place_calls(self) -> None:
        places = _CallPlaces(self.rows)
        compacted = sorted(
            self.conversation.compactions.filter(state="done", thread="").values_list("after_call", flat=True)
        )
        # Learning reads the conversation afterwards, and is no part of a turn.
        calls = self.conversation.calls.exclude(purpose=Purpose.LEARNING)
        before, size_before = 0, None
        for number, purpose, thread, run, seen_by, summarises, *columns in calls.values_list(
            "number", "purpose", "thread", "run", "seen_by", "summarises", *Billed._fields
        ):
            call = Billed._make(columns)
            asked = run if call.is_exact and not seen_by & Way.LOG else 0
            position = places.of(number, call.created_at, thread, asked, replies=purpose in _REPLYING)
            turn, rise = self.turn_at[position], 0
            if purpose == Purpose.MAIN and call.input_tokens:
                goes_on = bisect_right(compacted, before - 1) == bisect_right(compacted, number - 1)
                rise = call.input_tokens - size_before if size_before and goes_on else 0
                before, size_before = number, None if summarises else call.input_tokens
            self.page_at[position].calls.append([number, position, rise])
            turn.first_call = turn.first_call or number
            if purpose != Purpose.REPLAYED:
                turn.calls, turn.growth = turn.calls + 1, turn.growth + max(rise, 0)
                if (usd := self.pricing.of_call(call)) is not None:
                    turn.usd = (turn.usd or 0) + usd

    def _measure_tools(self) -> None:
        logged = main_calls(self.conversation).filter(is_exact=False)
        stretches = {each.first_call: each for each in growth_of(self.conversation, logged).values()}
        shares: Counter[int] = Counter()
        for growth in stretches.values():
            for added in growth.shares.values():
                shares.update(added)
        parts = self.conversation.parts.filter(kind__in=[Kind.TOOL_CALL, Kind.TOOL_RESULT])
        sizes: dict[str | None, list[int]] = defaultdict(list)
        for number, key in parts.values_list("number", "tool_use") if shares else ():
            sizes[key].append(shares[number])
        for row in self.rows:
            if row.kind == Kind.TOOL_CALL and row.tool_use:
                found = sizes.get(tool_use_key(row.tool_use), [])
                if len(found) == 2 and found[1]:
                    self.page_at[row.position].measured.append([row.position, sum(found)])


_REPLYING = (*THREADED, Purpose.REPLAYED)


def _openings(rows: list[_Row], *, is_chat: bool) -> Iterator[tuple[int, int]]:
    """The position at which each turn starts, and that of its message."""
    main = (row for row in rows if not row.thread)
    runs = [list(run) for _, run in groupby(main, lambda row: row.kind in (Kind.USER, Kind.INJECTION))]
    for before, run, after in zip([[], *runs], runs, [*runs[1:], []], strict=False):
        is_answered = bool(after) and after[0].kind in FROM_MODEL
        said = [row for row in run if row.is_users]
        # A command that the client carried out by itself starts nothing.
        said = [row for row in said if not row.start.startswith("/") or (is_answered and row is said[-1])]
        if not said and is_answered and (not before or before[-1].kind == Kind.ASSISTANT):
            # Such as attachments alone, in the client's own wrapping.
            wrapped = [row.position for row in run if row.producer == "User message"]
            yield from [(wrapped[0], wrapped[-1])] if wrapped else ()
        messages: list[list[_Row]] = []
        for row in said:
            if is_chat or not messages or row.created_at - messages[-1][-1].created_at >= _ONE_MESSAGE:
                messages.append([])
            messages[-1].append(row)
        for parts in messages:
            yield parts[0].position, next((row for row in parts if row.start != "[Image]"), parts[0]).position


def _threads_together(steps: list[list[_Row]]) -> Iterator[list[_Row]]:
    """Sub-agents work side by side. Each one's steps follow its first."""
    threads: dict[str, list[list[_Row]]] = defaultdict(list)
    for step in filter(None, steps):
        threads[step[0].thread].append(step)
    for step in filter(None, steps):
        yield from threads.pop(step[0].thread, ()) if step[0].thread else [step]


class _CallPlaces:
    """The record at which each call's reply starts. Ask for the calls in order."""

    def __init__(self, rows: list[_Row]) -> None:
        self._rows, self._times = rows, [row.created_at for row in rows]
        self._linked = {row.call_number: row.position for row in reversed(rows)}
        self._asked = sorted((row.position, row.created_at) for row in rows if row.is_users)
        self._replies: dict[str, list[_Row]] = defaultdict(list)
        replying: dict[str, bool] = {}
        for row in reversed([row for row in rows if self._starts_reply(row, replying)]):
            self._replies[row.thread].append(row)

    @staticmethod
    def _starts_reply(row: _Row, replying: dict[str, bool]) -> bool:
        was_replying, replying[row.thread] = replying.get(row.thread), row.kind in FROM_MODEL
        return row.kind in FROM_MODEL and not was_replying

    def of(self, number: int, moment: datetime, thread: str, asked: int, *, replies: bool) -> int:
        """`asked` counts the user's messages before it, where a request is recorded before its message."""
        if number in self._linked:
            return self._linked[number]
        begun, waiting = [], self._replies[thread]
        while replies and waiting and waiting[-1].created_at <= moment:
            begun.append(waiting.pop())
        if 0 < asked <= len(self._asked):
            moment, begun = max(moment, self._asked[asked - 1][1]), []
        # A log reports a call after its reply, in which each result may follow its own tool call.
        if opening := [row for row in begun if row.kind != Kind.TOOL_CALL and not row.call_number] or begun:
            return opening[-1].position
        following = bisect_right(self._times, moment)
        # A reply may open with a line that says nothing.
        if replies and not asked and waiting and waiting[-1] in self._rows[following : following + 1]:
            return waiting.pop().position
        return self._rows[max(0, following - 1)].position
