"""You keep saying, for a page that also loads repeats.css."""

from typing import Any

from django import template

from memoryapp.formats.learning import SKILL
from memoryapp.learning.repeats.listing import listed, open_repeats
from memoryapp.models import Memory
from memoryapp.web.memory.place import Place

register = template.Library()
SHOWN = 10


@register.inclusion_tag("repeats/_list.html")
def you_keep_saying(memory: Memory, place: Place, has_notes: object) -> dict[str, Any]:
    """A project's own, and in the Global view those of all. It starts folded above a list of notes."""
    if place.section != "scope" or place.is_filtered or place.lacks_project:
        return {}
    repeats = list(open_repeats(memory, place.project))
    return {
        "repeats": listed(memory, repeats[:SHOWN]),
        "count": len(repeats),
        "place": place,
        "is_open": not has_notes,
        "skill": SKILL,
    }
