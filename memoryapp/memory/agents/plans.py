"""A proposal's resulting note, worked out once. Prompts show it, holds check it, and allowing saves it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Unpack
from uuid import UUID

from memoryapp.errors import Code, Refusal
from memoryapp.formats.check_wording import CHECK_FIELDS
from memoryapp.formats.note_fields import WORDING, Shape, is_set
from memoryapp.memory.changes import Actor, Edit, Result, apply_changes
from memoryapp.memory.confidential import public_fields
from memoryapp.memory.locating import unsaved_project
from memoryapp.memory.notes import NoteFields, delete_note, following_title
from memoryapp.memory.projects import project_for_path
from memoryapp.memory.replacing import inherited_from, last_day_of, put_in_place, with_text
from memoryapp.memory.validation import CLEANERS
from memoryapp.models import Category, Note, Origin, Project, Proposal
from memoryapp.models.notes import EDITABLE_FIELDS
from memoryapp.text import is_blank, suggest_title, text_key, title_for

Action = Proposal.Action
# Where no user decides, no one can confirm a secret.
NOBODY = Actor()


# What the user changes before allowing. A project that is not saved yet stands for the proposal's new folder.
Edits = NoteFields


@dataclass(frozen=True)
class Plan:
    proposal: Proposal
    action: str
    # As it would stand. This object is never saved itself.
    note: Note
    # The note that is changed or deleted: the one that the agent named, or one that has this text already.
    target: Note | None
    replaces: Sequence[Note]
    # What has become of the notes that the agent named, where that stands in the way.
    lost: Sequence[str]
    edited: bool
    # Stands for all that went into it besides the user's choices, to tell whether it is still as shown.
    key: str

    def is_as_shown(self, seen: str) -> bool:
        """The user may have chosen a note to replace, or another, since `seen` was the key."""
        (basis, *replaced), (seen_basis, *seen_replaced) = self.key.split("-"), seen.split("-")
        return basis == seen_basis and (replaced == seen_replaced or replaced[:1] != seen_replaced[:1])

    @property
    def changed_fields(self) -> list[str]:
        target = self.target
        return [
            name
            for name in EDITABLE_FIELDS
            if not target or getattr(target, name) != getattr(self.note, name)
        ]

    @property
    def new_wording(self) -> list[str]:
        """The prose that it brings. Lists hold patterns and the like, and are left out."""
        prose = [name for name, field in WORDING.items() if field.shape is not Shape.LIST]
        return [getattr(self.note, name) for name in prose if name in self.changed_fields]

    @property
    def touched(self) -> list[Note]:
        return [self.target, *self.replaces] if self.target else list(self.replaces)

    @property
    def new_folder(self) -> str:
        """The folder that becomes a project only once this is allowed."""
        project = self.note.project
        return project.path if project and project._state.adding else ""


def plan_for(
    proposal: Proposal,
    *,
    replace: Note | None = None,
    as_new: bool = False,
    same_text: Iterable[Note] | None = None,
    **edits: Unpack[Edits],
) -> Plan:
    """It changes nothing.

    `replace` is a note that the user has the save replace, which fills the fields that `edits` leave open.
    `as_new` leaves alone the notes that the agent named. `same_text` spares a query: see `with_text`.
    """
    action, named = proposal.action, proposal.note if proposal.action != Action.SAVE else None
    if action == Action.FORGET and (as_new or replace):
        raise Refusal(Code.INVALID, "This asks to forget a note, so there is nothing to save.")
    target, replaces = named, replaced_notes(proposal)
    values, lost = _proposed_values(proposal, target), _lost(proposal, target, replaces)
    basis = [_facts(note) for note in (Note(**values), *filter(None, [target]), *replaces)]
    if as_new:
        action, target, replaces, lost = Action.SAVE, None, [], []
    if replace and action == Action.SAVE:
        replaces, lost = [replace], []
        values |= _filled_from(replace, values)
    chosen = {} if action == Action.FORGET else _with_edits(values, edits)
    edited = any(_stored(chosen[name]) != _stored(values[name]) for name in chosen)
    values |= chosen

    if action == Action.SAVE:
        project, key = values["project"], text_key(values["text"])
        same_text = with_text(proposal.memory, [values["text"]]) if same_text is None else same_text
        twin = next((note for note in same_text if (note.project, note.text_key) == (project, key)), None)
        if twin and twin not in replaces:
            if twin.is_expired:
                # Said again after its last day, it holds again.
                replaces = [*replaces, twin]
            elif replaces:
                target = twin
            else:
                target, values = twin, {name: getattr(twin, name) for name in EDITABLE_FIELDS}
            if proposal.replaces:
                basis.append(_facts(twin))
    note = Note(memory=proposal.memory, replaced_by_id=target.replaced_by_id if target else None, **values)
    digest = hashlib.sha256(repr(basis).encode()).hexdigest()[:16]
    if replace:
        digest += f"-{replace.pk.hex[:8]}-{replace.version}"
    return Plan(proposal, action, note, target, replaces, lost, edited, digest)


def carry_out(plan: Plan, decider: Actor = NOBODY) -> Result:
    """Save just what was planned. Call it with the memory locked since the plan was made."""
    proposal, memory, target = plan.proposal, plan.proposal.memory, plan.target
    said_by_user = proposal.evidence == Proposal.Evidence.FOUND and not proposal.learned
    actor = Actor(
        origin=Origin.LEARNED if proposal.learned else Origin.CHAT,
        agent=proposal.agent,
        conversation=proposal.conversation,
        said_by_user=said_by_user or plan.edited,
        allow_secrets=decider.allow_secrets,
        to_confirm=decider.to_confirm,
    )
    version = proposal.based_on_version if plan.action != Action.SAVE else None
    if target and plan.action == Action.FORGET:
        return delete_note(note=target, actor=actor, expected_version=version)
    if plan.lost:
        is_gone = any(note.deleted_at or note.replaced_by_id for note in plan.touched)
        code = Code.CONFLICT if is_gone else Code.STALE_VERSION
        raise Refusal(code, f"{' '.join(plan.lost)} So nothing was changed.")
    fields = {name: getattr(plan.note, name) for name in EDITABLE_FIELDS}
    if plan.new_folder:
        fields["project"] = project_for_path(
            memory=memory, path=plan.new_folder, remote=proposal.project_remote
        )
    if plan.replaces:
        return put_in_place(
            memory=memory, actor=actor, replaces=plan.replaces, successor=target, fields=fields
        )
    return apply_changes(memory=memory, actor=actor, edits=[Edit(target, fields, version)])[0]


def replaced_notes(proposal: Proposal) -> list[Note]:
    """Those that the agent named, as they are now, without any that were erased."""
    ids = [UUID(each["id"]) for each in proposal.replaces]
    notes = proposal.memory.notes.filter(erased_at=None).select_related("project", "category").in_bulk(ids)
    return [notes[note_id] for note_id in ids if note_id in notes]


def new_project(proposal: Proposal) -> Project:
    """A stand-in for the project that its folder would become, unless an earlier save has made that."""
    memory, path = proposal.memory, proposal.project_path
    made = memory.projects.current().filter(path=path, remote=proposal.project_remote).first()
    return made or unsaved_project(memory, path)


def _proposed_values(proposal: Proposal, target: Note | None) -> dict[str, Any]:
    """The fields that an update or a forget leaves alone are the note's, as it is by now."""
    values = {
        name: getattr(target if target and name not in proposal.changed_fields else proposal, name)
        for name in EDITABLE_FIELDS
    }
    if proposal.project_path:
        values["project"] = new_project(proposal)
    if target and values["text"] != target.text:
        values["title"] = following_title(target, text=values["text"], title=values["title"])
    return values


