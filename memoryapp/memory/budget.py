"""The budget for notes that go with every message. It counts their text, and not our tags."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Sum

from memoryapp.errors import Code, Refusal
from memoryapp.models import Memory, Project

NEARLY_FULL = 0.85
WAY_OUT = "Shorten it, or save it as When relevant."
MAKE_ROOM = "Make room first: shorten or switch off some notes, or send them When relevant."


@dataclass(frozen=True)
class Meter:
    global_tokens: int
    project_tokens: int
    limit: int
    # For Global: the tokens of the fullest project, in which a new global note must fit too.
    fullest_project: int

    @property
    def used(self) -> int:
        return self.global_tokens + self.project_tokens

    @property
    def taken(self) -> int:
        return self.used + self.fullest_project

    @property
    def left(self) -> int:
        return max(self.limit - self.taken, 0)

    @property
    def nearly_full(self) -> bool:
        return self.taken >= self.limit * NEARLY_FULL


def meter(*, memory: Memory, project: Project | None = None) -> Meter:
    own = tokens_by_scope(memory)
    return Meter(
        global_tokens=own.pop(None, 0),
        project_tokens=own.get(project.pk, 0) if project else 0,
        limit=memory.budget,
        fullest_project=0 if project else max(own.values(), default=0),
    )


def room_left(*, memory: Memory, project: Project | None) -> int:
    """How many more Every-message tokens fit in a scope. A global note must fit in every project."""
    own = tokens_by_scope(memory)
    scopes = [project.pk] if project else [None, *own]
    return max(memory.budget - max(_total(own, scope) for scope in scopes), 0)


@contextmanager
def guarding_budget(memory: Memory, *, way_out: str = WAY_OUT) -> Iterator[None]:
    """Refuse what happens inside if it takes any project further past the budget.

    Use it within `locked(memory)`, which the refusal then rolls back.
    """
    before, limit_before = tokens_by_scope(memory), memory.budget
    yield
    after = tokens_by_scope(memory)
    worse = [
        scope
        for scope in [None, *after]
        if _total(after, scope) - memory.budget > max(_total(before, scope) - limit_before, 0)
    ]
    if worse:
        scope = max(worse, key=lambda scope: _total(after, scope))
        size = _total(after, scope)
        where = f" in {memory.projects.get(pk=scope).name}" if scope else ""
        raise Refusal(
            Code.OVER_BUDGET,
            f"Notes sent with every message{where} would come to {size:,} tokens, "
            f"and the budget is {memory.budget:,}. {way_out}",
            size=size,
            limit=memory.budget,
        )


def tokens_by_scope(memory: Memory) -> dict[UUID | None, int]:
    always = memory.notes.sent_always()
    return dict(always.order_by().values_list("project").annotate(total=Sum("tokens")))


def _total(own: dict[UUID | None, int], scope: UUID | None) -> int:
    return own.get(None, 0) + (own.get(scope, 0) if scope else 0)
