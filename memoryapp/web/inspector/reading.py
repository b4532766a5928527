"""One page of a conversation's records, read into the Trajectory's rows."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from uuid import UUID

from django.db.models.functions import Left, Length

from memoryapp.context.costs import Pricing
from memoryapp.context.outline import Outline, Page
from memoryapp.context.ranges import unpack
from memoryapp.context.records import folder_of
from memoryapp.context.stops import PRODUCER
from memoryapp.formats.loose import as_text
from memoryapp.formats.wire.pieces import note_ids_in
from memoryapp.models import Conversation, Finding, ModelCall, Record
from memoryapp.text import estimate_tokens
from memoryapp.web.inspector.heading import Heading
from memoryapp.web.inspector.items import GONE_NOTE, note_titles
from memoryapp.web.inspector.steps import NotedCall, Step, SubAgent
from memoryapp.web.inspector.tool_uses import Excerpt, ToolUse
from memoryapp.web.receipts.stops import ShownStop, stops_in

SHOWN_LENGTH = 50_000
# A call that changes the window by this much gets a line of its own.
LARGE_RISE = 5_000
MOST_NOTED_CALLS = 60
NEAR = timedelta(seconds=30)

Kind = Record.Kind


@dataclass
class PageReader:
    heading: Heading
    outline: Outline
    index: int
    wanted_position: int | None = None
    wanted_call: int | None = None

    @property
    def conversation(self) -> Conversation:
        return self.heading.conversation

    @property
    def page(self) -> Page:
        return self.outline.pages[self.index]

    def steps(self) -> list[Step]:
        steps: list[Step] = []
        at: dict[int, Step] = {}
        for record in self._records(unpack(self.page.positions)):
            step = self._step(record)
            if not (steps and self._joins(step, steps[-1])):
                steps.append(step)
            at[record.position] = steps[-1]
            steps[-1].is_wanted |= record.position == self.wanted_position
        self._add_calls(at)
        self._add_sub_agents(steps)
        self._add_parents_stops(steps)
        return steps

    def tool_step(self, call: int, result: int) -> Step:
        """The one row of the tool call and the result at these positions."""
        step, answer = map(self._step, self._records([call, result]))
        self._joins(answer, step)
        return step

    def _records(self, positions: list[int]) -> list[Record]:
        rows = self.conversation.records.filter(position__in=positions).select_related("replaced_by")
        cut = rows.defer("text").annotate(start=Left("text", SHOWN_LENGTH), length=Length("text"))
        records = {record.position: record for record in cut}
        return [records[position] for position in positions if position in records]

    def _step(self, record: Record) -> Step:
        text, length = vars(record)["start"], vars(record)["length"]
        step = Step(record, text, length, expired=int(bool(record.data.get("expired"))))
        step.in_sub_agent = bool(record.thread or self.heading.parent)
        if step.expired:
            return step
        if record.kind in (Kind.TOOL_CALL, Kind.TOOL_RESULT):
            said = Excerpt(text, length)
            call, result = (said, None) if record.kind == Kind.TOOL_CALL else (None, said)
            name, is_error = as_text(record.data.get("name")), bool(record.data.get("is_error"))
            step.tool = ToolUse(name, call, result, is_error, self._folder)
            step.is_measured = record.position in self._measured
            step.tokens = self._measured.get(record.position) or estimate_tokens(text) * length // (
                len(text) or 1
            )
        elif record.kind == Kind.SYSTEM_PROMPT:
            prompts = self.conversation.records.filter(kind=Kind.SYSTEM_PROMPT, thread=record.thread)
            step.is_update = prompts.filter(position__lt=record.position).exists()
        elif record.kind == Kind.COMPACTION:
            if compaction_id := _as_id(record.data.get("compaction_id")):
                step.compaction = (
                    self.conversation.compactions.defer("summary").filter(pk=compaction_id).first()
                )
        elif record.producer == PRODUCER:
            step.stop = self._stops.get(record.pk)
        elif record.producer == "Memory":
            titles = note_titles(self.conversation, ids := note_ids_in(text))
            step.notes = [titles.get(each, GONE_NOTE) for each in ids]
            step.receipt_id = self._receipt_for(record, ids[0]) if ids else None
        elif source_id := _as_id(record.data.get("conversation_id")):
            step.source = self.conversation.memory.conversations.filter(pk=source_id).first()
        return step

    def _joins(self, step: Step, last: Step) -> bool:
        """A result or a stop joins its call, and a record whose text has gone those before it in its turn."""
        if step.expired and last.expired and step.record.position not in self._turn_starts:
            last.expired += 1
            return True
        if step.stop and last.tool and not last.stop and step.stop.is_of(last.record):
            last.stop = step.stop
            return True
        if not (step.tool and step.tool.result and last.tool and not last.tool.result):
            return False
        if step.record.data.get("id") != last.record.data.get("id"):
            return False
        last.result, last.tool.result, last.tool.is_error = step.record, step.tool.result, step.tool.is_error
        last.tokens += 0 if last.is_measured else step.tokens
        return True

    @cached_property
    def _turn_starts(self) -> set[int]:
        return {turn.start for turn in self.outline.turns}

    @cached_property
    def _folder(self) -> str:
        return folder_of(self.conversation)

    @cached_property
    def _measured(self) -> dict[int, int]:
        return {each[0]: each[1] for each in self.page.measured}

    @cached_property
    def _stops(self) -> dict[int, ShownStop]:
        return {stop.record.pk: stop for stop in stops_in(self.conversation) if stop.record}

    def _add_parents_stops(self, steps: list[Step]) -> None:
        """A sub-agent's hooks report to its parent's conversation, while its log is its own."""
        parent = self.heading.parent
        stops = stops_in(parent) if parent else []
        for step in steps:
            if step.tool and not step.stop:
                step.stop = next((stop for stop in stops if stop.is_of(step.record)), None)

    def _add_calls(self, at: dict[int, Step]) -> None:
        placed = {
            number: (at[position], rise) for number, position, rise in self.page.calls if position in at
        }
        if not placed:
            return
        for number, (step, _) in placed.items():
            step.call_number = step.call_number or number
        calls = self.conversation.calls.filter(number__range=(min(placed), max(placed))).defer("part_ranges")
        findings: dict[int, list[str]] = defaultdict(list)
        for number, kind in calls.filter(findings__isnull=False).values_list("number", "findings__kind"):
            findings[number].append(dict(Finding.Kind.choices).get(kind, ""))
        failed = calls.exclude(end__in=[ModelCall.End.COMPLETED, ModelCall.End.RUNNING])
        noted = [self.wanted_call, *findings, *failed.values_list("number", flat=True)]
        noted += [number for number, (_, rise) in placed.items() if abs(rise) >= LARGE_RISE]
        pricing = Pricing(self.conversation)
        for call in calls.filter(number__in=[each for each in noted if each in placed][:MOST_NOTED_CALLS]):
            step, rise = placed[call.number]
            kinds = list(dict.fromkeys(findings[call.number]))
            is_selected = call.number == self.wanted_call
            step.noted_calls.append(NotedCall(call, rise, pricing.of_call(call), kinds, is_selected))

    def _receipt_for(self, record: Record, note_id: str) -> UUID | None:
        """A block names no receipt, but they are made within moments of each other."""
        moment = record.created_at
        near = self.conversation.receipts.filter(created_at__range=(moment - NEAR, moment + NEAR))
        found = [each for each in near if any(item["id"].startswith(note_id) for item in each.sent)]
        return min(found, key=lambda each: abs(each.created_at - moment)).pk if found else None

    def _add_sub_agents(self, steps: list[Step]) -> None:
        """Each stands after the step during which its log began."""
        pages = self.outline.pages
        starts = [page.starts_at for page in pages[1:]]
        for child in self.heading.children if steps else ():
            if bisect_right(starts, child.created_at.timestamp()) == self.index:
                before = [step for step in steps if step.record.created_at <= child.created_at]
                cost = Pricing(child).of_calls(child.calls.all())
                calls = cost.priced_calls + cost.unpriced_calls
                (before[-1] if before else steps[0]).sub_agents.append(SubAgent(child, calls, cost.usd))


def _as_id(value: object) -> UUID | None:
    try:
        return UUID(as_text(value))
    except ValueError:
        return None
