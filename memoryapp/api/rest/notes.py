from typing import Any
from uuid import UUID

from ninja import Query, Router, Status

from memoryapp.api.rest import notes_for_agents
from memoryapp.api.rest.auth import ApiRequest, actor_of, any_token, require_owner
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.note_shapes import (
    NoteIn,
    NoteOut,
    NotePatch,
    NoteQuery,
    RestoreIn,
    UseOut,
    VersionOut,
    show_note,
    show_version,
)
from memoryapp.api.rest.places import chosen_places, known_project
from memoryapp.api.rest.proposals import Proposed
from memoryapp.api.rest.shapes import Page, Paging
from memoryapp.memory import notes
from memoryapp.memory.agents.guards import check_memory_on
from memoryapp.memory.categories import find_category, get_category
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.listing import ANY, NoteFilter, filtered_notes
from memoryapp.memory.locking import locked
from memoryapp.memory.replacing import notes_to_replace, replace_notes
from memoryapp.memory.uses import totals_of, uses_of

router = Router(tags=["notes"])


@router.get("/notes", auth=any_token, response={200: Page[NoteOut], **REFUSALS})
def list_notes(request: ApiRequest, query: Query[NoteQuery]) -> Page[NoteOut]:
    """Newest first, or best first with `q`. An agent sees only the notes that are on."""
    memory = request.memory
    if query.deleted:
        require_owner(request)
    if not request.agent.is_owner:
        check_memory_on(memory, next_step="Tell the user that you can't search their notes.")
    project = known_project(memory, query.project, query.project_id)
    category = find_category(memory=memory, name=query.category) if query.category else None
    if query.category_id:
        category = get_category(memory=memory, category_id=query.category_id)
    if (query.project and not project) or (query.category and not category):
        return Page(items=[], count=0)
    wanted = NoteFilter(
        query=query.q,
        project=project or (None if query.scope else ANY),
        category=category or ANY,
        kind=query.kind or "",
        source=query.source or "",
        agent=query.agent,
        state=query.state or "",
        order=query.sort or "",
        deleted=query.deleted,
        only_searchable=not request.agent.is_owner,
    )
    return query.page_of(filtered_notes(memory=memory, wanted=wanted), show_note)


@router.post("/notes", auth=any_token, response={201: NoteOut, 200: NoteOut, 202: Proposed, **REFUSALS})
def add_note(request: ApiRequest, body: NoteIn) -> Status[Any]:
    """201: saved. 200: it was there already. 202: an agent's save waits for approval."""
    if not request.agent.is_owner:
        return notes_for_agents.remember(request, body)
    actor = actor_of(request, allow_secrets=body.allow_secrets)
    with locked(request.memory):
        fields = body.plain_fields() | chosen_places(request.memory, body)
        if replaces := notes_to_replace(request.memory, body.replaces):
            result = replace_notes(memory=request.memory, actor=actor, replaces=replaces, **fields)
        else:
            result = notes.add_note(memory=request.memory, actor=actor, **fields)
    return Status(201 if result.change else 200, show_note(result.note))


@router.get("/notes/{note_id}", response={200: NoteOut, **REFUSALS})
def read_note(request: ApiRequest, note_id: UUID) -> NoteOut:
    return show_note(notes.get_note(memory=request.memory, note_id=note_id))


@router.patch("/notes/{note_id}", auth=any_token, response={200: NoteOut, 202: Proposed, **REFUSALS})
def edit_note(request: ApiRequest, note_id: UUID, body: NotePatch) -> Status[Any]:
    if not request.agent.is_owner:
        return notes_for_agents.update(request, note_id, body)
    actor = actor_of(request, allow_secrets=body.allow_secrets)
    with locked(request.memory):
        note = notes.get_note(memory=request.memory, note_id=note_id)
        fields = body.plain_fields() | chosen_places(request.memory, body)
        result = notes.edit_note(note=note, actor=actor, expected_version=body.version, **fields)
    return Status(200, show_note(result.note))


@router.delete("/notes/{note_id}", auth=any_token, response={204: None, 202: Proposed, **REFUSALS})
def delete_note(request: ApiRequest, note_id: UUID, erase: bool = False) -> Status[Any]:
    """Moves it to Recently deleted. With `erase`, which is the owner's alone, it is gone for good."""
    if erase:
        require_owner(request)
    if not request.agent.is_owner:
        return notes_for_agents.forget(request, note_id)
    note = notes.get_note(memory=request.memory, note_id=note_id)
    notes.delete_note(note=note, actor=actor_of(request))
    if erase:
        erase_notes(memory=request.memory, notes=[note])
    return Status(204, None)


@router.get("/notes/{note_id}/versions", response={200: Page[VersionOut], **REFUSALS})
def list_versions(request: ApiRequest, note_id: UUID, paging: Query[Paging]) -> Page[VersionOut]:
    """Newest first."""
    note = notes.get_note(memory=request.memory, note_id=note_id)
    return paging.page_of(note.versions.select_related("project", "category"), show_version)


@router.get("/notes/{note_id}/use", response={200: UseOut, **REFUSALS})
def show_use(request: ApiRequest, note_id: UUID) -> UseOut:
    """What the note has done, as far as its receipts are still kept."""
    note = notes.get_note(memory=request.memory, note_id=note_id)
    return UseOut(**totals_of(note, uses_of(note))._asdict())


@router.post("/notes/{note_id}/restore", response={200: NoteOut, **REFUSALS})
def restore_note(request: ApiRequest, note_id: UUID, body: RestoreIn | None = None) -> NoteOut:
    """From Recently deleted, or to an earlier `version`."""
    note = notes.get_note(memory=request.memory, note_id=note_id)
    result = notes.restore_note(note=note, actor=actor_of(request), version=body.version if body else None)
    return show_note(result.note)
