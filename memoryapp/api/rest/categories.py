from uuid import UUID

from ninja import Query, Router, Status
from pydantic import BaseModel

from memoryapp.api.rest.auth import ApiRequest, actor_of, any_token
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.shapes import Input, Page, Paging
from memoryapp.memory import categories, clearing
from memoryapp.models import Category

router = Router(tags=["categories"])


class CategoryOut(BaseModel):
    id: UUID
    name: str
    guidance: str
    auto_recall: bool
    count: int
    built_in: bool


class CategoryIn(Input):
    read_only = frozenset({"id", "count", "built_in"})

    name: str
    guidance: str = ""
    auto_recall: bool = True


class CategoryPatch(Input):
    read_only = CategoryIn.read_only

    name: str | None = None
    guidance: str | None = None
    auto_recall: bool | None = None


def show_category(category: Category) -> CategoryOut:
    return CategoryOut(
        id=category.pk,
        name=category.name,
        guidance=category.guidance,
        auto_recall=category.auto_recall,
        count=category.count if hasattr(category, "count") else category.notes.live().count(),
        built_in=category.is_profile,
    )


@router.get("/categories", auth=any_token, response={200: Page[CategoryOut], **REFUSALS})
def list_categories(request: ApiRequest, paging: Query[Paging]) -> Page[CategoryOut]:
    return paging.page_of(categories.counted_categories(request.memory), show_category)


@router.post("/categories", response={201: CategoryOut, **REFUSALS})
def add_category(request: ApiRequest, body: CategoryIn) -> Status[CategoryOut]:
    return Status(201, show_category(categories.add_category(memory=request.memory, **body.model_dump())))


@router.patch("/categories/{category_id}", response={200: CategoryOut, **REFUSALS})
def edit_category(request: ApiRequest, category_id: UUID, body: CategoryPatch) -> CategoryOut:
    category = categories.get_category(memory=request.memory, category_id=category_id)
    return show_category(categories.edit_category(category=category, **body.model_dump()))


@router.delete("/categories/{category_id}", response={204: None, **REFUSALS})
def delete_category(request: ApiRequest, category_id: UUID) -> Status[None]:
    """Its notes move to Recently deleted with it. Restoring one brings the category back."""
    category = categories.get_category(memory=request.memory, category_id=category_id)
    clearing.delete_category(category=category, actor=actor_of(request))
    return Status(204, None)
