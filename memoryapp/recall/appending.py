"""Recall for a client that owns its history: it gets what it has not had, and any retractions."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from memoryapp.formats import memory_block
from memoryapp.formats.memory_block import NO_INDEX, Index
from memoryapp.models import Why
from memoryapp.recall.candidates import LeftOut
from memoryapp.recall.index import Listing, most_within
from memoryapp.recall.ledger import OPENING, LedgerDraft, Placement
from memoryapp.recall.pipeline import Draft, Recalled, Recipient
from memoryapp.recall.selection import Selection
from memoryapp.recall.snapshots import Snapshot


def recall(
    recipient: Recipient,
    message: str,
    *,
    files: Collection[str] = (),
    fits: Callable[[str], bool] | None = None,
) -> Recalled:
    """The block to append for the user's latest message and the files in use. Nothing is written yet.

    `fits` says whether a block is within the client's cap. The rest goes with a later message.
    """
    ledger = LedgerDraft(recipient.conversation, replayed=False, thread=recipient.thread)
    draft = Draft(recipient, message, ledger, files=files)
    # The client is told to disregard all that was said under a withdrawn id, so that note is listed anew.
    # It keeps an index that it was given, even through a request that asks for none.
    draft.select(keeps_index=True, relisted={placement.note_id for placement in draft.withdrawn})
    news = _News(draft.selection, draft.withdrawn, draft.listing, fits or (lambda text: True))
    postponed = news.fit_to_cap() if fits else []
    added = draft.selection.added
    draft.extend_index(OPENING, fits=lambda index: news.fits(news.render(added, index)))
    layout = draft.kept + [(note, OPENING) for note in added]
    return draft.finish({OPENING: news.render(added, draft.listing.news)}, layout, postponed=postponed)


@dataclass
class _News:
    """The block for a client that owns its history."""

    selection: Selection
    withdrawn: list[Placement]
    listing: Listing
    fits: Callable[[str], bool]

    def render(self, notes: Sequence[Snapshot], index: Index = NO_INDEX) -> str:
        return self._render(notes, self.withdrawn, self.selection.evicted, index)

    def fit_to_cap(self) -> list[Placement]:
        """Trim the selection and the retractions in place, and return the retractions that must wait."""
        selection, withdrawn = self.selection, self.withdrawn
        if self.fits(self.render(selection.added)):
            return []
        count = self._most(len(withdrawn), lambda size: self._render([], withdrawn[:size], []))
        postponed = withdrawn[count:]
        del withdrawn[count:]
        evicted = selection.evicted
        del evicted[self._most(len(evicted), lambda size: self._render([], withdrawn, evicted[:size])) :]

        waiting = {placement.note_id for placement in postponed}
        offered, selection.added = selection.added, []
        for note in offered:
            if note.id not in waiting and self.fits(self.render([*selection.added, note])):
                selection.added.append(note)
            else:
                selection.crowded_out.append(LeftOut(note, Why.NO_ROOM))
        return postponed

    def _most(self, count: int, render: Callable[[int], str]) -> int:
        return most_within(count, lambda size: not self.fits(render(size)))

    def _render(
        self,
        notes: Sequence[Snapshot],
        withdrawn: Sequence[Placement],
        evicted: Sequence[Snapshot],
        index: Index = NO_INDEX,
    ) -> str:
        named = {each.note_id for each in withdrawn} | {title.id for title in index.titles}
        return memory_block.render(
            notes,
            index=index,
            withdrawn=[placement.note_id for placement in withdrawn],
            evicted=[note.id for note in evicted],
            unlisted=[note_id for note_id in self.listing.dropped if note_id not in named],
        )
