"""Finding what deserves a look. The items are kept in a table, so that Review opens at once."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from uuid import NAMESPACE_OID, UUID, uuid5

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from memoryapp.errors import Code, Refusal
from memoryapp.formats.file_patterns import covers_any
from memoryapp.memory.changes import in_chunks
from memoryapp.memory.locating import is_lost
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.paths import checkout_at
from memoryapp.memory.review.checkouts import gone_paths
from memoryapp.memory.review.groups import regroup
from memoryapp.models import Memory, Note, NoteVersion, Origin, ReviewItem, ReviewProgress, Send, Why
from memoryapp.models.review import age_of
from memoryapp.models.transactions import DatabaseBusy, write_transaction
from memoryapp.recall.search import alike_notes
from memoryapp.recall.status import current_embedder

UNUSED_AFTER = timedelta(days=90)
LONG_TOKENS = 200
_NOTES_PER_STEP = 50
# Opening Review looks through this many changed notes itself. More are left to the background.
_STEPS_WHEN_OPENED = 4
_PATIENCE_SECONDS = 0.5

Reason = ReviewItem.Reason
# These can come and go while no note changes.
_ON_DISK = [Reason.FOLDER_GONE, Reason.OUT_OF_DATE]


def open_items(memory: Memory) -> QuerySet[ReviewItem]:
    """The costliest first."""
    # Removing a project does not change its notes.
    shelved = Note.objects.filter(project__in=memory.projects.exclude(removed_at=None))
    # After a large deletion, the items take a while to catch up.
    looked_through = ReviewProgress.objects.filter(memory=memory).values("revision")
    deleted = memory.notes.filter(revision__gt=Subquery(looked_through)).exclude(deleted_at=None)
    items = memory.review_items.filter(dismissed=False, is_folded=False).exclude(note__in=shelved)
    return items.exclude(note__in=deleted).exclude(older__in=deleted).order_by("-cost", "id")


def current_items(memory: Memory) -> QuerySet[ReviewItem]:
    """The same, with the latest changes taken in."""
    for _ in range(_STEPS_WHEN_OPENED):
        if not look_further(memory):
            break
    else:
        regroup(memory)
    _store(memory, _found_on_disk(memory), instead_of=Q(reason__in=_ON_DISK))
    # Sending a note does not change it.
    in_use = Q(reason=Reason.UNUSED, note__last_sent_at__gt=_unused_since())
    return open_items(memory).exclude(in_use).select_related("note__project", "older", "project")


def notes_to_look_through(memory: Memory) -> int:
    done = ReviewProgress.objects.filter(memory=memory).values_list("revision", flat=True).first()
    return memory.notes.filter(revision__gt=-1 if done is None else done).count()


def memories_to_look_through() -> list[Memory]:
    embedder = current_embedder()
    done = ReviewProgress.objects.filter(memory=OuterRef("pk"))
    changed = Note.objects.filter(memory=OuterRef("memory"), revision__gt=OuterRef("revision"))
    done = done.filter(~Exists(changed), **({"model": embedder.name} if embedder else {}))
    memories = Memory.objects.annotate(done_on=Subquery(done.values("day")))
    return [memory for memory in memories if memory.done_on != memory.today()]


def get_item(*, memory: Memory, item_id: UUID, shown: str = "") -> ReviewItem:
    """One whose notes are as they were when it was found, and are those whose `key` was shown."""
    items = memory.review_items.select_related("note__project", "older", "project")
    item = items.filter(pk=item_id).first()
    is_stale = item and item.note and any(note.revision > item.revision for note in item.notes)
    if item is None or is_stale or (shown and shown != item.key):
        raise Refusal(Code.NOT_FOUND, "That is no longer in Review: it was dealt with, or its notes changed.")
    return item


def set_dismissed(*, memory: Memory, item_id: UUID, dismissed: bool, shown: str = "") -> ReviewItem:
    return set_all_dismissed(memory=memory, item_ids=[item_id], dismissed=dismissed, shown=shown)[0]


def set_all_dismissed(
    *, memory: Memory, item_ids: Iterable[UUID], dismissed: bool, shown: str = ""
) -> list[ReviewItem]:
    with locked(memory):
        items = [get_item(memory=memory, item_id=item_id, shown=shown) for item_id in item_ids]
        for item in items:
            with_its_group = Q(pk=item.pk) | Q(note__in=item.group, older__in=item.group)
            memory.review_items.filter(with_its_group).update(dismissed=dismissed)
        regroup(memory)
        touch(memory)
    return items


def look_further(memory: Memory) -> bool:
    """Look through the next few notes that have changed, and say whether there may be more."""
    if not (has_more := _look_further(memory)):
        regroup(memory)
    return has_more


def _look_further(memory: Memory) -> bool:
    embedder = current_embedder()
    progress = ReviewProgress.objects.filter(memory=memory).first() or ReviewProgress(memory=memory)
    model, today = embedder.name if embedder else progress.model, memory.today()
    since = progress.revision if model == progress.model else -1
    changed = (
        memory.notes.filter(revision__gt=since).with_obstacle().select_related("project").order_by("revision")
    )
    notes = list(changed[:_NOTES_PER_STEP])
    if len(notes) == _NOTES_PER_STEP:
        # Notes that were erased together share a revision.
        notes += changed.filter(revision=notes[-1].revision).exclude(pk__in=[note.pk for note in notes])
    if not notes and progress.day == today:
        return False
    standing = [note for note in notes if not note.deleted_at]
    pairs = alike_notes(memory=memory, note_ids=[note.pk for note in standing])
    if pairs is None:
        return False  # They have yet to be embedded.

    found = [*_pairs(memory, pairs), *_single_notes(standing)]
    found += _out_of_date(note for note in standing if vars(note)["obstacle"] is None)
    outdated = Q(revision__lt=F("note__revision")) | Q(revision__lt=F("older__revision"))
    if notes:
        among = {"note__revision__range": (since, notes[-1].revision)}
        outdated &= Q(**among) | Q(older__revision__range=(since, notes[-1].revision))
    if progress.day != today:
        is_due = Q(expires_on__lt=today) | Q(created_at__lt=_unused_since())
        found += [*_single_notes(memory.notes.live().with_obstacle().filter(is_due)), *_found_on_disk(memory)]
        outdated |= Q(reason__in=[Reason.UNUSED, *_ON_DISK])
        has_expired = Q(note__expires_on__lt=today) | Q(older__expires_on__lt=today)
        outdated |= has_expired & ~Q(reason=Reason.EXPIRED)
    if since != progress.revision:
        outdated |= Q(reason=Reason.ALIKE, dismissed=False)
    progress.revision, progress.model, progress.day = notes[-1].revision if notes else since, model, today
    return _store(memory, found, instead_of=outdated, progress=progress) and len(notes) >= _NOTES_PER_STEP


def _store(
    memory: Memory, found: Iterable[ReviewItem], *, instead_of: Q, progress: ReviewProgress | None = None
) -> bool:
    """A dismissed item is kept, even while it is not found, until the text of one of its notes changes."""
    items = {item.pk: item for item in found}
    stored = memory.review_items.filter(instead_of)
    revisions = dict(stored.values_list("pk", "revision"))
    dismissed = stored.filter(dismissed=True).exclude(note=None).select_related("note", "older")
    lasting = {item.pk for item in dismissed if item.pk == _id_of(item)}
    gone = list(revisions.keys() - items.keys() - lasting)
    if (
        progress is None
        and not gone
        and all(revisions.get(pk) == item.revision for pk, item in items.items())
    ):
        return True
    try:
        with write_transaction(patience=_PATIENCE_SECONDS):
            for ids in in_chunks(gone):
                memory.review_items.filter(pk__in=ids).delete()
            ReviewItem.objects.bulk_create(
                items.values(),
                batch_size=500,
                update_conflicts=True,
                unique_fields=["id"],
                update_fields=["note", "older", "revision", "cost"],
            )
            if progress:
                values = {name: getattr(progress, name) for name in ("revision", "model", "day")}
                ReviewProgress.objects.update_or_create(memory=memory, defaults=values)
    except DatabaseBusy:
        return False
    return True


def _pairs(memory: Memory, pairs: Sequence[tuple[UUID, UUID, float]]) -> Iterator[ReviewItem]:
    notes = memory.notes.in_bulk({note_id for *ids, _ in pairs for note_id in ids})
    as_imported = NoteVersion.objects.filter(origin=Origin.IMPORT, text=F("note__text"))
    files = {
        pk: notes[pk].import_file
        for ids in in_chunks([pk for pk, note in notes.items() if note.import_file])
        for pk in as_imported.filter(note__in=ids).values_list("note", flat=True)
    }
    for one, other, likeness in pairs:
        # The file's author had both in sight, and kept both.
        if one in files and files[one] == files.get(other):
            continue
        if _are_for_different_files(notes[one], notes[other]):
            continue
        older, newer = sorted((notes[one], notes[other]), key=age_of)
        # A pair that goes with every message misleads, or wastes room, in every request.
        always = [note.tokens for note in (older, newer) if note.send == Send.ALWAYS]
        yield _item(Reason.ALIKE, 100 * likeness + sum(100 + tokens for tokens in always), newer, older)


def _are_for_different_files(one: Note, other: Note) -> bool:
    """Then both hold, as tabs for *.go and spaces for *.py do."""
    if not all(note.paths and note.send != Send.ALWAYS for note in (one, other)):
        return False
    return not (covers_any(one.paths, other.paths) or covers_any(other.paths, one.paths))


def _single_notes(notes: Iterable[Note]) -> Iterator[ReviewItem]:
    """They come with their `obstacle`."""
    unused_since = _unused_since()
    for note in notes:
        obstacle = vars(note)["obstacle"]
        if obstacle == Why.EXPIRED:
            yield _item(Reason.EXPIRED, 40, note)
        elif obstacle is None and note.send == Send.ALWAYS and note.tokens >= LONG_TOKENS:
            yield _item(Reason.LONG, note.tokens, note)
        elif obstacle is None and max(note.created_at, note.last_sent_at or note.created_at) < unused_since:
            yield _item(Reason.UNUSED, min(note.tokens / 10, 30), note)


def _found_on_disk(memory: Memory) -> list[ReviewItem]:
    checked_out = [project for project in memory.projects.current() if checkout_at(project.path)]
    notes = memory.notes.sendable().filter(project__in=checked_out).prefetch_related("project")
    return [*_gone_folders(memory), *_out_of_date(notes)]


def _out_of_date(notes: Iterable[Note]) -> list[ReviewItem]:
    by_id = {note.pk: note for note in notes}
    # It misleads, which is worse than wasting room.
    return [
        _item(Reason.OUT_OF_DATE, 1_000 + note.tokens * (note.send == Send.ALWAYS), note)
        for note in map(by_id.__getitem__, gone_paths(by_id.values()))
    ]


def _gone_folders(memory: Memory) -> Iterator[ReviewItem]:
    for project in filter(is_lost, memory.projects.current()):
        if count := project.notes.live().count():
            item_id = uuid5(NAMESPACE_OID, f"{Reason.FOLDER_GONE} {project.pk} {project.path}")
            yield ReviewItem(
                id=item_id, memory=memory, reason=Reason.FOLDER_GONE, project=project, cost=100 + count
            )


def _item(reason: str, cost: float, note: Note, older: Note | None = None) -> ReviewItem:
    revision = max(each.revision for each in (note, older) if each)
    item = ReviewItem(
        memory_id=note.memory_id, reason=reason, note=note, older=older, revision=revision, cost=cost
    )
    item.pk = _id_of(item)
    return item


def _id_of(item: ReviewItem) -> UUID:
    facts = sorted(f"{note.pk} {note.text_key}" for note in (item.note, item.older) if note)
    if item.note and item.reason == Reason.EXPIRED:
        facts.append(str(item.note.expires_on))
    return uuid5(NAMESPACE_OID, " ".join([item.reason, *facts]))


def _unused_since() -> datetime:
    return timezone.now() - UNUSED_AFTER