def _filled_from(old: Note, values: dict[str, Any]) -> dict[str, Any]:
    offered: dict[str, Any] = {**inherited_from([old]), "expires_on": last_day_of([old])}
    empty = {name: value for name, value in offered.items() if not is_set(name, values[name])}
    filled = empty | {"project": old.project, "send": old.send, "kind": old.kind}
    own = (*CHECK_FIELDS, "send") if values["commands"] else ()
    return {name: value for name, value in filled.items() if name not in own}


def _with_edits(values: dict[str, Any], edits: Edits) -> dict[str, Any]:
    given: dict[str, Any] = dict(public_fields(edits))
    title = given.pop("title", None)
    chosen = {name: CLEANERS[name](value) if name in CLEANERS else value for name, value in given.items()}
    text = chosen.get("text", values["text"])
    if title is None:
        chosen["title"] = title_for(text, title=values["title"], earlier=[values["text"]])
    else:
        chosen["title"] = suggest_title(text) if is_blank(title) else CLEANERS["title"](title)
    return chosen


def _lost(proposal: Proposal, target: Note | None, replaces: Sequence[Note]) -> list[str]:
    if proposal.action == Action.FORGET:
        return []
    seen = {UUID(each["id"]): each["version"] for each in proposal.replaces}
    lost = []
    for note in [target] if target else replaces:
        version = seen.get(note.pk, note.version)
        if note.deleted_at or note.replaced_by_id:
            lost.append(f"“{note.title}” has been {'deleted' if note.deleted_at else 'replaced'}.")
        elif version != note.version and not note.versions.filter(number=version, text=note.text).exists():
            # With another text, it may no longer be outdated.
            lost.append(f"“{note.title}” has changed since this was proposed.")
    return lost


def _facts(note: Note) -> list[object]:
    return [_stored(getattr(note, name)) for name in EDITABLE_FIELDS]


def _stored(value: object) -> object:
    if isinstance(value, Project | Category):
        # A folder is the same scope before and after it becomes a project.
        return getattr(value, "path", "") or value.pk
    return str(value) if isinstance(value, str) else value
