from typing import TypeVar
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import Model, QuerySet
from django.shortcuts import get_object_or_404

from memoryapp.chat.turns import chats_of
from memoryapp.errors import Code, Refusal
from memoryapp.models import Conversation, Turn
from memoryapp.web.access import PageRequest

Row = TypeVar("Row", bound=Model)


def get_chat(request: PageRequest, conversation_id: UUID) -> Conversation:
    conversation = get_object_or_404(chats_of(request.memory).select_related("project"), pk=conversation_id)
    conversation.memory = request.memory
    return conversation


def get_turn(request: PageRequest, turn_id: UUID) -> Turn:
    return get_object_or_404(Turn, conversation__memory=request.memory, pk=turn_id)


def picked(request: PageRequest, name: str, rows: QuerySet[Row], noun: str) -> Row | None:
    """The row that an optional form field names."""
    if not (value := request.POST.get(name)):
        return None
    try:
        return rows.get(pk=value)
    except (ObjectDoesNotExist, ValidationError):
        raise Refusal(Code.NOT_FOUND, f"That {noun} is no longer there. Pick another, or none.") from None
