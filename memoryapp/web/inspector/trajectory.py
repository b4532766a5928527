"""The Trajectory: a page of turns, the outline to jump by, and the place that the address names."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from django.db.models.functions import Left
from django.http import QueryDict

from memoryapp.context.figures import main_compactions
from memoryapp.context.outline import Outline, Turn, outline_of
from memoryapp.context.ranges import unpack
from memoryapp.formats.loose import as_count
from memoryapp.formats.sessions.titles import without_lead_in
from memoryapp.models import Compaction, Conversation, Record
from memoryapp.text import shorten
from memoryapp.web.inspector.heading import Heading
from memoryapp.web.inspector.reading import PageReader
from memoryapp.web.inspector.steps import Step

TURNS_LISTED = 50
TOOLS_NAMED = 8
ORDERS = {"": "In order", "cost": "By cost", "growth": "By growth"}
_WRAPPING = re.compile(r"\A\s*<[\w-]+>|</[\w-]+>\s*\Z")

Kind = Record.Kind
FILTERS = {
    "messages": ("Messages", [Kind.USER, Kind.ASSISTANT, Kind.REASONING]),
    "tools": ("Tools", [Kind.TOOL_CALL, Kind.TOOL_RESULT]),
    "context": ("Context", [Kind.SYSTEM_PROMPT, Kind.INJECTION, Kind.COMPACTION, Kind.UNKNOWN]),
}


class NamedTurn(NamedTuple):
    turn: Turn
    title: str
    at: datetime | None

    @property
    def tools(self) -> list[tuple[str, int]]:
        counts = sorted(self.turn.tools.items(), key=lambda each: -each[1])
        named = [(name.rpartition("__")[2], count) for name, count in counts[:TOOLS_NAMED]]
        others = sum(count for _, count in counts[TOOLS_NAMED:])
        return [*named, ("others", others)] if others else named


def _gist(message: str) -> str:
    """A document's heading, or else the start of the message."""
    text = without_lead_in(_WRAPPING.sub("", message)).strip()
    return shorten(text.partition("\n")[0].lstrip("# ") if text.startswith("# ") else text, 140)


def named_turns(conversation: Conversation, turns: list[Turn]) -> list[NamedTurn]:
    messages = conversation.records.filter(position__in=[turn.message for turn in turns])
    said = {row[0]: row[1:] for row in messages.values_list("position", Left("text", 400), "created_at")}
    named = []
    for turn in turns:
        text, at = said.get(turn.message, ("", None))
        title = _gist(text) or "A message that is no longer kept"
        named.append(NamedTurn(turn, title if turn.number else "Before the first message", at))
    return named


@dataclass
class Section:
    """A turn, or as much of it as is on the page."""

    named: NamedTurn
    is_continued: bool
    steps: list[Step] = field(default_factory=list)

    @property
    def threads(self) -> list[tuple[str, list[Step], bool]]:
        """Runs of steps, each with its sub-agent's id if it has one, and whether it holds what is wanted."""
        runs = [(key, list(steps)) for key, steps in groupby(self.steps, lambda step: step.record.thread)]
        return [(thread, steps, any(step.is_wanted for step in steps)) for thread, steps in runs]


