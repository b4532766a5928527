"""What a note's fields come to, in words. Pages, terminals and REST all say it from here."""

from collections.abc import Iterable, Mapping
from uuid import UUID

from memoryapp.formats.check_wording import (
    CHECK_FIELDS,
    CHECK_LABEL,
    check_outcome,
    check_sentence,
    is_same_rule,
    with_exceptions,
)
from memoryapp.formats.note_fields import FIELDS
from memoryapp.memory.budget import tokens_by_scope
from memoryapp.models import Note, NoteState, Send
from memoryapp.recall.snapshots import is_brief
from memoryapp.text import counted, estimate_tokens, suggest_title

# The tokens of the notes that go with every message, by project. None is Global.
Spent = Mapping[UUID | None, int]

# Each field but the text, in the order in which they are shown.
LABELS = {"title": FIELDS["title"].label, "project": "Scope", "category": "Category"} | {
    name: field.label for name, field in FIELDS.items() if name != "text"
}


def in_words(note: NoteState) -> dict[str, str]:
    """The value of each field in `LABELS`. An empty one is ""."""
    places = {
        "project": note.project.name if note.project else "Global",
        "category": note.category.name if note.category else "",
    }
    return {
        name: places[name] if name in places else FIELDS[name].in_words(getattr(note, name))
        for name in LABELS
    }


def labelled(note: NoteState) -> dict[str, str]:
    """The same by label, with the check's fields as their one sentence."""
    values = {LABELS[name]: value for name, value in in_words(note).items() if name not in CHECK_FIELDS}
    return values | {CHECK_LABEL: check_sentence(note)}


def differences(old: NoteState, new: NoteState) -> list[tuple[str, str]]:
    """What changes besides the text, each with its label. A title that follows the text is no news."""
    follows = new.text != old.text and new.title == suggest_title(new.text)
    was, becomes = labelled(old), labelled(new)
    changed = [
        label
        for name, label in LABELS.items()
        if label in was and getattr(old, name) != getattr(new, name) and not (name == "title" and follows)
    ]
    changed += [CHECK_LABEL] * (was[CHECK_LABEL] != becomes[CHECK_LABEL])
    return [
        (label, f"{was[label]} → {becomes[label] or 'none'}" if was[label] else becomes[label])
        for label in changed
    ]


def how_sent(note: Note, *, instead_of: Iterable[Note] = (), spent: Spent | None = None) -> str:
    """Its check, if that would hold, then `when_sent`, and what the index shows of it."""
    sending = when_sent(note, instead_of=instead_of, spent=spent)
    if not note.memory.enabled or _obstacle(note):
        return sending
    is_listed = note.send != Send.ALWAYS and note.memory.index_enabled and sending == usual_sending(note)
    seen = "the whole note" if is_brief(note.title, note.text, note.paths) else "its title"
    listing = f"Agents also see {seen} in their index, if it has room." if is_listed else ""
    return " ".join(filter(None, [check_outcome(note), sending, listing]))


def when_sent(note: Note, *, instead_of: Iterable[Note] = (), spent: Spent | None = None) -> str:
    """When and where a note goes, once it is saved in the place of those. It need not be saved yet."""
    spent = _without(instead_of, tokens_by_scope(note.memory) if spent is None else spent)
    if reason := why_unsent(note, spent=spent):
        return reason
    fullest = max((tokens for scope, tokens in spent.items() if scope), default=0)
    is_crowded = estimate_tokens(note.text) > note.memory.budget - spent.get(None, 0) - fullest
    if note.send != Send.ALWAYS and not note.project and is_crowded:
        return "Sent when it is relevant, but not in projects whose Every-message notes leave it no room."
    return usual_sending(note)


def usual_sending(note: Note) -> str:
    """When and where it goes if nothing stands in its way."""
    when = "with every message" if note.send == Send.ALWAYS else "when it is relevant"
    if note.send != Send.ALWAYS and (files := [each for each in note.paths if not each.startswith("!")]):
        exceptions = [each.removeprefix("!") for each in note.paths if each.startswith("!")]
        when = f"when the agent opens or edits {with_exceptions(files, exceptions)}, or {when},"
    where = f"chats in {note.project.name}" if note.project else "every chat"
    until = f", until {note.expires_on}" if note.expires_on else ""
    return f"Sent {when} in {where}{until}."


def why_unsent(note: Note, *, spent: Spent | None = None) -> str:
    """A sentence, or "" for a note that can be sent."""
    if not note.memory.enabled:
        return "Sent nowhere while Memory is off."
    if (obstacle := _obstacle(note)) or note.send == Send.ALWAYS:
        return obstacle
    if note.memory.recall_limit == 0:
        return "Not sent by itself, because the recall limit is 0."
    spent = tokens_by_scope(note.memory) if spent is None else spent
    room = note.memory.budget - sum(spent.get(scope, 0) for scope in {None, note.project_id})
    if (size := estimate_tokens(note.text)) > room:
        return (
            f"Not sent until there is room: it takes {counted(size, 'token')}, and Every-message notes "
            f"leave {max(room, 0):,} of the budget."
        )
    return ""


def with_why_unsent(message: str, note: Note | None) -> str:
    """So that "Saved" never stands alone for a note that goes nowhere."""
    return f"{message} {why_unsent(note)}".rstrip() if note and not note.deleted_at else message


def sent_less(kept: Note, *, than: Note) -> str:
    """What is lost by keeping one note as it is in the other's place, as a sentence, or ""."""
    if _obstacle(than):
        return ""
    if obstacle := _obstacle(kept):
        return obstacle
    losses = []
    if kept.send != Send.ALWAYS and than.send == Send.ALWAYS:
        losses.append("only when relevant, not with every message")
    elif kept.send != Send.ALWAYS:
        if files := [pattern for pattern in than.paths if pattern not in kept.paths]:
            losses.append(f"without the other’s files ({', '.join(files)})")
        if than.use_when not in ("", kept.use_when):
            losses.append(f"without the other’s Use when line ({than.use_when})")
    if kept.expires_on and not (than.expires_on and than.expires_on <= kept.expires_on):
        losses.append(f"only until {kept.expires_on}")
    sentences = [f"It is sent {', and '.join(losses)}."] * bool(losses)
    return " ".join([*sentences, *ended_checks(kept, instead_of=[than])])


def ended_checks(kept: Note, *, instead_of: Iterable[Note]) -> list[str]:
    """A sentence for each of their checks that the kept note does not carry on."""
    return [
        f"The check of “{old.title}” would end: {check_sentence(old)}"
        for old in instead_of
        if old.commands and not (is_same_rule(old, kept) and set(old.commands) <= set(kept.commands))
    ]


def _obstacle(note: Note) -> str:
    """`OBSTACLES`, for a note that may not be in the database."""
    if note.project and note.project.removed_at:
        return "Sent nowhere, because its project is no longer in the app."
    if not note.enabled:
        return "Sent nowhere while it is switched off."
    if note.replaced_by_id:
        return "Sent nowhere, because another note has replaced it."
    if note.is_expired:
        return f"Sent nowhere, because its last day, {note.expires_on}, has passed."
    if note.category and not note.category.auto_recall:
        return f"Found only when an agent searches, because Auto-recall is off for {note.category.name}."
    return ""


def _without(notes: Iterable[Note], spent: Spent) -> Spent:
    left = dict(spent)
    for note in notes:
        if note.send == Send.ALWAYS and not note.deleted_at and not _obstacle(note):
            left[note.project_id] = left.get(note.project_id, 0) - note.tokens
    return left
