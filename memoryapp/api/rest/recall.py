from typing import Annotated, Any, Literal
from uuid import UUID

from ninja import Router
from pydantic import BaseModel, Field

from memoryapp import limits
from memoryapp.api.rest.auth import ApiRequest, any_token
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.places import known_project
from memoryapp.api.rest.shapes import Input
from memoryapp.context.records import conversation_at_once, session_key
from memoryapp.formats.file_patterns import MOST_FILES
from memoryapp.memory.checkouts import files_by_project
from memoryapp.memory.paths import checkout_root
from memoryapp.models import Conversation, Project, Why
from memoryapp.models.receipts import Ground
from memoryapp.recall.appending import recall as recall_notes
from memoryapp.recall.pipeline import Recipient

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
    index: bool = Field(False, description="List the other notes by title, and push only the sure matches.")
    files: list[Annotated[str, Field(max_length=limits.PATH_LENGTH)]] = Field(
        [], max_length=MOST_FILES, description="The files in use: absolute, or from the project's folder."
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
    ground: Ground | None = Field(
        None, exclude_if=lambda ground: not ground, description="Beside the index: what made it a sure match."
    )


class Listed(BaseModel):
    id: UUID
    title: str


class RecallOut(BaseModel):
    text: str = Field(description="The block to give the model.")
    tokens: int = Field(description="What counts against the budget: the notes' text and the index.")
    block_tokens: int = Field(description="The whole of `text`, tags included.")
    sent: list[Sent]
    listed: list[Listed]
    unlisted: int = Field(description="How many more notes the index had no room for.")
    left_out: list[Mention] = Field(description="The nearest misses.")
    left_out_counts: dict[str, int]
    retracted: list[Retracted]
    mode: Literal["hybrid", "keyword"]
    receipt: UUID | None


@router.post("/recall", auth=any_token, response={200: RecallOut, **REFUSALS})
def recall(request: ApiRequest, body: RecallIn) -> dict[str, Any]:
    project = known_project(request.memory, body.project, body.project_id)
    checkout = checkout_root(body.project or "")
    recipient = Recipient(
        memory=request.memory,
        project=project,
        conversation=_conversation(request, body, project),
        agent=request.agent,
        checkout=checkout,
        files_elsewhere=files_by_project(request.memory, body.files, own_checkout=checkout),
        can_open_notes=body.index,
    )
    recalled = recall_notes(recipient, body.message, files=body.files)
    if not body.dry_run:
        recalled.save()
    return recalled.as_json()


def _conversation(request: ApiRequest, body: RecallIn, project: Project | None) -> Conversation | None:
    if not body.conversation:
        return None
    if body.dry_run:
        return request.memory.conversations.filter(external_id=session_key(body.conversation)).first()
    return conversation_at_once(
        memory=request.memory,
        external_id=body.conversation,
        source=Conversation.Source.API,
        agent=request.agent,
        project=project,
    )
