"""What all resources share: strict input, and paged lists."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, Generic, TypeVar

from django.http import HttpRequest
from ninja import Schema
from pydantic import BaseModel, ConfigDict, Field, model_validator

from memoryapp.errors import Code, Refusal
from memoryapp.text import shorten

T = TypeVar("T")

LARGEST_PAGE = 10_000
LARGEST_INTEGER = 2**31 - 1


class Input(BaseModel):
    """A misspelt field is an error, but what a reply added may be sent back."""

    model_config = ConfigDict(extra="forbid")
    read_only: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _drop_read_only(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        return {name: value for name, value in body.items() if name not in cls.read_only}


class Page(BaseModel, Generic[T]):
    items: list[T]
    count: int = Field(description="How many there are in all, not on this page.")


class Paging(Schema):
    limit: int = Field(100, ge=0, le=LARGEST_PAGE)
    offset: int = Field(0, ge=0, le=LARGEST_INTEGER)

    def page_of(self, rows: Any, show: Callable[[Any], T]) -> Page[T]:
        items = [show(row) for row in rows[self.offset : self.offset + self.limit]]
        return Page(items=items, count=rows.count())


def refusing_unknown_parameters(operation: Callable[..., Any]) -> Callable[..., Any]:
    """A misspelt filter would otherwise pass for one that everything matches."""

    @wraps(operation)
    def answer(request: HttpRequest, **arguments: Any) -> Any:
        declared = answer._ninja_operation.models  # type: ignore[attr-defined]
        known = {
            name
            for model in declared
            if model.__ninja_param_source__ == "query"
            for name in model.__ninja_flatten_map__
        }
        if unknown := sorted(set(request.GET) - known):
            name = shorten(unknown[0], 80)
            raise Refusal(Code.INVALID, f"'{name}': There is no such parameter.", field=name)
        return operation(request, **arguments)

    return answer
