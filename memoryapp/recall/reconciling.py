"""Bringing a ledger into line with the history that its client really has, after a rewind or a fork."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import Any
from uuid import UUID

from memoryapp.clients.hooks import Passage
from memoryapp.formats.held_notes import Mention, blocks_in
from memoryapp.formats.memory_block import short_id
from memoryapp.models import Conversation, NoteVersion, Send
from memoryapp.models.deferred import write_soon
from memoryapp.recall.ledger import OPENING, TOOL_RESULT, IndexState, LedgerDraft, Placement, change_ledger

_ANCHORS = {OPENING, TOOL_RESULT}
# No note has it, so the client is told to disregard those words.
_UNKNOWN_VERSION = 0

# A short id, and whether it is the note's line in the index.
Key = tuple[str, bool]


def reconcile(conversation: Conversation, history: Sequence[Passage], *, on_the_way: Set[str]) -> None:
    """`on_the_way` has the ids that the client was told of too lately for its history to show."""
    ledger = LedgerDraft(conversation, replayed=False)
    believed = {_key(each): each for each in ledger.placements_at(_ANCHORS)}
    held, has_index = _held(history)
    ids = {short: each.note_id for (short, _), each in believed.items()}
    ids |= conversation.memory.notes.full_ids({short for short, _ in held} - ids.keys())
    versions = _versions(ids[short] for short, _ in held if short in ids)

    found = {}
    for key, (mention, passage) in held.items():
        # An erased note has left only its short id.
        note_id = ids.get(mention.short_id) or UUID(mention.short_id.ljust(32, "0"))
        if placement := _placement(note_id, mention, passage, versions[note_id], believed.get(key)):
            found[key] = placement
    results = "\n".join(each.text for each in history if each.from_tool)
    for key, placement in believed.items():
        # A client may store a tool's result in a form of its own.
        if placement.anchor == TOOL_RESULT and key not in found and key[0] in results:
            found[key] = placement
    placements = [each for each in found.values() if str(each.note_id) not in on_the_way]
    placements += [each for each in believed.values() if str(each.note_id) in on_the_way]

    index = ledger.index_at(_ANCHORS)
    if not (has_index or any(each.listed for each in placements)):
        index = None
    elif index is None or any(listed for _, listed in believed.keys() - set(map(_key, placements))):
        # With no count of what had no room, every note that is not there is due.
        index = IndexState(anchor=OPENING, more=0, revision=0)
    _set(ledger, placements, index)


def presume(conversation: Conversation, parents: Iterable[Conversation]) -> None:
    """Until its history can be read, a fork has all that its possible parents have, the likeliest first."""
    placements: dict[Key, Placement] = {}
    index = None
    for parent in parents:
        theirs = LedgerDraft(parent, replayed=False)
        placements = {_key(each): each for each in theirs.placements_at(_ANCHORS)} | placements
        index = index or theirs.index_at(_ANCHORS)
    _set(LedgerDraft(conversation, replayed=False), list(placements.values()), index)


def _set(ledger: LedgerDraft, placements: Sequence[Placement], index: IndexState | None) -> None:
    change = ledger.change_to(placements, index=index, message="")
    if change and (change["added"] or change["removed"] or "index" in change):
        write_soon(change_ledger, change=change)


def _key(placement: Placement) -> Key:
    return short_id(placement.note_id), placement.listed


def _held(history: Sequence[Passage]) -> tuple[dict[Key, tuple[Mention, Passage]], bool]:
    """What is left once each block has had its say, and whether any of them brought an index."""
    held: dict[Key, tuple[Mention, Passage]] = {}
    has_index = False
    for passage in history:
        for block in blocks_in(passage.text):
            for key in block.retracted:
                held.pop(key, None)
            for mention in block.mentions:
                key = (mention.short_id, mention.listed)
                # Any file or command can give a tool a block, so it overrules nothing that a hook gave.
                if not (passage.from_tool and key in held and not held[key][1].from_tool):
                    held[key] = (mention, passage)
                has_index |= mention.listed and not passage.from_tool
    return held, has_index


def _versions(note_ids: Iterable[UUID]) -> dict[UUID, list[Any]]:
    """Newest first."""
    found = defaultdict(list)
    rows = NoteVersion.objects.filter(note_id__in=set(note_ids)).order_by("-number")
    for row in rows.values_list("note_id", "number", "title", "text", "send", named=True):
        found[row.note_id].append(row)
    return found


def _placement(
    note_id: UUID, mention: Mention, passage: Passage, versions: Sequence[Any], believed: Placement | None
) -> Placement | None:
    numbers = [each.number for each in versions if mention.shows(title=each.title, text=each.text)]
    if not numbers and passage.from_tool:
        return None
    version = (
        believed.version
        if believed and believed.version in numbers
        else max(numbers, default=_UNKNOWN_VERSION)
    )
    is_current = bool(numbers) and version == versions[0].number
    if passage.in_doubt and is_current and not mention.listed and versions[0].send == Send.RELEVANT:
        return None
    anchor = believed.anchor if believed else TOOL_RESULT if passage.from_tool else OPENING
    return Placement(note_id, version, anchor, mention.listed, mention.whole)
