"""Activity's record of changes to settings and tokens, which an agent with a shell could also have made."""

from memoryapp.memory.locking import touch
from memoryapp.models import Memory
from memoryapp.text import shorten


def note_setting_change(memory: Memory, description: str) -> None:
    """Call it with the memory locked. It raises the revision, which orders it among changes to notes."""
    touch(memory)
    memory.setting_changes.create(revision=memory.revision, description=shorten(description, 255))


def setting_in_words(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else str(value) or "none"
