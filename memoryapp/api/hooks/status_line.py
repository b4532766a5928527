"""The line that only the user sees: what was recalled for a message, and what waits for them."""

from collections.abc import Sequence

from django.conf import settings
from django.db.models import Count, Max

from memoryapp.addresses import absolute_url, is_server_down
from memoryapp.api.hooks.sessions import save_soon
from memoryapp.memory.agents.proposals import waiting_proposals
from memoryapp.models import HookSession, Memory, Why
from memoryapp.recall.receipts import Sent
from memoryapp.text import counted, printable, shorten

NAMED = 3
TITLE_LENGTH = 48


def status_line(*sentences: str) -> str:
    return printable(f"memoryapp: {' '.join(filter(None, sentences))}") if any(sentences) else ""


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
    ways = [] if settings.TEAM_MODE else ["run `memoryapp inbox review` in a terminal"]
    ways.append("run `memoryapp open inbox`" if is_server_down() else f"see {absolute_url('/inbox/')}")
    return f"{counted(count, 'save waits', 'saves wait')} for your approval: {', or '.join(ways)}."
