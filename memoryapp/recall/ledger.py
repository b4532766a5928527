"""Recall for a history that we send ourselves: the built-in chat, and the gateway's Add memory.

Each addition stays at the message where it was made, so that a provider's prompt cache survives.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from memoryapp.formats import memory_block
from memoryapp.models import Agent, Conversation, Memory, Project, Receipt, Send
from memoryapp.models.transactions import write_transaction
from memoryapp.recall.candidates import find_candidates
from memoryapp.recall.entries import Entry
from memoryapp.recall.injections import (
    Injection,
    injections_of,
    message_before,
    open_ledger,
    save_ledger,
    split_withdrawn,
)
from memoryapp.recall.receipts import Account, draw_up, file_receipt
from memoryapp.recall.selection import select

_OPENING = ""


@dataclass
class Placed(Account):
    # The block that follows the system prompt, or "".
    opening: str = ""
    # The block that goes with each anchor that has one.
    blocks: dict[str, str] = field(default_factory=dict)


def place_memory(
    *,
    conversation: Conversation,
    message: str,
    anchors: Sequence[str],
    searched: Sequence[UUID] = (),
    window: int | None = None,
    agent: Agent | None = None,
    channel: str = Receipt.Channel.CHAT,
    thread: str = "",
    dry_run: bool = False,
) -> Placed:
    """All the memory for the next request. Call it before every request, those after a tool call too.

    `message` is the user's latest. `anchors` are stable, non-empty names for the messages in the request
    that can carry a block, oldest first; additions go to the last. A note whose anchor has left the
    history is forgotten, and can be recalled again. `searched` are the notes that stand in the
    request's tool results.
    """
    ledger = open_ledger(conversation, replayed=True, thread=thread)
    present = {_OPENING, *anchors}
    injections = [injection for injection in injections_of(ledger) if injection.anchor in present]
    candidates = find_candidates(
        memory=conversation.memory,
        message=message,
        project=conversation.project,
        earlier=message_before(ledger, message),
        in_context=[*(injection.note_id for injection in injections), *searched],
    )
    notes = candidates.still_sendable
    standing, withdrawn = split_withdrawn(injections, notes)
    in_blocks = [notes[injection.note_id] for injection in standing]
    only_searched = set(searched) - {note.id for note in in_blocks}
    in_results = [note for note, _ in candidates.in_context.values() if note.id in only_searched]
    selection = select(candidates, in_context=in_blocks, searched=in_results, window=window)

    evicted = {note.id for note in selection.evicted}
    layout = [(notes[note_id], anchor) for note_id, _, anchor in standing if note_id not in evicted]
    kept = [note for note, _ in layout]
    for note in selection.added:
        opens = not anchors or (ledger.injections is None and note.send == Send.ALWAYS)
        layout.append((note, _OPENING if opens else anchors[-1]))

    by_anchor: dict[str, list[Entry]] = defaultdict(list)
    for note, anchor in layout:
        by_anchor[anchor].append(note)
    blocks = {anchor: memory_block.render(group) for anchor, group in by_anchor.items()}
    account = draw_up(
        candidates, selection, kept=kept, withdrawn=withdrawn, replayed=True, searched=in_results
    )
    placed = Placed(**vars(account), opening=blocks.pop(_OPENING, ""), blocks=blocks)
    if not dry_run:
        with write_transaction():
            held = [Injection(note.id, note.version, anchor) for note, anchor in layout]
            save_ledger(ledger, held, message=message if candidates.memory_is_on else "")
            placed.receipt = file_receipt(
                placed,
                memory=conversation.memory,
                channel=channel,
                agent=agent,
                project=conversation.project,
                conversation=conversation,
            )
    return placed


def start_afresh(conversation: Conversation) -> None:
    """After a compaction: the next request opens with a new block, and recalls anew."""
    with write_transaction():
        conversation.ledgers.filter(replayed=True).delete()


def crowded_out_of(*, memory: Memory, project: Project | None, window: int) -> list[Entry]:
    """The Every-message notes that a model with this window is not given."""
    candidates = find_candidates(memory=memory, message="", project=project)
    return [left_out.note for left_out in select(candidates, window=window).crowded_out]
