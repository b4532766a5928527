"""Usage over a period, from the totals that `counting` keeps."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db.models import F, Q, QuerySet, Sum

from memoryapp.clients.table import coding_agent_names
from memoryapp.context.costs import known_cost
from memoryapp.errors import Code, Refusal
from memoryapp.formats.repositories import checkout_of, main_checkout, remote_of
from memoryapp.models import Conversation, DailyUsage, Memory

GROUPINGS = {
    "day": ["day"],
    "project": ["conversation__project", "folder"],
    "branch": ["branch"],
    "conversation": ["conversation", "conversation__title"],
    "model": ["model"],
    "agent": ["conversation__agent", "conversation__client"],
}
FIGURES = [
    "calls",
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "usd",
    "unpriced_calls",
    "unreported_calls",
]
EXTRAS = ["memory_tokens", "cache_breaks", "cache_break_tokens", "cache_break_usd", "outdated_calls"]
# What is loaded changes with the user's set-up, so only the latest conversations tell.
LATEST_CONVERSATIONS = 50

Row = dict[str, Any]


class Unused(NamedTuple):
    slice: str
    name: str
    # In each call of the latest conversation that loaded it.
    tokens: int
    conversations: int


@dataclass
class Usage:
    """`since` and `until` are the user's days, and both count."""

    memory: Memory
    since: date | None = None
    until: date | None = None
    # The key of the one row that counts, by grouping.
    only: dict[str, str] = field(default_factory=dict)
    # The ids of the only conversations that count.
    among: list[UUID] | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise Refusal(Code.INVALID, "The period ends before it starts.", field="until")

    @property
    def _period(self) -> QuerySet[DailyUsage]:
        days = self.memory.daily_usage.filter(day__range=(self.since or date.min, self.until or date.max))
        return days if self.among is None else days.filter(conversation__in=self.among)

    @cached_property
    def _days(self) -> QuerySet[DailyUsage]:
        days = self._period
        for grouping, key in self.only.items():
            columns, wanted = GROUPINGS[grouping], Q(pk__in=[])
            for values in self._period.values_list(*columns).distinct():
                if self._key_and_name(grouping, *values)[0] == key:
                    # A project's own rows are all of it, in however many folders.
                    known = columns[:1] if values[0] else columns
                    wanted |= Q(**dict(zip(known, values, strict=False)))
            days = days.filter(wanted)
        return days

    @cached_property
    def extras(self) -> Row:
        sums = self._days.aggregate(*(Sum(name) for name in EXTRAS))
        return {name: sums[f"{name}__sum"] or 0 for name in EXTRAS}

    def count_conversations(self) -> int:
        return self._days.values("conversation").distinct().count()

    def by(self, grouping: str, most: int | None = None) -> list[Row]:
        """Days in order, and anything else with the costliest first. `most` is for conversations."""
        columns = GROUPINGS[grouping]
        rows = self._days.values_list(*columns).annotate(**{f"all_{name}": Sum(name) for name in FIGURES})
        groups: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        costliest = [F(f"all_{name}").desc() for name in ("usd", "input_tokens")]
        for row in rows.order_by(*costliest)[:most] if most else rows:
            figures = dict(zip(FIGURES, row[len(columns) :], strict=True))
            groups[self._key_and_name(grouping, *row[: len(columns)])].update(figures)
        found = [{"key": key, "name": name, **_figures(sums)} for (key, name), sums in groups.items()]
        if grouping == "day":
            return sorted(found, key=lambda row: row["key"])
        return sorted(found, key=lambda row: (-(row["usd"] or 0), -row["input_tokens"], row["name"]))

    def costliest_of(self, projects: list[str]) -> list[UUID]:
        """One conversation for each of these projects' keys."""
        sums = self._days.values_list("conversation", *GROUPINGS["project"]).annotate(cost=Sum("usd"))
        found: dict[str, UUID] = {}
        for pk, project, folder, _ in sums.order_by("-cost"):
            found.setdefault(self._key_and_name("project", project, folder)[0], pk)
        return [found[key] for key in projects if key in found]

    def _key_and_name(self, grouping: str, value: Any, stand_in: str = "") -> tuple[str, str]:
        if grouping == "project":
            stand_in = self._repositories.get(stand_in, stand_in)
            return str(value or stand_in), self._projects.get(value) or stand_in or "No project"
        if grouping == "agent":
            # An added log names its client, and no connection.
            name = self._agents.get(value) or coding_agent_names().get(stand_in, stand_in) or "Unknown agent"
            return name, name
        if grouping == "conversation":
            return str(value), stand_in or "Untitled conversation"
        return str(value), str(value) or f"Unknown {grouping}"

    @cached_property
    def _repositories(self) -> dict[str, str]:
        """Outside projects, one checkout stands for its subfolders, worktrees and other clones."""
        folders = self._period.filter(conversation__project=None).values_list("folder", flat=True).distinct()
        checkouts: dict[str, str] = {}
        found = {}
        for folder in [] if settings.TEAM_MODE else sorted(folders):
            if Path(folder).is_absolute() and (checkout := checkout_of(Path(folder))):
                root = main_checkout(checkout).as_posix()
                found[folder] = checkouts.setdefault(remote_of(checkout) or root, root)
        return found

    @cached_property
    def _projects(self) -> dict[Any, str]:
        return dict(self.memory.projects.values_list("pk", "name"))

    @cached_property
    def _agents(self) -> dict[Any, str]:
        return dict(self.memory.agents.values_list("pk", "name"))

    @property
    def conversations(self) -> QuerySet[Conversation]:
        """Those that were active in the period."""
        start, end = self.memory.span(self.since, self.until)
        active = self.memory.conversations.filter(active_at__gte=start, created_at__lte=end)
        return active.filter(pk__in=self._days.values("conversation")) if self.only else active

    def unused(self) -> list[Unused]:
        latest = self.conversations.order_by("-active_at").values_list("tally__loaded", flat=True)
        sizes: dict[tuple[str, str], list[int]] = defaultdict(list)
        used = set()
        for loaded in latest[:LATEST_CONVERSATIONS]:
            for kind, name, tokens, is_used in loaded or []:
                sizes[kind, name].append(tokens)
                if is_used:
                    used.add((kind, name))
        found = [Unused(*key, tokens[0], len(tokens)) for key, tokens in sizes.items() if key not in used]
        return sorted(found, key=lambda each: (-each.tokens * each.conversations, each.name))


def total_of(rows: list[Row]) -> Row:
    return _figures({name: sum(row[name] or 0 for row in rows) for name in FIGURES})


def usage_report(usage: Usage, grouping: str) -> dict[str, Any]:
    rows = usage.by(grouping)
    return {"by": grouping, "items": rows, "count": len(rows), "total": total_of(rows)}


def _figures(sums: dict[str, Any]) -> Row:
    figures = {name: int(sums[name]) for name in FIGURES}
    priced = figures["calls"] - figures["unpriced_calls"]
    return figures | {"usd": known_cost(sums["usd"], priced, figures["unpriced_calls"])}


def lacking_a_price(row: Row) -> int:
    """Calls that failed before any usage was reported have nothing to price."""
    return int(row["unpriced_calls"] - row["unreported_calls"])
