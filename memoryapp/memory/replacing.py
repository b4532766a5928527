"""A note takes the place of others, which are kept and never sent. It is one change, with one Undo."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any, Unpack, cast
from uuid import UUID, uuid4

from django.utils import timezone

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.check_wording import CHECK_FIELDS, check_of, is_same_rule, no_check
from memoryapp.formats.checks import MOST_COMMANDS
from memoryapp.formats.note_fields import OPTIONS, Shape, is_set
from memoryapp.memory.changes import Actor, Edit, Result, apply_changes
from memoryapp.memory.locking import locked
from memoryapp.memory.notes import NewNote, content_of, is_for_occasions, with_defaults
from memoryapp.memory.validation import clean_text
from memoryapp.models import Memory, Note, Project, Send
from memoryapp.text import text_key

# An old note says much more than its successor when it is this much longer.
_MUCH_LONGER, _MUCH_LONGER_CHARACTERS = 2, 60


def notes_to_replace(memory: Memory, ids: Iterable[UUID]) -> list[Note]:
    """In the order given. Another person's note is answered as one that does not exist."""
    ids = list(dict.fromkeys(ids))
    if len(ids) > limits.REPLACED_NOTES:
        message = f"A note can replace at most {limits.REPLACED_NOTES} others, and this names {len(ids):,}."
        raise Refusal(Code.TOO_LONG, message, field="replaces")
    notes = memory.notes.filter(erased_at=None).select_related("project", "category").in_bulk(ids)
    if missing := [str(note_id) for note_id in ids if note_id not in notes]:
        raise Refusal(Code.NOT_FOUND, f"There is no note {missing[0]} to replace.", field="replaces")
    return [notes[note_id] for note_id in ids]


# The last day is only offered, by `last_day_of`.
INHERITED_OPTIONS = [option for option in OPTIONS if option.shape is not Shape.DAY]


def inherited_from(replaced: Sequence[Note]) -> NewNote:
    """What a successor takes over, unless it says otherwise."""
    fields: dict[str, Any] = {"project": replaced[0].project}
    if category := next((note.category for note in replaced if note.category), None):
        fields["category"] = category
    for option in INHERITED_OPTIONS:
        items = [item for note in replaced for item in option.items(getattr(note, option.name))]
        if items and option.name not in CHECK_FIELDS:
            fields[option.name] = list(dict.fromkeys(items)) if option.shape is Shape.LIST else items[0]
    if checking := [note for note in replaced if note.commands]:
        # Two different checks run together would make a third that no one asked for.
        alike = [each for note in checking if is_same_rule(note, checking[0]) for each in note.commands]
        commands = list(dict.fromkeys(alike))
        fields |= check_of(checking[0]) | ({"commands": commands} if len(commands) <= MOST_COMMANDS else {})
    is_standing = any(note.send == Send.ALWAYS for note in replaced)
    fields["send"] = Send.ALWAYS if is_standing else Send.RELEVANT
    return cast(NewNote, fields)


def last_day_of(replaced: Sequence[Note]) -> date | None:
    """The last day to offer a successor: none that would cut a note short, or that has passed."""
    days = [note.expires_on for note in replaced if note.expires_on]
    return max(days) if len(days) == len(replaced) and not all(note.is_expired for note in replaced) else None


def with_text(memory: Memory, texts: Iterable[str]) -> list[Note]:
    """The current notes, in any scope, that have one of these texts."""
    notes = memory.notes.current().filter(text_key__in={text_key(text) for text in texts})
    return list(notes.select_related("project", "category"))


def successor_fields(memory: Memory, replaces: Sequence[Note], fields: NewNote, *, by_user: bool) -> NewNote:
    """What is given comes first, then a note that has this text already, then the notes that are replaced."""
    taken: dict[str, Any] = dict(inherited_from(replaces))
    if is_for_occasions(fields, by_user=by_user):
        taken["send"] = Send.RELEVANT
    twin = _twin(memory, taken | fields)
    if twin and twin not in replaces and not twin.is_expired:
        own = {**content_of(twin), "category": twin.category}
        if twin.send != Send.ALWAYS:
            del own["send"]
        taken |= {name: value for name, value in own.items() if is_set(name, value)}
        fields = fields | NewNote(text=twin.text)
    if "commands" in fields:
        taken |= no_check()
    return cast(NewNote, taken | fields)


