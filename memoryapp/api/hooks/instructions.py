"""Sending the instructions that the user chose to keep, once after each compaction."""

from collections.abc import Callable

from memoryapp.chat.requests.kept_instructions import kept_instructions
from memoryapp.formats.memory_block import escape
from memoryapp.models import HookSession
from memoryapp.text import text_key

PREAMBLE = (
    "The user said these things before the compaction, in this order. "
    "Each holds unless the summary or a later message shows that they changed it:"
)


def due_instructions(session: HookSession, fits: Callable[[str], bool]) -> list[str]:
    """Those that don't fit stay due, for the next message."""
    if session.instructions_sent is None:
        return []
    chosen: list[str] = []
    for text in kept_instructions(session.conversation):
        if text_key(text) not in session.instructions_sent and fits(render_instructions([*chosen, text])):
            chosen.append(text)
    return chosen


def mark_instructions_sent(conversation_id: str, instructions: list[str]) -> str:
    """Call it inside a write transaction. Returns the text in which they went."""
    for session in HookSession.objects.filter(conversation__pk=conversation_id) if instructions else ():
        session.instructions_sent = [*(session.instructions_sent or ()), *map(text_key, instructions)]
        session.save(update_fields=["instructions_sent"])
    return render_instructions(instructions)


def render_instructions(instructions: list[str]) -> str:
    return "\n".join([PREAMBLE, *(f"- {escape(text)}" for text in instructions)]) if instructions else ""
