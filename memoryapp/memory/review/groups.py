"""Pairs of alike notes that share a note are one item."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from memoryapp.models import Memory, ReviewItem
from memoryapp.models.transactions import DatabaseBusy, write_transaction

# Likeness chains, so a larger group would hold notes that have nothing in common.
LARGEST_GROUP = 6
_PATIENCE_SECONDS = 0.5


def regroup(memory: Memory) -> None:
    pairs = memory.review_items.filter(reason=ReviewItem.Reason.ALIKE, dismissed=False).order_by(
        "-cost", "id"
    )
    items = list(pairs.only("memory", "note", "older", "revision", "group", "is_folded"))
    before = {item.pk: (item.group, item.is_folded, item.revision) for item in items}
    _group(items)
    changed = [item for item in items if before[item.pk] != (item.group, item.is_folded, item.revision)]
    if changed:
        with suppress(DatabaseBusy), write_transaction(patience=_PATIENCE_SECONDS):
            ReviewItem.objects.bulk_update(changed, ["group", "is_folded", "revision"], batch_size=200)


def _group(pairs: Sequence[ReviewItem]) -> None:
    """The costliest first. A pair that would make a group too large waits until that group is dealt with."""
    groups: dict[UUID | None, frozenset[UUID | None]] = {}
    for pair in pairs:
        ends = [groups.get(pk, frozenset([pk])) for pk in (pair.note_id, pair.older_id)]
        if len(joined := ends[0] | ends[1]) <= LARGEST_GROUP:
            groups |= dict.fromkeys(joined, joined)
    leaders: dict[frozenset[UUID | None], ReviewItem] = {}
    for pair in pairs:
        group = groups.get(pair.note_id, frozenset())
        pair.group, pair.is_folded = [], True
        if pair.older_id in group:
            leader = leaders.setdefault(group, pair)
            leader.group = sorted(map(str, group)) if len(group) > 2 else []
            leader.is_folded, leader.revision = False, max(leader.revision, pair.revision)
