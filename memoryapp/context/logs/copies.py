"""What a conversation that was opened from a download knows of notes that never were in this memory."""

import re

from memoryapp.formats.wire.pieces import NOTE
from memoryapp.models import Conversation, SessionLog

_TAGS = re.compile(r"\A<note [^>]*>|</note>\s*\Z")


def note_text(element: str) -> str:
    return _TAGS.sub("", element)


def notes_in_copy(conversation: Conversation | None) -> dict[str, str]:
    """Their texts as last sent, by short id. Empty for any other conversation."""
    if (
        not conversation
        or not SessionLog.objects.filter(conversation=conversation, state__has_key="copy_of").exists()
    ):
        return {}
    parts = conversation.parts.filter(kind=NOTE).order_by("number").values_list("name", "text")
    return {name: note_text(text) for name, text in parts if text}
