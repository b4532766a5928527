"""Making, finding and editing categories. Deleting one takes its notes along: see clearing.py."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.private import has_private
from memoryapp.formats.secrets import find_secret
from memoryapp.memory.budget import guarding_budget
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.validation import required_line, within
from memoryapp.models import Category, Memory
from memoryapp.text import fold, shorten, tidy

MAKE_ROOM = "Shorten or switch off some of this category's notes, or send them When relevant."


def live_categories(memory: Memory) -> QuerySet[Category]:
    return memory.categories.filter(deleted_at=None)


def counted_categories(memory: Memory) -> QuerySet[Category]:
    """Each with `count`, its live notes in all projects."""
    counted = live_categories(memory).annotate(count=Count("notes", filter=Q(notes__deleted_at=None)))
    return counted.order_by("-is_profile", "name_key")


def profile_category(memory: Memory) -> Category:
    return memory.categories.get(is_profile=True)


def find_category(*, memory: Memory, name: str) -> Category | None:
    return live_categories(memory).filter(name_key=fold(name)).first()


def category_named(*, memory: Memory, name: str) -> Category:
    if category := find_category(memory=memory, name=name):
        return category
    names = ", ".join(live_categories(memory).values_list("name", flat=True))
    message = f"There is no category “{shorten(name, 80)}”. The categories are: {names}."
    raise Refusal(Code.INVALID, message, field="category")


def get_category(*, memory: Memory, category_id: UUID) -> Category:
    if category := live_categories(memory).filter(pk=category_id).first():
        return category
    raise Refusal(Code.NOT_FOUND, "There is no such category. It may have been deleted.", field="category")


def has_room_for_category(memory: Memory) -> bool:
    return live_categories(memory).filter(is_profile=False).count() < limits.CUSTOM_CATEGORIES


def add_category(*, memory: Memory, name: str, guidance: str = "", auto_recall: bool = True) -> Category:
    with locked(memory):
        category = Category(memory=memory, guidance=_clean_guidance(guidance), auto_recall=auto_recall)
        _set_name(category, name)
        if not has_room_for_category(memory):
            message = f"You have {limits.CUSTOM_CATEGORIES} categories, which is the limit. Delete one first."
            raise Refusal(Code.LIMIT_REACHED, message)
        category.save()
        touch(memory)
    return category


def edit_category(
    *,
    category: Category,
    name: str | None = None,
    guidance: str | None = None,
    auto_recall: bool | None = None,
) -> Category:
    memory = category.memory
    with locked(memory):
        category = get_category(memory=memory, category_id=category.pk)
        if name is not None and name != category.name:
            if category.is_profile:
                message = f"“{category.name}” is built in and cannot be renamed."
                raise Refusal(Code.FORBIDDEN, message, field="name")
            _set_name(category, name)
        if guidance is not None:
            category.guidance = _clean_guidance(guidance)
        if auto_recall is not None:
            category.auto_recall = auto_recall
        with guarding_budget(memory, way_out=MAKE_ROOM):
            category.save()
        touch(memory)
    return category


def revived(*, memory: Memory, categories: Iterable[Category | None]) -> dict[UUID | None, Category | None]:
    """Where returning notes go, by their category's id. Call it within `locked(memory)`.

    A deleted category comes back with its notes. If its name has been taken since, they join that
    category; if there is no room for it, they have none.
    """
    homes: dict[UUID | None, Category | None] = {None: None}
    for category in categories:
        if category is None or category.pk in homes:
            continue
        category.refresh_from_db()
        home = find_category(memory=memory, name=category.name)
        if home is None and has_room_for_category(memory):
            category.deleted_at = category.deleted_in = None
            category.save()
            touch(memory)
            home = category
        homes[category.pk] = home
    return homes


def _set_name(category: Category, name: str) -> None:
    name = required_line(name, limits.CATEGORY_NAME_LENGTH, field="name")
    holder = find_category(memory=category.memory, name=name)
    if holder and holder != category:
        message = f"You already have a category called “{holder.name}”. Choose another name."
        raise Refusal(Code.DUPLICATE, message, field="name")
    category.name, category.name_key = name, fold(name)


def _clean_guidance(guidance: str) -> str:
    """Every agent is given it."""
    if has_private(guidance) or find_secret(guidance):
        message = (
            "The guidance seems to hold a secret or private text, and it is sent to models. Take that out."
        )
        raise Refusal(Code.SECRET, message, field="guidance")
    return within(tidy(guidance), limits.GUIDANCE_LENGTH, field="guidance")
