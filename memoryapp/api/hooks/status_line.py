"""The line that only the user sees: what was recalled for a message, and what waits for them."""

from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.db.models import Count, Max
from django.utils import timezone

from memoryapp.addresses import absolute_url
from memoryapp.api.hooks.sessions import save_soon
from memoryapp.clients.base import CodingAgent
from memoryapp.memory.agents.history import history_of, unread
from memoryapp.memory.agents.proposals import waiting_proposals
from memoryapp.memory.agents.types import Caller
from memoryapp.models import HookSession, Memory, Saves, Why
from memoryapp.models.deferred import write_soon
from memoryapp.recall.receipts import Sent
from memoryapp.text import counted, one_line, printable, shorten

NAMED = 2
TITLE_LENGTH = 32
MANY_UNREAD, UNREAD_EVERY = 10, timedelta(days=7)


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


def unread_sentence(caller: Caller, client: CodingAgent) -> str:
    """At most once a week, whatever the project."""
    memory, project, now = caller.memory, caller.project_or_folder, timezone.now()
    may_learn = memory.enabled and memory.saves != Saves.OFF and not caller.agent.only_reads
    is_due = not memory.told_of_unread or memory.told_of_unread < now - UNREAD_EVERY
    if not (may_learn and is_due and client.skill_call and project and project.recording):
        return ""
    count = unread(history_of(project)).count()
    if count < MANY_UNREAD:
        return ""
    memory.told_of_unread = now
    write_soon(_save_told_of_unread, memory_id=str(memory.pk), at=now.isoformat())
    # A set-up that sees no commands is from before the skill.
    first = (
        ""
        if caller.agent.sees_commands or settings.TEAM_MODE
        else f"run `memoryapp connect {client.key}`, then "
    )
    return f"{count:,} past sessions here are unread. To learn from them, {first}type {client.skill_call}"


def _save_told_of_unread(*, memory_id: str, at: str) -> None:
    Memory.objects.filter(pk=memory_id).update(told_of_unread=at)
