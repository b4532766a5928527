"""Writes to /notes with an agent's token, which go through the guards and the save setting."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from ninja import Status

from memoryapp import limits
from memoryapp.api.rest.auth import ApiRequest, hides_wording
from memoryapp.api.rest.note_shapes import NoteFieldsIn, NoteIn, NotePatch, show_note
from memoryapp.api.rest.places import chosen_places
from memoryapp.api.rest.proposals import Proposed, show_proposal
from memoryapp.errors import Code, Refusal
from memoryapp.formats.note_fields import no_wording
from memoryapp.memory.agents import writes
from memoryapp.memory.agents.guards import check_may_write
from memoryapp.memory.agents.types import Caller, Outcome
from memoryapp.memory.paths import clean_folder
from memoryapp.memory.replacing import notes_to_replace
from memoryapp.models import Note


def remember(request: ApiRequest, body: NoteIn) -> Status[Any]:
    outcome = writes.remember(**_arguments(request, body), replaces=_replaced(request, body))
    return _reply(request, outcome, 201 if outcome.change else 200)


def update(request: ApiRequest, note_id: UUID, body: NotePatch) -> Status[Any]:
    arguments = _arguments(request, body)
    note = _note_in_reach(request, note_id)
    return _reply(request, writes.update(note=note, expected_version=body.version, **arguments), 200)


def forget(request: ApiRequest, note_id: UUID) -> Status[Any]:
    caller = check_may_write(Caller(request.agent))
    return _reply(request, writes.forget(caller=caller, note=_note_in_reach(request, note_id)), 204)


def _replaced(request: ApiRequest, body: NoteIn) -> list[Note]:
    ids = body.replaces[: limits.REPLACED_NOTES + 1]
    return notes_to_replace(request.memory, (_note_in_reach(request, note_id).pk for note_id in ids))


def _note_in_reach(request: ApiRequest, note_id: UUID) -> Note:
    if note := request.memory.notes.searchable().filter(pk=note_id).first():
        return note
    raise Refusal(Code.NOT_FOUND, "There is no such note.")


def _arguments(request: ApiRequest, body: NoteFieldsIn) -> dict[str, Any]:
    caller = check_may_write(Caller(request.agent))
    places = chosen_places(request.memory, body, make_project=False)
    # An unknown folder becomes a project only once the save is allowed.
    new_path = clean_folder(body.project, field="project") if body.project and "project" not in places else ""
    caller = replace(caller, project_path=new_path)
    scope = "project" if new_path else None
    return {"caller": caller, "scope": scope, "quote": body.quote, **body.plain_fields(), **places}


def _reply(request: ApiRequest, outcome: Outcome, status: int) -> Status[Any]:
    if outcome.proposal and outcome.proposal.is_waiting:
        return Status(202, Proposed(proposal=show_proposal(request, outcome.proposal)))
    if outcome.note is None:
        raise Refusal(outcome.code or Code.DENIED_BEFORE, outcome.message)
    if status == 204:
        return Status(status, None)
    shown = show_note(outcome.note)
    # What the agent has just written is no news to it.
    if not (outcome.change and status == 201) and hides_wording(request, outcome.note.pk):
        shown = shown.model_copy(update=no_wording())
    return Status(status, shown)
