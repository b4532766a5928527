from datetime import date, datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from memoryapp.api.rest.places import PlaceIn
from memoryapp.api.rest.shapes import LARGEST_INTEGER, Input, Paging
from memoryapp.formats.note_fields import FIELDS, Shape, with_options
from memoryapp.memory.listing import Order, State
from memoryapp.models import Kind, Note, NoteVersion, Origin, Send, Source
from memoryapp.models.notes import CONTENT_FIELDS


@with_options("reply")
class NoteState(BaseModel):
    title: str
    text: str
    kind: Kind
    category: str | None = Field(description="The category's name.")
    category_id: UUID | None
    project: str | None = Field(description="The project's path; null for a global note.")
    project_id: UUID | None
    send: Send
    enabled: bool
    replaced_by: UUID | None
    version: int
    noted_on: date | None
    agent: str | None
    created_at: datetime
    deleted_at: datetime | None


class NoteOut(NoteState):
    id: UUID
    source: Source
    tokens: int
    updated_at: datetime
    last_sent_at: datetime | None


class VersionOut(NoteState):
    origin: Origin


@with_options("request")
class NoteFieldsIn(PlaceIn):
    read_only = frozenset(
        {
            "id",
            "source",
            "tokens",
            "agent",
            "noted_on",
            "created_at",
            "updated_at",
            "deleted_at",
            "last_sent_at",
            "replaced_by",
        }
    )

    title: str | None = None
    kind: Kind | None = None
    send: Send | None = None
    enabled: bool | None = None
    quote: str | None = Field(None, description="For agents: the user's words that back this.")
    allow_secrets: bool = Field(False, description="For the owner: save it though it seems to hold a secret.")

    def plain_fields(self) -> dict[str, Any]:
        given = self.model_dump(include=set(CONTENT_FIELDS), exclude_unset=True)
        return {
            name: value
            for name, value in given.items()
            if value is not None or FIELDS[name].shape is Shape.DAY
        }


class NoteIn(NoteFieldsIn):
    read_only = NoteFieldsIn.read_only | {"version"}

    text: str
    replaces: list[UUID] = Field([], description="Notes in its scope that it takes the place of.")


class NotePatch(NoteFieldsIn):
    text: str | None = None
    version: int | None = Field(None, description="Refuse with 409 unless the note is at this version.")


class UseOut(BaseModel):
    sent: int = Field(description="Conversations, as are `listed` and `opened`.")
    listed: int
    opened: int
    tokens: int
    stops: int


class RestoreIn(Input):
    version: int | None = Field(None, ge=0, le=LARGEST_INTEGER)


class NoteQuery(Paging):
    q: str = ""
    scope: Literal["global"] | None = None
    project: str | None = None
    project_id: UUID | None = None
    category: str | None = None
    category_id: UUID | None = None
    kind: Kind | None = None
    source: Source | None = None
    agent: str = Field("", description="The name of the agent that saved them.")
    state: State | None = None
    sort: Order | None = None
    deleted: bool = False


def show_note(note: Note) -> NoteOut:
    return NoteOut(
        **_state(note),
        id=note.pk,
        version=note.version,
        source=Source(note.source),
        tokens=note.tokens,
        updated_at=note.updated_at,
        last_sent_at=note.last_sent_at,
    )


def show_version(version: NoteVersion) -> VersionOut:
    return VersionOut(**_state(version), version=version.number, origin=Origin(version.origin))


def _state(row: Note | NoteVersion) -> dict[str, Any]:
    copied = (*CONTENT_FIELDS, "category_id", "project_id", "noted_on", "created_at", "deleted_at")
    return {
        **{name: getattr(row, name) for name in copied},
        "category": row.category.name if row.category else None,
        "project": row.project.path if row.project else None,
        "agent": row.agent_name or None,
        "replaced_by": row.replaced_by_id,
    }
