from datetime import datetime
from uuid import UUID

from ninja import Query, Router
from pydantic import BaseModel

from memoryapp.api.rest.auth import ApiRequest, actor_of
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.note_shapes import NoteOut, show_note
from memoryapp.api.rest.shapes import Page, Paging
from memoryapp.errors import Code, Refusal
from memoryapp.memory import undo
from memoryapp.models import Change, Origin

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
    return paging.page_of(undo.with_undo_state(request.memory.changes.all()), show_change)


@router.post("/changes/{change_id}/undo", response={200: UndoneOut, **REFUSALS})
def undo_change(request: ApiRequest, change_id: UUID) -> UndoneOut:
    changes = undo.with_undo_state(request.memory.changes.filter(pk=change_id))
    change = changes.first()
    if change is None:
        raise Refusal(Code.NOT_FOUND, "There is no such change.")
    result = undo.undo_change(change=change, actor=actor_of(request))
    return UndoneOut(**dict(show_change(changes.get())), note=show_note(result.note))
