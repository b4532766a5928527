"""Sending the instructions that the user chose to keep, once after each compaction."""

from collections.abc import Callable

from memoryapp.chat.requests.kept_instructions import kept_instructions
from memoryapp.formats.memory_block import escape
from memoryapp.models import HookSession
from memoryapp.models.transactions import write_transaction
from memoryapp.text import text_key

PREAMBLE = "Earlier in this conversation the user gave these instructions, and they still hold:"


def due_instructions(session: HookSession, fits: Callable[[str], bool]) -> str:
    """Marks them as sent. Those that don't fit stay due, for the next message."""
    if session.instructions_sent is None:
        return ""
    chosen: list[str] = []
    for text in kept_instructions(session.conversation):
        if text_key(text) not in session.instructions_sent and fits(_render([*chosen, text])):
            chosen.append(text)
    if not chosen:
        return ""
    session.instructions_sent += map(text_key, chosen)
    with write_transaction():
        session.save(update_fields=["instructions_sent"])
    return _render(chosen)


def _render(instructions: list[str]) -> str:
    return "\n".join([PREAMBLE, *(f"- {escape(text)}" for text in instructions)])
