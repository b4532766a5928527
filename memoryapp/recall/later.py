"""An old fact never goes alone: a later note that is much like it goes too, and the model sees both dates."""

import numpy as np

from memoryapp.recall.columns import Flags, Floats, largest
from memoryapp.recall.corpus import Corpus, Scope
from memoryapp.recall.matching import likeness_to

# How alike the later note must be, counting some of how well it answers the message itself.
ALIKE, ANSWERING_SHARE = 0.66, 0.5
# A stale answer does most harm where the message asks for just that fact, so there less will do, and more go.
ASKED_FOR, ALIKE_WHEN_ASKED_FOR, MOST_WHEN_ASKED_FOR = 0.62, 0.22, 2


def with_later_notes(
    corpus: Corpus, scope: Scope, best: list[int], confidence: Floats, *, limit: int
) -> tuple[list[int], set[int]]:
    """The best slots within the limit, each behind the note that may update it; and which those are."""
    ordered, later = [], set()
    for slot in best:
        updates = _later_notes(corpus, slot, among=scope.sendable, confidence=confidence)
        later.update(updates)
        ordered += [*(update for update in updates if scope.rankable[update]), slot]
    # The Every-message notes are the same for each message, so theirs are found once.
    embedded = len(corpus.vectors) if corpus.vectors is not None else 0
    if embedded not in scope.later_than_always:
        found = (_later_notes(corpus, corpus.slots[note.id], among=scope.rankable) for note in scope.always)
        scope.later_than_always[embedded] = [slot for slots in found for slot in slots]
    updates = scope.later_than_always[embedded]
    return list(dict.fromkeys(ordered + updates))[:limit], later | set(updates)


def _later_notes(corpus: Corpus, slot: int, *, among: Flags, confidence: Floats | None = None) -> list[int]:
    """The slots of the notes that most likely update this one. An undated note has none."""
    if not (day := corpus.days[slot]) or not (later := among & (corpus.days > day)).any():
        return []
    likeness = likeness_to(corpus, slot, later)
    bar, most = ALIKE, 1
    if confidence is not None:
        likeness += ANSWERING_SHARE * np.maximum(confidence, 0)
        if confidence[slot] >= ASKED_FOR:
            bar, most = ALIKE_WHEN_ASKED_FOR, MOST_WHEN_ASKED_FOR
    slots: list[int] = largest(likeness, later & (likeness >= bar), most).tolist()
    return slots
