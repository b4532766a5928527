from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Query, Router
from pydantic import BaseModel, ConfigDict, Field

from memoryapp.api.rest import insights
from memoryapp.api.rest.auth import ApiRequest
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.shapes import Page, Paging
from memoryapp.context.figures import context_report
from memoryapp.context.privacy import listed_conversations
from memoryapp.errors import Code, Refusal
from memoryapp.models import Conversation

router = Router(tags=["conversations"])
router.add_router("", insights.router)


class ConversationOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: UUID
    title: str
    source: Conversation.Source
    client: str
    external_id: str = Field(description="The client's own session id.")
    project_id: UUID | None
    created_at: datetime
    active_at: datetime


class CompactionOut(BaseModel):
    model_config = ConfigDict(extra="allow")

    pre_tokens: int | None


class CostPartOut(BaseModel):
    model: str
    service: str = Field(description="Such as `fast`. Empty for the standard one.")
    charge: str = Field(description="Such as `input`, `cache_read`, `output` or `web_search`.")
    count: int = Field(description="Tokens, or searches.")
    usd: float


class CostOut(BaseModel):
    usd: float | None = Field(description="At list prices, calls apart included. Null when none has a price.")
    unpriced_calls: int
    unreported_calls: int = Field(description="Those of the unpriced calls that reported no usage.")
    unpriced_models: list[str]
    outdated_calls: int = Field(description="Recorded by an earlier release, and perhaps priced too low.")
    parts: list[CostPartOut]


class GrowthOut(BaseModel):
    """The first three, less the fourth, make the last call's size."""

    at_start: int | None
    measured: int | None
    unexplained: int | None
    cleared: int | None


class ContextOut(BaseModel):
    """The main thread's figures. Null is unavailable, never zero."""

    model_config = ConfigDict(extra="allow")

    calls: int
    peak: int | None
    occupancy: list[int | None]
    output_tokens: int | None
    context_window: int | None
    compactions: list[CompactionOut]
    cost: CostOut
    growth: GrowthOut


@router.get("/conversations", response={200: Page[ConversationOut], **REFUSALS})
def list_conversations(request: ApiRequest, paging: Query[Paging]) -> Page[ConversationOut]:
    """The most recently active first."""
    return paging.page_of(listed_conversations(request.memory), ConversationOut.model_validate)


@router.get("/conversations/{conversation_id}/context", response={200: ContextOut, **REFUSALS})
def read_context(request: ApiRequest, conversation_id: UUID) -> dict[str, Any]:
    conversation = request.memory.conversations.filter(pk=conversation_id).first()
    if conversation is None:
        raise Refusal(Code.NOT_FOUND, "There is no such conversation.")
    return context_report(conversation)
