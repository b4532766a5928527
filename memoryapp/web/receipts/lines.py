"""A receipt holds ids. These are its lines, with each note as it read in the version that was sent."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from uuid import UUID

from django.db.models import F

from memoryapp.context.logs.copies import notes_in_copy
from memoryapp.formats.loose import Json
from memoryapp.formats.memory_block import short_id
from memoryapp.memory.changes import in_chunks
from memoryapp.models import Note, NoteVersion, Receipt, Record, Send, Why
from memoryapp.models.receipts import Ground
from memoryapp.text import counted, suggest_title

_NAMED_BRIEFLY = 2
_SAME_TURN = timedelta(minutes=1)
_SHORT_REASONS: dict[str, str] = {Why.ALWAYS: "Every message", Why.RELEVANT: "When relevant"}


@dataclass
class Line:
    title: str
    reason: str
    # None once the note has been erased, and for a line that counts several notes.
    note: Note | None = None
    version: int | None = None
    tokens: int | None = None
    text: str = ""
    is_new: bool = True
    # This request's message called for it.
    was_drawn: bool = False


@dataclass
class ReceiptLines:
    receipt: Receipt

    @property
    def verb(self) -> str:
        """MCP and the API hand notes to a client, and cannot know what it then sends."""
        if not self.receipt.arrived:
            return "not delivered"
        return "returned" if self.receipt.channel in (Receipt.Channel.MCP, Receipt.Channel.API) else "sent"

    @cached_property
    def sent(self) -> list[Line]:
        return [self._line(item) for item in self.receipt.sent]

    @cached_property
    def listed(self) -> list[Line]:
        return [self._line({"why": "", **item}) for item in self.receipt.listed]

    @property
    def index_tokens(self) -> int:
        return self.receipt.tokens - sum(line.tokens or 0 for line in self.sent)

    @property
    def tokens_past_the_eighth(self) -> int:
        return sum(line.tokens or 0 for line in self.sent[8:])

    @property
    def tag_tokens(self) -> int:
        return self.receipt.sent_tokens - self.receipt.tokens

    @cached_property
    def retracted(self) -> list[Line]:
        return [self._line(item) for item in self.receipt.retracted]

    @cached_property
    def left_out(self) -> list[Line]:
        return self._left_out(self.receipt.left_out)

    @property
    def left_out_briefly(self) -> list[Line]:
        return self._left_out(self.receipt.left_out[:_NAMED_BRIEFLY])

    def _left_out(self, named: list[Json]) -> list[Line]:
        """The nearest misses by name, then the rest as a count for each reason."""
        named_counts = Counter(item["why"] for item in named)
        rest = Counter(self.receipt.left_out_counts) - named_counts
        return [self._line(item) for item in named] + [
            Line(counted(count, "other note" if named_counts[why] else "note"), _reason(why))
            for why, count in rest.most_common()
        ]

    @property
    def left_out_total(self) -> int:
        return max(sum(self.receipt.left_out_counts.values()), len(self.receipt.left_out))

    @cached_property
    def _notes(self) -> dict[UUID, Note]:
        items = self.receipt.sent + self.receipt.left_out + self.receipt.retracted + self.receipt.listed
        kept = Note.objects.filter(memory_id=self.receipt.memory_id, erased_at=None)
        return kept.in_bulk([UUID(item["id"]) for item in items])

    @cached_property
    def _earlier_versions(self) -> dict[tuple[UUID, int], NoteVersion]:
        items = self.receipt.sent + self.receipt.retracted + self.receipt.listed
        wanted = {(UUID(item["id"]), item.get("version")) for item in items}
        changed = [pk for pk, number in wanted if pk in self._notes and self._notes[pk].version != number]
        versions = NoteVersion.objects.filter(number__lt=F("note__version"))
        found = (version for ids in in_chunks(changed) for version in versions.filter(note__in=ids))
        return {(version.note_id, version.number): version for version in found}

    @cached_property
    def _copied_notes(self) -> dict[str, str]:
        return notes_in_copy(self.receipt.conversation)

    def _line(self, item: Json) -> Line:
        line = Line("An erased or unknown note", _reason(item["why"]))
        if item.get("file"):
            line.reason = f"In {item['file']}"
        elif item.get("ground") in Ground.values:
            line.reason = Ground(item["ground"]).label
        line.version, line.tokens, line.is_new = (
            item.get("version"),
            item.get("tokens"),
            item.get("new", True),
        )
        if note := self._notes.get(UUID(item["id"])):
            then = self._earlier_versions.get((note.pk, line.version or note.version), note)
            line.note, line.title, line.text = note, then.title, then.text
            line.was_drawn = line.is_new and item["why"] == Why.RELEVANT and note.send != Send.ALWAYS
        elif text := self._copied_notes.get(short_id(UUID(item["id"]))):
            line.title, line.text = suggest_title(text), text
        return line


def message_behind(receipt: Receipt) -> str:
    """The user's message that is nearest in time. A hook's prompt may be stored just after its receipt."""
    if receipt.conversation_id is None:
        return ""
    at, said = receipt.created_at, Record.objects.filter(conversation=receipt.conversation_id, thread="")
    said = said.filter(kind=Record.Kind.USER, created_at__range=(at - _SAME_TURN, at + _SAME_TURN))
    nearest = min(said, key=lambda record: abs(record.created_at - at), default=None)
    return nearest.text if nearest else ""


def _reason(why: str) -> str:
    return _SHORT_REASONS.get(why) or dict(Why.choices).get(why, why)
