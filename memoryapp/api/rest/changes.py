from contextlib import suppress
from datetime import datetime
from uuid import UUID

from django.db.models import Q
from ninja import Query, Router
from pydantic import BaseModel, Field

from memoryapp import limits
from memoryapp.api.rest.auth import ApiRequest, actor_of
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.note_shapes import NoteOut, show_note
from memoryapp.api.rest.shapes import Input, Page, Paging
from memoryapp.context.records import session_key
from memoryapp.errors import Code, Refusal
from memoryapp.memory import undo
from memoryapp.memory.undo_by_source import undo_by_source
from memoryapp.models import Change, Conversation, Memory, Origin

router = Router(tags=["changes"])


class ChangeOut(BaseModel):
    id: UUID
    action: Change.Action
    note_id: UUID
    version: int
    title: str
    text: str
    origin: Origin
    agent: str | None
    batch_id: UUID | None
    undone: bool
    can_undo: bool
    created_at: datetime


class UndoneOut(ChangeOut):
    note: NoteOut


class SourceIn(Input):
    agent: str = Field("", max_length=limits.AGENT_NAME_LENGTH, description="Its name.")
    conversation: str = Field("", max_length=255, description="Our id for it, or the client's.")
    since: datetime | None = Field(None, description="In the user's time zone, unless it says otherwise.")
    dry_run: bool = False
    seen: str | None = Field(
        None, max_length=64, description="From a dry run: undo just those changes, or none."
    )


class NamedNote(BaseModel):
    id: UUID
    title: str


class SourceUndoneOut(BaseModel):
    undone: int = Field(description="How many changes.")
    left_alone: int = Field(description="How many notes.")
    left_alone_notes: list[NamedNote]
    changes: list[UUID] = Field(description="Their ids.")
    seen: str


def show_change(change: Change) -> ChangeOut:
    return ChangeOut(
        id=change.pk,
        action=Change.Action(change.action),
        note_id=change.note_id,
        version=change.after.number,
        title=change.after.title,
        text=change.after.text,
        origin=Origin(change.after.origin),
        agent=change.agent_name or None,
        batch_id=change.batch_id,
        undone=hasattr(change, "undone_by"),
        can_undo=undo.obstacle_to_undo(change) is None,
        created_at=change.created_at,
    )


@router.get("/changes", response={200: Page[ChangeOut], **REFUSALS})
def list_changes(request: ApiRequest, paging: Query[Paging]) -> Page[ChangeOut]:
    """Newest first."""
    return paging.page_of(undo.with_undo_state(request.memory.changes.filter(part_of=None)), show_change)


@router.post("/changes/undo", response={200: SourceUndoneOut, **REFUSALS})
def undo_source(request: ApiRequest, body: SourceIn) -> SourceUndoneOut:
    """All that one agent or one conversation changed. Notes that were changed since are left alone."""
    memory = request.memory
    if (
        body.agent
        and not memory.changes.filter(agent_name=body.agent).exists()
        and not memory.agents.filter(name=body.agent).exists()
    ):
        raise Refusal(Code.NOT_FOUND, "There is no agent of that name.", field="agent")
    undone = undo_by_source(
        memory=memory,
        actor=actor_of(request),
        agent_name=body.agent,
        conversation=_conversation(memory, body.conversation) if body.conversation else None,
        since=body.since and body.since.replace(tzinfo=body.since.tzinfo or memory.zone),
        dry_run=body.dry_run,
        seen=body.seen,
    )
    named = [NamedNote(id=note.pk, title=note.title) for note in undone.left_alone]
    return SourceUndoneOut(
        undone=len(undone.changes),
        left_alone=len(named),
        left_alone_notes=named,
        changes=[change.pk for change in undone.changes],
        seen=undone.key,
    )


def _conversation(memory: Memory, name: str) -> Conversation:
    named = Q(external_id=session_key(name))
    with suppress(ValueError):
        named |= Q(pk=UUID(name))
    if conversation := memory.conversations.filter(named).first():
        return conversation
    raise Refusal(Code.NOT_FOUND, "There is no such conversation.", field="conversation")


@router.post("/changes/{change_id}/undo", response={200: UndoneOut, **REFUSALS})
def undo_change(request: ApiRequest, change_id: UUID) -> UndoneOut:
    changes = undo.with_undo_state(request.memory.changes.filter(pk=change_id))
    change = changes.first()
    if change is None:
        raise Refusal(Code.NOT_FOUND, "There is no such change.")
    result = undo.undo_change(change=change, actor=actor_of(request))
    return UndoneOut(**dict(show_change(changes.get())), note=show_note(result.note))