@dataclass
class Trajectory:
    conversation: Conversation
    choices: QueryDict

    filters = {name: label for name, (label, _) in FILTERS.items()}
    orders = ORDERS

    @cached_property
    def outline(self) -> Outline:
        return outline_of(self.conversation)

    @property
    def chosen_filter(self) -> str:
        return self.choices.get("show", "") if self.choices.get("show") in FILTERS else ""

    @property
    def order(self) -> str:
        return self.choices.get("order", "") if self.choices.get("order") in ORDERS else ""

    @cached_property
    def wanted_turn(self) -> Turn | None:
        number = as_count(self.choices.get("turn"))
        return next((turn for turn in self.outline.turns if turn.number == number), None)

    @cached_property
    def wanted_call(self) -> int | None:
        return as_count(self.choices.get("call"))

    @cached_property
    def wanted_position(self) -> int | None:
        """The record that a link leads to, by itself or as a call's."""
        if self.wanted_call:
            return self.outline.position_of_call(self.wanted_call)
        return as_count(self.choices.get("record"))

    @cached_property
    def page_number(self) -> int:
        last, asked = len(self.outline.pages), self.choices.get("page")
        if number := last if asked == "last" else as_count(asked):
            return min(number, last)
        position = self.wanted_turn.start if self.wanted_turn else self.wanted_position
        return (self.outline.page_of(position or 0) or 0) + 1

    @cached_property
    def steps(self) -> list[Step]:
        if not self.outline.pages:
            return []
        index, heading = self.page_number - 1, Heading(self.conversation)
        return PageReader(heading, self.outline, index, self.wanted_position, self.wanted_call).steps()

    @cached_property
    def sections(self) -> list[Section]:
        if not self.steps:
            return []
        page = self.outline.pages[self.page_number - 1]
        positions = set(unpack(page.positions))
        first, *later = self.outline.turns[page.turn : page.turn + len(positions)]
        named = named_turns(self.conversation, [first, *(turn for turn in later if turn.start in positions)])
        by_start = {each.turn.start: Section(each, each.turn.start not in positions) for each in named}
        section = by_start[first.start]
        for step in self.steps:
            section = by_start.get(step.record.position, section)
            kind = Kind.TOOL_CALL if step.stop else step.record.kind
            if not self.chosen_filter or kind in FILTERS[self.chosen_filter][1]:
                section.steps.append(step)
        return list(by_start.values())

    @cached_property
    def current_turn(self) -> Turn | None:
        wanted = (each for each in self.sections if any(step.is_wanted for step in each.steps))
        section = next(wanted, self.sections[0] if self.sections else None)
        return self.wanted_turn or (section.named.turn if section else None)

    @property
    def selected_call(self) -> int | None:
        """The call that the Context tab shows for this place."""
        if self.wanted_call or self.wanted_turn:
            return self.wanted_call or (self.wanted_turn and self.wanted_turn.first_call) or None
        number = None
        for step in self.steps:
            number = step.call_number or number
            if step.is_wanted:
                return number or (self.current_turn and self.current_turn.first_call) or None
        return None

    @property
    def runs_on(self) -> bool:
        """Whether the page's last turn goes on on the next."""
        following = self.outline.pages[self.page_number : self.page_number + 1]
        return any(self.outline.turns[page.turn] is self.sections[-1].named.turn for page in following)

    @cached_property
    def _listed_from(self) -> int:
        if self.order or not self.current_turn:
            return 0
        place = self.current_turn.number - self.outline.turns[0].number
        return max(0, min(place - TURNS_LISTED // 2, len(self.outline.turns) - TURNS_LISTED))

    @cached_property
    def listed(self) -> list[NamedTurn]:
        ranked = {"cost": self.outline.by_cost, "growth": self.outline.by_growth}.get(self.order)
        turns = ranked() if ranked else self.outline.turns
        return named_turns(self.conversation, turns[self._listed_from : self._listed_from + TURNS_LISTED])

    @property
    def earlier_turn(self) -> Turn | None:
        return self.outline.turns[self._listed_from - 1] if self._listed_from else None

    @property
    def later_turn(self) -> Turn | None:
        return (
            None if self.order else next(iter(self.outline.turns[self._listed_from + TURNS_LISTED :]), None)
        )

    @cached_property
    def costliest(self) -> Turn | None:
        return max(
            (turn for turn in self.outline.turns if turn.usd), key=lambda turn: turn.usd or 0, default=None
        )

    @cached_property
    def grew_most(self) -> Turn | None:
        return max(
            (turn for turn in self.outline.turns if turn.growth), key=lambda turn: turn.growth, default=None
        )

    @cached_property
    def compactions(self) -> list[Compaction]:
        return list(main_compactions(self.conversation).defer("summary"))
