"""Tokens for agents and scripts. Each is shown once and stored as a hash."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.memory.locking import locked
from memoryapp.memory.setting_changes import note_setting_change
from memoryapp.memory.validation import clean_choice, required_line
from memoryapp.models import Agent, Memory, Role
from memoryapp.models.deferred import PATIENCE_SECONDS
from memoryapp.models.transactions import DatabaseBusy, sole_writer
from memoryapp.text import storable

PREFIX = "mapp_"
LAST_SEEN_STEP = timedelta(minutes=1)


def digest(token: str) -> str:
    """A fast hash will do: tokens are random, so there is nothing to guess."""
    return hashlib.sha256(storable(token).encode()).hexdigest()


def create_token(*, memory: Memory, name: str, role: str = Role.MAIN, client: str = "") -> tuple[Agent, str]:
    token = PREFIX + secrets.token_urlsafe(32)
    with locked(memory):
        agent = memory.agents.create(
            name=required_line(name, limits.AGENT_NAME_LENGTH, field="name"),
            role=clean_choice(role, Role, field="role"),
            client=client,
            token_hash=digest(token),
        )
        note_setting_change(memory, f"Token made for {agent.name} ({agent.get_role_display()})")
    return agent, token


def token_holder(token: str) -> Agent:
    """The token's holder, with its memory and tenant loaded."""
    holders = Agent.objects.select_related("memory__tenant").filter(
        token_hash=digest(token.strip()),
        revoked_at=None,
        memory__user__is_active=True,
        memory__tenant__memberships__user=F("memory__user"),
    )
    agent = next(iter(holders.order_by()), None)
    if agent is None:
        message = "The token is missing, wrong or revoked. Make a new one on the Agents page."
        raise Refusal(Code.UNAUTHORIZED, message)
    return agent


def authenticate(token: str) -> Agent:
    """The token's holder, noted as seen."""
    agent, now = token_holder(token), timezone.now()
    if agent.last_seen_at is None or now - agent.last_seen_at > LAST_SEEN_STEP:
        agent.last_seen_at = now
        # Not worth waiting for: the next request notes it too.
        with suppress(DatabaseBusy), sole_writer(PATIENCE_SECONDS):
            agent.save(update_fields=["last_seen_at"])
    return agent


def revoke(*, agent: Agent) -> None:
    if agent.is_builtin:
        raise Refusal(Code.FORBIDDEN, "The built-in chat has no token to revoke.")
    with locked(agent.memory):
        if not agent.revoked_at:
            agent.revoked_at = timezone.now()
            agent.save(update_fields=["revoked_at"])
            note_setting_change(agent.memory, f"Token revoked for {agent.name}")
