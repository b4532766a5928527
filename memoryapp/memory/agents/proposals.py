"""Deciding a proposal: exactly once, under the rules as they stand, in one transaction with its change."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any, TypedDict, Unpack
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from memoryapp.addresses import absolute_url
from memoryapp.errors import Code, Refusal
from memoryapp.formats.memory_block import short_id
from memoryapp.memory.agents.guards import check_no_figures, check_saves_on
from memoryapp.memory.agents.types import Outcome, Status
from memoryapp.memory.changes import Actor, Result
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.notes import add_note, delete_note, edit_note
from memoryapp.memory.projects import project_for_path
from memoryapp.memory.replacing import inherited_from, notes_to_replace, replace_notes
from memoryapp.memory.validation import clean_text, clean_title, clean_use_when
from memoryapp.models import Category, Change, Memory, Note, Origin, Project, Proposal
from memoryapp.models.notes import EDITABLE_FIELDS
from memoryapp.text import is_blank, suggest_title, title_for

STATUS_OF = {
    Change.Action.ADDED: Status.SAVED,
    Change.Action.UPDATED: Status.UPDATED,
    Change.Action.DELETED: Status.DELETED,
}


class Edits(TypedDict, total=False):
    """What the user may change before allowing."""

    text: str
    title: str
    use_when: str
    category: Category | None
    project: Project | None
    send: str


def asked_proposals(memory: Memory) -> QuerySet[Proposal]:
    """Those put to the user, whatever became of them. Newest first."""
    related = ("agent", "conversation", "category", "project", "note__project", "note__category")
    return memory.proposals.filter(automatic=False).select_related(*related)


def waiting_proposals(memory: Memory) -> QuerySet[Proposal]:
    return asked_proposals(memory).filter(status=Proposal.Status.PENDING)


def get_proposal(*, memory: Memory, proposal_id: UUID) -> Proposal:
    if proposal := asked_proposals(memory).filter(pk=proposal_id).first():
        return proposal
    raise Refusal(Code.NOT_FOUND, "There is no such proposal.")


def proposal_url(proposal: Proposal) -> str:
    return absolute_url(reverse("proposal", urlconf=settings.ROOT_URLCONF, args=[proposal.pk]))


def allow_proposal(
    *,
    proposal: Proposal,
    always: bool = False,
    replace: Note | None = None,
    succeeds: Note | None = None,
    as_new: bool = False,
    expected_version: int | None = None,
    **edits: Unpack[Edits],
) -> Outcome:
    """A refusal leaves the proposal waiting.

    `replace` is a similar note that takes the save's text, and `succeeds` one that the save replaces.
    `as_new` saves a note of its own, and leaves alone those that the agent named.
    `expected_version` is the version of that note, or of the proposal's own, that the user was looking at.
    """
    with _deciding(proposal, Proposal.Status.ALLOWED) as current:
        if as_new and current.action == Proposal.Action.FORGET:
            raise Refusal(Code.INVALID, "This asks to forget a note, so there is nothing to save.")
        if current.action != Proposal.Action.FORGET:
            check_saves_on(current.memory)
            sync_with_note(current)
            if as_new:
                _make_new(current)
            _take_edits(current, edits)
            check_no_figures(current.memory, *new_wording(current))
        if replace and current.action == Proposal.Action.SAVE:
            _make_edit_in_place(current, replace, chosen=edits)
        elif succeeds and current.action == Proposal.Action.SAVE:
            _make_successor(current, succeeds, expected_version or succeeds.version, chosen=edits)
        current.based_on_version = expected_version or current.based_on_version
        result = apply_proposal(current)
        current.note, current.change = result.note, result.change
        if always and not current.agent.only_reads:
            current.agent.always_allow = True
            current.agent.save(update_fields=["always_allow"])
    return outcome_of(current)


def deny_proposal(*, proposal: Proposal) -> Outcome:
    with _deciding(proposal, Proposal.Status.DENIED) as current:
        pass
    return outcome_of(current)


def outcome_of(proposal: Proposal) -> Outcome:
    """What became of it, read afresh."""
    proposal = Proposal.objects.select_related("note", "change__undone_by").get(pk=proposal.pk)
    return describe(proposal, undone=hasattr(proposal.change, "undone_by"))


def describe(proposal: Proposal, *, undone: bool = False) -> Outcome:
    asked = None if proposal.automatic else proposal
    if proposal.is_waiting:
        message = "Nothing has changed yet: this waits for the user's approval."
        if proposal.action != Proposal.Action.FORGET:
            message += _warning_if_past(proposal.expires_on)
        return Outcome(Status.PENDING, message, "Waiting for your approval.", proposal=asked)
    note, change = proposal.note, proposal.change
    if proposal.status == Proposal.Status.DENIED or note is None:
        message = "The user denied this, and nothing was changed. Don't propose it again unless they ask."
        return Outcome(Status.DENIED, message, "Denied. Nothing was changed.", proposal=asked)
    if change is None:
        return unchanged(note, proposal=asked)

    notice = change.get_action_display()
    message = f"{notice}: note {short_id(note.pk)}."
    if proposal.replaces:
        message += f" It replaces {', '.join(short_id(UUID(each['id'])) for each in proposal.replaces)}."
    if undone:
        message += " The user has since undone this."
    elif not note.deleted_at:
        message += _warning_if_past(note.expires_on)
    shows_edit = proposal.edited and note.enabled and not note.deleted_at and proposal.memory.enabled
    if shows_edit:
        message += f" The user edited it first. Its scope is {'a project' if note.project_id else 'global'}."
    status = STATUS_OF[Change.Action(change.action)]
    return Outcome(status, message, f"{notice}.", note, change, asked, notes=(note,) if shows_edit else ())


def _warning_if_past(last_day: date | None) -> str:
    """Models often have the year wrong."""
    today = timezone.localdate()
    if last_day is None or last_day >= today:
        return ""
    return f" Its last day, {last_day}, has passed (today is {today}), so it will not be sent."


def unchanged(note: Note, *, proposal: Proposal | None = None) -> Outcome:
    state = "is already deleted" if note.deleted_at else "already says this"
    if not note.enabled and not note.deleted_at:
        state += ", but is switched off"
    message = f"Nothing changed: note {short_id(note.pk)} {state}."
    return Outcome(Status.UNCHANGED, message, f"Nothing changed: a note {state}.", note, proposal=proposal)


def new_wording(proposal: Proposal) -> list[str]:
    """The title, the text and the Use when line, as far as the proposal brings them."""
    brought = EDITABLE_FIELDS if proposal.action == Proposal.Action.SAVE else proposal.changed_fields
    return [getattr(proposal, name) for name in ("title", "text", "use_when") if name in brought]


def sync_with_note(proposal: Proposal) -> None:
    """Give the fields that an update or a forget leaves alone the values that the note has by now."""
    if proposal.note and proposal.action != Proposal.Action.SAVE:
        for name in set(EDITABLE_FIELDS) - set(proposal.changed_fields):
            setattr(proposal, name, getattr(proposal.note, name))


@contextmanager
def _deciding(proposal: Proposal, status: Proposal.Status) -> Iterator[Proposal]:
    memory = proposal.memory
    with locked(memory):
        waiting = memory.proposals.filter(pk=proposal.pk, status=Proposal.Status.PENDING)
        is_first = waiting.update(status=status, decided_at=timezone.now())
        current = get_proposal(memory=memory, proposal_id=proposal.pk)
        if not is_first:
            raise Refusal(Code.ALREADY_DECIDED, f"This was already {current.status}.", status=current.status)
        yield current
        current.save()
        touch(memory)
    proposal.refresh_from_db()


def _take_edits(proposal: Proposal, edits: Edits) -> None:
    values: dict[str, Any] = dict(edits)
    if "text" in edits:
        values["text"] = clean_text(edits["text"])
    text = values.get("text", proposal.text)
    if "title" in edits:
        values["title"] = suggest_title(text) if is_blank(edits["title"]) else clean_title(edits["title"])
    elif "title" in proposal.changed_fields or proposal.action == Proposal.Action.SAVE:
        values["title"] = title_for(text, title=proposal.title, earlier=[proposal.text])
    if "use_when" in edits:
        values["use_when"] = clean_use_when(edits["use_when"])
    if "project" in edits:
        values["project_path"] = ""
    for name, value in values.items():
        if getattr(proposal, name) != value:
            setattr(proposal, name, value)
            proposal.edited = True
            if name in EDITABLE_FIELDS and name not in proposal.changed_fields:
                proposal.changed_fields.append(name)


def _make_new(proposal: Proposal) -> None:
    if proposal.note:
        proposal.title = title_for(proposal.text, title=proposal.title, earlier=[proposal.note.text])
    proposal.action, proposal.note, proposal.based_on_version = Proposal.Action.SAVE, None, None
    proposal.replaces, proposal.changed_fields = [], []


def _make_edit_in_place(proposal: Proposal, note: Note, *, chosen: Edits) -> None:
    """It takes the text and what is shown with that. Its scope, Send and kind stay, unless chosen."""
    if note.replaced_by_id:
        message = f"“{note.title}” has been replaced, so this text would never be sent. Choose its successor."
        raise Refusal(Code.CONFLICT, message, field="replace")
    proposal.replaces = []
    brought = {
        name for name in ("text", "category", "use_when", "paths", "expires_on") if getattr(proposal, name)
    }
    brought |= {"project", "send"} & set(chosen)
    if proposal.title != suggest_title(proposal.text):
        brought.add("title")
    proposal.note, proposal.based_on_version, proposal.project_path = note, note.version, ""
    proposal.changed_fields = [name for name in EDITABLE_FIELDS if name in brought]
    for name in set(EDITABLE_FIELDS) - brought - {"title"}:
        setattr(proposal, name, getattr(note, name))


def _make_successor(proposal: Proposal, note: Note, version: int, *, chosen: Edits) -> None:
    """It keeps the old note's scope, Send and kind, unless the user chose others."""
    inherited: dict[str, Any] = {**inherited_from([note]), "kind": note.kind}
    for name, value in inherited.items():
        if not (getattr(proposal, name) if name in ("category", "paths") else name in chosen):
            setattr(proposal, name, value)
    proposal.project_path, proposal.replaces = "", [{"id": str(note.pk), "version": version}]


