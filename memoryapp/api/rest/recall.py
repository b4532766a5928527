from typing import Any, Literal
from uuid import UUID

from ninja import Router
from pydantic import BaseModel, Field

from memoryapp.api.rest.auth import ApiRequest, any_token
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.places import known_project
from memoryapp.api.rest.shapes import Input
from memoryapp.context.records import conversation_for, session_key
from memoryapp.models import Conversation, Project, Why
from memoryapp.recall.pipeline import recall as recall_notes

router = Router(tags=["recall"])


class RecallIn(Input):
    message: str
    project: str | None = Field(
        None, description="A path. One that no project has recalls global notes only."
    )
    project_id: UUID | None = None
    conversation: str | None = Field(
        None, max_length=255, description="Your own id for a chat. A note is then given to it only once."
    )
    dry_run: bool = Field(False, description="Keep no receipt.")


class Mention(BaseModel):
    id: UUID
    why: Why


class Retracted(Mention):
    version: int


class Sent(Retracted):
    text: str
    tokens: int


class RecallOut(BaseModel):
    text: str = Field(description="The block to give the model.")
    tokens: int
    sent: list[Sent]
    left_out: list[Mention] = Field(description="The nearest misses.")
    left_out_counts: dict[str, int]
    retracted: list[Retracted]
    mode: Literal["hybrid", "keyword"]
    receipt: UUID | None


@router.post("/recall", auth=any_token, response={200: RecallOut, **REFUSALS})
def recall(request: ApiRequest, body: RecallIn) -> dict[str, Any]:
    project = known_project(request.memory, body.project, body.project_id)
    return recall_notes(
        memory=request.memory,
        message=body.message,
        project=project,
        conversation=_conversation(request, body, project),
        agent=request.agent,
        dry_run=body.dry_run,
    ).as_json()


def _conversation(request: ApiRequest, body: RecallIn, project: Project | None) -> Conversation | None:
    if not body.conversation:
        return None
    if body.dry_run:
        return request.memory.conversations.filter(external_id=session_key(body.conversation)).first()
    return conversation_for(
        memory=request.memory,
        external_id=body.conversation,
        source=Conversation.Source.API,
        agent=request.agent,
        project=project,
    )
