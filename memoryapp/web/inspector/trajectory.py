"""A conversation's records, a page at a time, each with what its form shows."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Min, QuerySet
from django.db.models.functions import Left, Length
from django.http import QueryDict

from memoryapp.formats.loose import Json, as_count, as_dict, as_text
from memoryapp.models import Compaction, Conversation, Record
from memoryapp.text import counted, shorten
from memoryapp.web.inspector.heading import Heading
from memoryapp.web.receipts.stops import ShownStop, stops_in

RECORDS_PER_PAGE = 60
SHOWN_LENGTH = 50_000
CATALOG_ENTRIES = 200

Kind, Form = Record.Kind, Record.Form
FILTERS = {
    "messages": ("Messages", [Kind.USER, Kind.ASSISTANT, Kind.REASONING]),
    "tools": ("Tools", [Kind.TOOL_CALL, Kind.TOOL_RESULT]),
    "context": ("Context", [Kind.SYSTEM_PROMPT, Kind.INJECTION, Kind.COMPACTION, Kind.UNKNOWN]),
}
_ICONS: dict[str, str] = {
    Kind.USER: "user",
    Kind.ASSISTANT: "chat",
    Kind.REASONING: "sparkle",
    Kind.TOOL_CALL: "tool",
    Kind.TOOL_RESULT: "terminal",
    Kind.SYSTEM_PROMPT: "settings",
    Kind.INJECTION: "arrow-right",
    Kind.COMPACTION: "compact",
    Kind.UNKNOWN: "help",
}
_LISTED_ENTRY = re.compile(r"^(?:- (\S+?): (.*)|(?:- )?([\w:.-]+))$", re.MULTILINE)
_NAMED_FILE = re.compile(r"^(?:Contents of (\S.*?)(?: \(.*\))?:|# (AGENTS\.md) instructions for (.+))$", re.M)
_TAGS_AND_COLOURS = re.compile(r"</?[\w -]+>|\x1b\[[0-9;]*m")


@dataclass
class Step:
    record: Record
    text: str
    length: int
    is_update: bool
    compaction: Compaction | None
    # The chat that a relay or a recall came from, if it is still there.
    source: Conversation | None
    stop: ShownStop | None = None

    @property
    def label(self) -> str:
        if self.record.kind == Kind.SYSTEM_PROMPT and self.is_update:
            return "System prompt update"
        if self.record.data.get("from_agent"):
            return "Agent message"
        return "Session recall" if self.record.form == Form.RECALL else self.record.get_kind_display()

    @property
    def icon(self) -> str:
        return _ICONS.get(self.record.kind, "help")

    @property
    def is_message(self) -> bool:
        return self.record.kind in (Kind.USER, Kind.ASSISTANT) or bool(self.record.data.get("from_agent"))

    @property
    def producer(self) -> str:
        return self.record.producer or as_text(self.record.data.get("name"))

    @property
    def summary(self) -> str:
        if self.record.summary:
            return self.record.summary
        if self.entries:
            return counted(len(self.entries), "entry", "entries")
        if self.files:
            return shorten(", ".join(file["path"] for file in self.files), 160)
        return shorten(_TAGS_AND_COLOURS.sub(" ", self.text[:600]), 160)

    @cached_property
    def files(self) -> list[Json]:
        if self.record.form != Form.INSTRUCTIONS:
            return []
        if "files" in self.record.data:
            return _rows(self.record.data["files"], "path")
        found = _NAMED_FILE.findall(self.text)
        return [{"path": path or f"{folder}/{name}", "change": "loaded"} for path, name, folder in found]

    @cached_property
    def entries(self) -> list[Json]:
        if self.record.form != Form.CATALOG:
            return []
        if "entries" in self.record.data:
            return _rows(self.record.data["entries"], "name")
        found = _LISTED_ENTRY.findall(self.text)
        return [{"name": name or bare_name, "description": about} for name, about, bare_name in found]

    @property
    def entries_shown(self) -> list[Json]:
        return self.entries[:CATALOG_ENTRIES]

    @property
    def entries_left(self) -> int:
        return max(0, len(self.entries) - CATALOG_ENTRIES)


def _rows(value: Any, key: str) -> list[Json]:
    """Nothing if any row is unreadable: the record then shows whole, as plain text."""
    is_readable = isinstance(value, list) and all(as_text(as_dict(row).get(key)) for row in value)
    return list(value) if is_readable else []


@dataclass
class Trajectory:
    conversation: Conversation
    choices: QueryDict

    @property
    def filters(self) -> dict[str, str]:
        return {name: label for name, (label, _) in FILTERS.items()}

    @property
    def chosen_filter(self) -> str:
        return self.choices.get("show", "") if self.choices.get("show") in FILTERS else ""

    @property
    def wanted_position(self) -> int | None:
        """The record that a search result leads to."""
        return as_count(self.choices.get("record"))

    @cached_property
    def page(self) -> Page[int]:
        records = self.conversation.records.all()
        if self.chosen_filter:
            records = records.filter(kind__in=FILTERS[self.chosen_filter][1])
        # A log fills in the steps between what hooks reported, so position is not always time.
        if self.conversation.source != Conversation.Source.CHAT:
            records = records.order_by("created_at", "position")
        ids = self._with_stops_in_place(records) if self._stops else records.values_list("pk", flat=True)
        paginator = Paginator(ids, RECORDS_PER_PAGE)
        wanted: str | int | None = self.choices.get("page")
        if self.wanted_position and not wanted:
            found = records.filter(position=self.wanted_position).values_list("pk", flat=True).first()
            if found:
                wanted = list(ids).index(found) // RECORDS_PER_PAGE + 1
        return paginator.get_page(paginator.num_pages if wanted == "last" else wanted)

    @cached_property
    def steps(self) -> list[Step]:
        rows = Record.objects.select_related("call", "replaced_by").defer("text", "call__part_ranges")
        records = rows.annotate(start=Left("text", SHOWN_LENGTH), length=Length("text")).in_bulk(
            list(self.page)
        )
        prompts = self.conversation.records.filter(kind=Kind.SYSTEM_PROMPT).order_by().values("thread")
        first_prompts = set(prompts.annotate(first=Min("position")).values_list("first", flat=True))
        compactions = {str(each.pk): each for each in self.conversation.compactions.defer("summary")}
        return [
            Step(
                record,
                record.start,
                record.length,
                is_update=record.position not in first_prompts,
                compaction=compactions.get(as_text(record.data.get("compaction_id"))),
                source=self._source(record),
                stop=self._stops.get(record.pk),
            )
            for record in filter(None, map(records.get, self.page))
        ]

    @cached_property
    def _stops(self) -> dict[int, ShownStop]:
        """By record. A sub-agent's hooks report to its parent's conversation, while its log is its own."""
        if self.conversation.source == Conversation.Source.CHAT:
            return {}
        parent = Heading(self.conversation).parent
        stops = stops_in(self.conversation) + (stops_in(parent) if parent else [])
        return {stop.record.pk: stop for stop in stops if stop.record}

    def _with_stops_in_place(self, records: QuerySet[Record]) -> list[int]:
        """Each stop right after its call, where that is listed. The client's clock need not be ours."""
        by_call = {stop.call_id: pk for pk, stop in self._stops.items() if stop.call_id}
        calls = records.filter(kind=Kind.TOOL_CALL).values_list("data__id", "pk")
        call_of = {by_call[str(call_id)]: pk for call_id, pk in calls if str(call_id) in by_call}
        after = {call: stop for stop, call in call_of.items()}
        others = (pk for pk in records.values_list("pk", flat=True) if pk not in call_of)
        return [each for pk in others for each in (pk, after.get(pk)) if each]

    def _source(self, record: Record) -> Conversation | None:
        source_id = as_text(record.data.get("conversation_id"))
        if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", source_id):
            return None
        return self.conversation.memory.conversations.filter(pk=source_id).first()