def other_scope(old: Note) -> str:
    where = old.project.name if old.project else "Global"
    return (
        f"“{old.title}” is in {where}, and a note replaces only those in its own scope. "
        f"Save the new one in {where} too, or keep both."
    )


def says_much_more(old: str, *, than: str) -> bool:
    return len(old) > _MUCH_LONGER * len(than) + _MUCH_LONGER_CHARACTERS


def replace_notes(
    *, memory: Memory, actor: Actor, replaces: Sequence[Note], **fields: Unpack[NewNote]
) -> Result:
    """Add a note in the place of these, as they were when read. One that has its text already will do."""
    with locked(memory):
        fields = successor_fields(memory, replaces, fields, by_user=not actor.agent_name)
        twin = _twin(memory, fields)
        if twin and twin not in replaces and twin.is_expired:
            # Said again after its last day, it holds again.
            replaces = [*replaces, twin]
        successor = None if twin in replaces else twin
        values = fields if successor else with_defaults(fields, actor)
        return put_in_place(memory=memory, actor=actor, replaces=replaces, successor=successor, fields=values)


def replace_with(*, successor: Note, actor: Actor, replaces: Sequence[Note]) -> Result:
    """Keep a note exactly as it is, in the place of others."""
    return put_in_place(
        memory=successor.memory, actor=actor, replaces=replaces, successor=successor, fields={}
    )


def put_in_place(
    *,
    memory: Memory,
    actor: Actor,
    replaces: Sequence[Note],
    successor: Note | None,
    fields: Mapping[str, Any],
) -> Result:
    """Save just these fields, in `successor` or else in a new note. The result has the change to undo."""
    if successor is None:
        old, *others = replaces
        if not others and old.text_key == text_key(fields["text"]) and not old.is_expired:
            message = f"“{old.title}” says just this, and a note cannot replace itself."
            raise Refusal(Code.INVALID, message, field="replaces")
        fields = {"id": uuid4(), **fields}
        # The old ones first, as one of them may hold the text.
        edits = [*_links(replaces, fields["id"], fields["project"]), Edit(None, fields)]
        return apply_changes(memory=memory, actor=actor, edits=edits, as_one=True)[-1]
    if successor.is_expired or not successor.enabled:
        state = "has expired" if successor.enabled else "is switched off"
        message = f"The note that says this {state}, so nothing would be sent in the old one’s place."
        raise Refusal(Code.CONFLICT, message, field="replaces")
    edits = [Edit(successor, fields, successor.version), *_links(replaces, successor.pk, successor.project)]
    results = apply_changes(memory=memory, actor=actor, edits=edits, as_one=True)
    return Result(results[0].note, results[-1].change)


def delete_and_bring_back(*, note: Note, actor: Actor) -> Result:
    """Delete a successor, and let the notes that it replaced be sent again."""
    with locked(note.memory):
        edits = [Edit(note, {"deleted_at": timezone.now()})]
        edits += [Edit(old, {"replaced_by_id": None}) for old in note.replaced_notes.live()]
        return apply_changes(memory=note.memory, actor=actor, edits=edits, as_one=True)[-1]


def _twin(memory: Memory, fields: Mapping[str, Any]) -> Note | None:
    same = with_text(memory, [clean_text(fields.get("text", ""))])
    return next((note for note in same if note.project == fields.get("project")), None)


def _links(replaces: Sequence[Note], successor: UUID, project: Project | None) -> list[Edit]:
    for note in replaces:
        if note.deleted_at or note.replaced_by_id:
            state = "is in Recently deleted" if note.deleted_at else "has been replaced already"
            raise Refusal(
                Code.CONFLICT, f"“{note.title}” {state}, so it cannot be replaced.", field="replaces"
            )
        if note.project != project:
            raise Refusal(Code.CONFLICT, other_scope(note), field="replaces")
    return [Edit(note, {"replaced_by_id": successor}, note.version) for note in replaces]
