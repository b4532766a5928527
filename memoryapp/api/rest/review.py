from uuid import UUID

from ninja import Query, Router
from pydantic import BaseModel, Field

from memoryapp.api.rest.auth import ApiRequest
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.shapes import Page, Paging
from memoryapp.memory.review.finding import current_items, set_dismissed
from memoryapp.models import ReviewItem

router = Router(tags=["review"])


class ReviewItemOut(BaseModel):
    id: UUID
    reason: ReviewItem.Reason
    notes: list[UUID] = Field(description="Of those that are alike, the oldest comes first.")


def show_item(item: ReviewItem) -> ReviewItemOut:
    return ReviewItemOut(
        id=item.pk, reason=ReviewItem.Reason(item.reason), notes=[note.pk for note in item.notes]
    )


@router.get("/review", response={200: Page[ReviewItemOut], **REFUSALS})
def list_items(request: ApiRequest, paging: Query[Paging]) -> Page[ReviewItemOut]:
    """What deserves a look, in all scopes, the costliest first."""
    return paging.page_of(current_items(request.memory), show_item)


@router.post("/review/{item_id}/dismiss", response={200: ReviewItemOut, **REFUSALS})
def dismiss_item(request: ApiRequest, item_id: UUID) -> ReviewItemOut:
    """It stays away until the text of one of its notes changes."""
    return show_item(set_dismissed(memory=request.memory, item_id=item_id, dismissed=True))
