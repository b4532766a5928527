"""The line that only the user sees: what was recalled for a message, and what waits for them."""

from collections.abc import Sequence

from django.conf import settings
from django.db.models import Count, Max

from memoryapp.addresses import absolute_url
from memoryapp.api.hooks.sessions import save_soon
from memoryapp.memory.agents.proposals import waiting_proposals
from memoryapp.models import HookSession, Memory, Why
from memoryapp.recall.receipts import Sent
from memoryapp.text import counted, one_line, printable, shorten

NAMED = 2
TITLE_LENGTH = 32


def status_line(*sentences: str) -> str:
    return printable(one_line(f"memoryapp: {' '.join(sentences)}")) if any(sentences) else ""


def recalled_sentence(sent: Sequence[Sent]) -> str:
    """Notes that go with every message are counted, as their names would be no news."""
    new = [each for each in sent if each.new]
    chosen = [f"“{shorten(each.note.title, TITLE_LENGTH)}”" for each in new if each.why != Why.ALWAYS]
    parts = chosen[:NAMED] + [f"{len(chosen) - NAMED} more"] * (len(chosen) > NAMED)
    if standing := len(new) - len(chosen):
        parts.append(counted(standing, "Every-message note"))
    return f"Recalled {', '.join(parts)}." if parts else ""


def waiting_sentence(memory: Memory, session: HookSession) -> str:
    """A session is told once, and again when more has come."""
    waiting = waiting_proposals(memory).aggregate(count=Count("pk"), newest=Max("created_at"))
    count, newest = waiting["count"], waiting["newest"]
    if not count or (session.told_of_waiting and newest <= session.told_of_waiting):
        return ""
    save_soon(session, told_of_waiting=newest.isoformat())
    way = f"see {absolute_url('/inbox/')}" if settings.TEAM_MODE else "run `memoryapp inbox review`"
    return f"{counted(count, 'save waits', 'saves wait')} for your approval: {way}."
