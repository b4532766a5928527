from datetime import datetime
from uuid import UUID

from ninja import Query, Router
from pydantic import BaseModel, Field

from memoryapp.api.rest.auth import ApiRequest
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.places import known_project
from memoryapp.api.rest.shapes import Page, Paging
from memoryapp.learning.repeats.listing import Listed, get_repeat, listed, open_repeats, set_dismissed
from memoryapp.memory.agents.history import project_to_be

router = Router(tags=["repeats"])


class WordingOut(BaseModel):
    text: str
    conversation: UUID
    at: datetime


class RepeatOut(BaseModel):
    id: UUID
    text: str
    conversations: int
    note: UUID | None = Field(description="The note that says it.")
    since_note: int = Field(description="How many of the conversations came after that note.")
    project: str | None
    latest: list[WordingOut]


class RepeatQuery(Paging):
    project: str | None = Field(None, description="A path. Without one, those of all projects.")
    project_id: UUID | None = None


def show_repeat(found: Listed) -> RepeatOut:
    return RepeatOut(
        id=found.repeat.pk,
        text=found.text,
        conversations=found.conversations,
        note=found.note.pk if found.note else None,
        since_note=found.since,
        project=found.project.path if found.project else None,
        latest=[
            WordingOut(text=text, conversation=s.conversation_id, at=s.said_at) for s, text in found.latest
        ],
    )


@router.get("/repeats", response={200: Page[RepeatOut], **REFUSALS})
def list_repeats(request: ApiRequest, query: Query[RepeatQuery]) -> Page[RepeatOut]:
    """What the user has typed in three or more of a project's conversations, the most repeated first."""
    memory = request.memory
    project = known_project(memory, query.project, query.project_id)
    if query.project and not (project := project or project_to_be(memory, query.project)):
        return Page(items=[], count=0)
    repeats = open_repeats(memory, project)
    shown = listed(memory, list(repeats[query.offset : query.offset + query.limit]))
    return Page(items=list(map(show_repeat, shown)), count=repeats.count())


@router.post("/repeats/{repeat_id}/dismiss", response={200: RepeatOut, **REFUSALS})
def dismiss_repeat(request: ApiRequest, repeat_id: UUID) -> RepeatOut:
    """It stays away, however often it is said again."""
    repeat = get_repeat(memory=request.memory, repeat_id=repeat_id)
    set_dismissed(repeat, dismissed=True)
    return show_repeat(listed(request.memory, [repeat])[0])
