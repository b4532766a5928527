"""Recall into a history that we send ourselves, as the chat and the gateway's Add memory do.

Each addition stays at the message where it was made, so that a provider's prompt cache survives.
"""

from collections.abc import Mapping, Sequence
from uuid import UUID

from memoryapp.formats import memory_block
from memoryapp.models import Send, Why
from memoryapp.priority import urgent
from memoryapp.recall.ledger import OPENING, LedgerDraft
from memoryapp.recall.pipeline import Draft, Recalled, Recipient


@urgent()
def replay(
    recipient: Recipient, message: str, *, anchors: Sequence[str], in_results: Mapping[UUID, Why] = {}
) -> Recalled:
    """Every block of the next request. Nothing is written yet.

    `anchors` are stable, non-empty names for the messages that can carry a block, oldest first. Additions
    go to the last, and a note whose anchor has left the history can be recalled again. `in_results` are the
    notes that stand in the request's tool results.
    """
    ledger = LedgerDraft(recipient.conversation, replayed=True, thread=recipient.thread)
    draft = Draft(recipient, message, ledger, anchors=anchors, in_results=in_results)
    draft.select(keeps_index=recipient.can_open_notes)
    latest = anchors[-1] if anchors else OPENING
    opening = OPENING if ledger.is_new else latest
    layout = draft.kept + [
        (note, opening if note.send == Send.ALWAYS else latest) for note in draft.selection.added
    ]
    draft.extend_index(opening)
    used = [*(anchor for _, anchor in layout), *(each.anchor for each in draft.listing.placements)]
    blocks = {
        anchor: memory_block.render(
            [note for note, at in layout if at == anchor], index=draft.listing.at(anchor)
        )
        for anchor in dict.fromkeys(used)
    }
    return draft.finish(blocks, layout)
