"""Search and usage, across conversations."""

from datetime import date, datetime
from typing import Any, Literal
from uuid import UUID

from ninja import Query, Router, Schema
from pydantic import BaseModel, Field

from memoryapp.api.rest.auth import ApiRequest
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.shapes import Page, Paging
from memoryapp.context.usage.counting import count_usage
from memoryapp.context.usage.totals import Usage, usage_report
from memoryapp.conversations.search.finding import (
    MOST_HITS,
    conversations_of,
    project_named,
    search_conversations,
)

router = Router(tags=["conversations"])

INDEXING_SECONDS = 5


class Period(Schema):
    since: date | None = Field(None, description="The first day, in the user's time zone.")
    until: date | None = Field(None, description="The last day, in the user's time zone.")


class SearchIn(Paging, Period):
    q: str
    project: str = Field("", description="A project's folder, name or id.")
    agent: str = Field("", description="A connection's name, or a client's.")
    order: Literal["best", "newest"] = "best"


class HitOut(BaseModel):
    conversation: UUID
    external_id: str
    title: str
    role: Literal["user", "assistant", "summary", "title"]
    text: str = Field(description="The part of it that matches best.")
    at: datetime
    url: str


class HitsOut(Page[HitOut]):
    count: int = Field(description=f"How many were found, up to {MOST_HITS}.")
    complete: bool = Field(description="False while older conversations are still being indexed.")


class UsageIn(Paging, Period):
    by: Literal["day", "project", "branch", "conversation", "model", "agent"] = "day"
    limit: int = Field(10_000, ge=0, le=10_000)


class FiguresOut(BaseModel):
    calls: int
    input_tokens: int = Field(description="Cached tokens included.")
    cached_tokens: int
    output_tokens: int
    usd: float | None = Field(description="At list prices. Null when no call has a price.")
    unpriced_calls: int
    unreported_calls: int = Field(description="Those of the unpriced calls that reported no usage.")


class GroupOut(FiguresOut):
    key: str
    name: str


class UsageOut(Page[GroupOut]):
    by: str
    total: FiguresOut


@router.get("/search", response={200: HitsOut, **REFUSALS})
def search(request: ApiRequest, wanted: Query[SearchIn]) -> dict[str, Any]:
    """What the user and the agent said, titles and summaries, best first. Not every word has to match."""
    memory = request.memory
    found = search_conversations(
        memory=memory,
        query=wanted.q,
        among=conversations_of(memory, project=project_named(memory, wanted.project), agent=wanted.agent),
        since=wanted.since,
        until=wanted.until,
        newest_first=wanted.order == "newest",
        patience=INDEXING_SECONDS,
    )
    items = [hit.report() for hit in found.hits[wanted.offset : wanted.offset + wanted.limit]]
    return {"items": items, "count": len(found.hits), "complete": found.is_complete}


@router.get("/usage", response={200: UsageOut, **REFUSALS})
def usage(request: ApiRequest, wanted: Query[UsageIn]) -> dict[str, Any]:
    """Calls, tokens and cost. A call that two conversations hold counts once."""
    period = Usage(request.memory, wanted.since, wanted.until)
    count_usage(request.memory.conversations.all())
    report = usage_report(period, wanted.by)
    return report | {"items": report["items"][wanted.offset : wanted.offset + wanted.limit]}