def replaced_notes(proposal: Proposal) -> list[Note]:
    """As they are now, without any that were erased."""
    ids = [UUID(each["id"]) for each in proposal.replaces]
    notes = proposal.memory.notes.filter(erased_at=None).select_related("project").in_bulk(ids)
    return [notes[note_id] for note_id in ids if note_id in notes]


def lost_targets(proposal: Proposal) -> list[str]:
    """What has become of the notes that it would change or replace, where they are no longer in use."""
    if proposal.action == Proposal.Action.FORGET:
        return []
    return [
        f"“{note.title}” has been {'deleted' if note.deleted_at else 'replaced'}."
        for note in ([proposal.note] if proposal.note else replaced_notes(proposal))
        if note.deleted_at or note.replaced_by_id
    ]


def _still_as_seen(proposal: Proposal) -> list[Note]:
    """The notes to replace. One whose text has changed since may no longer be outdated."""
    # An erased one is no longer shown, and leaves nothing to replace.
    shown = [note.pk for note in replaced_notes(proposal)]
    proposal.replaces = [each for each in proposal.replaces if UUID(each["id"]) in shown]
    notes = notes_to_replace(proposal.memory, shown)
    for note, seen in zip(notes, proposal.replaces, strict=True):
        if (
            note.version != seen["version"]
            and not note.versions.filter(number=seen["version"], text=note.text).exists()
        ):
            raise Refusal(
                Code.STALE_VERSION,
                f"“{note.title}” has changed since this was proposed, so it was not replaced.",
            )
    return notes


def apply_proposal(proposal: Proposal) -> Result:
    """Make the change that it asks for. Call it with the memory locked."""
    said_by_user = proposal.evidence == Proposal.Evidence.FOUND and not proposal.learned
    actor = Actor(
        origin=Origin.LEARNED if proposal.learned else Origin.CHAT,
        agent=proposal.agent,
        conversation=proposal.conversation,
        told=said_by_user or proposal.edited,
    )
    note, version = proposal.note, proposal.based_on_version
    if note and proposal.action == Proposal.Action.FORGET:
        return delete_note(note=note, actor=actor, expected_version=version)
    fields = {
        name: getattr(proposal, name)
        for name in EDITABLE_FIELDS
        if not note or name in proposal.changed_fields
    }
    if proposal.project_path:
        fields["project"] = project_for_path(
            memory=proposal.memory, path=proposal.project_path, remote=proposal.project_remote
        )
    if note:
        return edit_note(note=note, actor=actor, expected_version=version, **fields)
    if proposal.replaces and (replaces := _still_as_seen(proposal)):
        return replace_notes(memory=proposal.memory, actor=actor, replaces=replaces, **fields)
    return add_note(memory=proposal.memory, actor=actor, **fields)
