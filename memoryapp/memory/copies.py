"""Which recorded text is a copy of the notes that are being erased, and which only looks like one.

A copy is what stands under a note's id in our blocks, what our own tools were given or answered, and a
text too long to be there by chance. What belongs to a note or a proposal that stays is never one.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import JSONField, Model, Q, QuerySet, TextField
from django.db.models.functions import Cast

from memoryapp.formats.memory_block import short_id
from memoryapp.formats.note_fields import WORDING, Shape, wording_in
from memoryapp.formats.note_traces import ERASED, OUR_TOOL, Span, blot, entries_in
from memoryapp.memory.changes import in_chunks
from memoryapp.memory.operations import Progress, unreported
from memoryapp.memory.scrubbing import Scrubber, map_strings
from memoryapp.models import (
    Category,
    Conversation,
    ImportRow,
    Ledger,
    Memory,
    Note,
    NoteFile,
    NoteVersion,
    Operation,
    Part,
    Proposal,
    Receipt,
    Record,
    RemovedFile,
    StoredReply,
    ToolRun,
)
from memoryapp.models.ownership import rows_by_table

# These are erased whole or not at all, or hold only ids and names that must keep working.
NOT_SEARCHED = (
    *(Category, ImportRow, Note, NoteVersion, Proposal),
    *(Ledger, NoteFile, Operation, Receipt, RemovedFile),
)
# The short columns that hold wording. The others are names and identifiers.
CAPTIONS = ("label", "summary", *(name for name, each in WORDING.items() if each.shape is Shape.LINE))
CHAT_MESSAGES = (Record.Kind.USER, Record.Kind.ASSISTANT)
ROWS_AT_A_TIME = 300


class Found(NamedTuple):
    copies: list[Span]
    lookalikes: list[Span]


def proposals_about(memory: Memory, note_ids: Sequence[UUID]) -> QuerySet[Proposal]:
    """Those that made or concern the notes, and settled requests for the same text in the same scope."""
    linked = memory.proposals.filter(Q(note__in=note_ids) | Q(note=None, change__note__in=note_ids))
    places = set(memory.notes.filter(pk__in=note_ids).exclude(text_key="").values_list("project", "text_key"))
    settled = memory.proposals.filter(note=None, project_path="", text_key__in={key for _, key in places})
    rows = settled.exclude(status=Proposal.Status.PENDING).values_list("pk", "project", "text_key")
    return linked | memory.proposals.filter(pk__in=[pk for pk, *place in rows if tuple(place) in places])


class Copies:
    def __init__(self, memory: Memory, *, notes: Sequence[UUID], proposals: Sequence[UUID]) -> None:
        self.memory, self.notes, self.proposals = memory, set(notes), set(proposals)
        self._short_ids = set(map(short_id, notes))
        self._conversations: set[UUID | None] = set()
        wording: list[Any] = []
        for ids in in_chunks(notes):
            wording += NoteVersion.objects.filter(note__memory=memory, note__in=ids).values(*WORDING)
            self._conversations.update(
                memory.changes.filter(note__in=ids).values_list("conversation", flat=True)
            )
        for ids in in_chunks(proposals):
            rows = memory.proposals.filter(pk__in=ids)
            wording += rows.values(*WORDING, "quote")
            self._conversations.update(rows.values_list("conversation", flat=True))
        self._conversations.discard(None)
        self.texts = {row["text"] for row in wording if row["text"]}
        captions = {item for row in wording for name, item in wording_in(row) if name != "text"}
        captions |= {row["quote"] for row in wording if row.get("quote")}
        self.scrubber = Scrubber(self.texts, captions=captions, clues=self._short_ids)
        self._others_ids = set(map(short_id, memory.notes.values_list("pk", flat=True))) - self._short_ids
        self._others = self._others_wording()

    def holders(self, progress: Progress = unreported) -> Iterator[Model]:
        """Rows that may hold a match. Tables come from the schema, so that a new one is not missed."""
        tables = {
            model: list(rows.order_by().values_list("pk", flat=True))
            for model, rows in rows_by_table(self.memory).items()
            if self.texts and model not in NOT_SEARCHED and text_columns(model)
        }
        read, total = 0, sum(map(len, tables.values()))
        for model, ids in tables.items():
            rows = model._base_manager.order_by()
            if model is Record:
                rows = rows.filter(~Q(kind__in=CHAT_MESSAGES) | Q(data__has_key="thinking"))
            as_text = [Cast(column, TextField()) for column in text_columns(model)]
            for start in range(0, len(ids), ROWS_AT_A_TIME):
                chunk = ids[start : start + ROWS_AT_A_TIME]
                values = rows.filter(pk__in=chunk).values_list("pk", *as_text)
                may_hold = self.scrubber.may_hold
                yield from rows.filter(
                    pk__in=[pk for pk, *texts in values if any(map(may_hold, filter(None, texts)))]
                )
                read += len(chunk)
                progress("Looking for copies", read / total)

    def scrubbed(self, row: Model, *, lookalikes_in: Collection[UUID] = ()) -> dict[str, Any]:
        """New values for the columns that hold a copy, or a lookalike in one of those conversations."""

        def without(text: str) -> str:
            found = self.find(text, row)
            return blot(
                text, found.copies + (found.lookalikes if conversation_of(row) in lookalikes_in else [])
            )

        values = {column: getattr(row, column) for column in searched_columns(row)}
        return {column: new for column, old in values.items() if (new := map_strings(without, old)) != old}

    def find(self, text: str, row: Model) -> Found:
        found = Found([], [])
        if not self.scrubber.may_hold(text):
            return found
        claimed = []
        for entry in entries_in(text):
            if entry["id"] in self._short_ids and entry["wording"] not in ("", ERASED):
                found.copies.append(entry.span("wording"))
            if entry["id"] in self._short_ids or entry["id"] in self._others_ids:
                claimed.append(entry.span())
        matches = [match for match in self.scrubber.find(text) if not _within(match.span, claimed)]
        if not matches:
            return found
        others = {match.span for match in self._others.find(text) if match.is_whole}
        ours = [match.span for match in matches if match.is_text]
        # Wording of others that is not merely the same as ours, or a part of it.
        foreign = {
            span for span in others - {match.span for match in matches} if not _within(span, ours + claimed)
        }
        is_linked = self._is_linked(row, text) and not foreign
        # A call is about one note, while an answer may list several.
        is_our_own = _is_our_own(row) and not (foreign and getattr(row, "kind", "") == Record.Kind.TOOL_CALL)
        for match in matches:
            if _within(match.span, foreign):
                continue
            if match.is_distinctive and (match.is_text or is_linked):
                is_copy = match.is_whole
            else:
                is_copy = match.stands_alone and (is_our_own or (is_linked and match.is_text))
            if is_copy and (is_linked or match.span not in others):
                found.copies.extend(match.spans)
            # A title may be anywhere, and is worth a look only if it is long.
            elif match.is_text or match.is_distinctive:
                found.lookalikes.extend(match.spans)
        return Found(found.copies, [span for span in found.lookalikes if not _within(span, found.copies)])

    def _is_linked(self, row: Model, text: str) -> bool:
        if isinstance(row, StoredReply):
            ids = re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", text)
            return any(UUID(each) in self.notes or UUID(each) in self.proposals for each in ids)
        if isinstance(row, ToolRun):
            return row.note_id in self.notes or row.proposal_id in self.proposals
        return conversation_of(row) in self._conversations

    def _others_wording(self) -> Scrubber:
        """Of the notes and proposals that stay, as far as it could be taken for ours."""
        versions = NoteVersion.objects.filter(note__memory=self.memory, note__erased_at=None)
        rows = [
            *versions.order_by().values_list("note", "text", "title"),
            *self.memory.proposals.values_list("pk", "text", "title"),
        ]
        alike = [
            (text, title)
            for pk, text, title in rows
            if pk not in self.notes
            and pk not in self.proposals
            and self.scrubber.may_hold(f"{text}\n{title}")
        ]
        return Scrubber({text for text, _ in alike}, captions={title for _, title in alike})


def text_columns(model: type[Model]) -> list[str]:
    return [
        field.name
        for field in model._meta.concrete_fields
        if isinstance(field, TextField | JSONField) or field.name in CAPTIONS
    ]


def searched_columns(row: Model) -> list[str]:
    """A message's words stay, but not the reasoning that is kept beside them for the provider."""
    return ["data"] if isinstance(row, Record) and row.kind in CHAT_MESSAGES else text_columns(type(row))


def conversation_of(row: Model) -> UUID | None:
    return row.pk if isinstance(row, Conversation) else getattr(row, "conversation_id", None)


def _is_our_own(row: Model) -> bool:
    """A call of one of our tools, or what we answered."""
    if not isinstance(row, Record | Part):
        return isinstance(row, StoredReply | ToolRun)
    name = row.name if isinstance(row, Part) else row.data.get("name")
    return bool(OUR_TOOL.search(str(name))) if name else row.kind == Record.Kind.TOOL_CALL


def _within(span: Span, others: Collection[Span]) -> bool:
    return any(start <= span[0] and span[1] <= end for start, end in others)
