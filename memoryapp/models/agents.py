from uuid import UUID

from django.db import models
from django.db.models import Q
from django.utils import timezone

from memoryapp import limits
from memoryapp.models.base import PublicModel
from memoryapp.models.memories import Memory


class Role(models.TextChoices):
    OWNER = "owner", "Owner"
    MAIN = "main", "Main agent"
    SUBAGENT = "subagent", "Sub-agent"
    TEAMMATE = "teammate", "Teammate"
    SCHEDULED = "scheduled", "Scheduled run"


class Agent(PublicModel):
    """The built-in chat, or the holder of a token. An owner token acts as the user."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="agents")
    name = models.CharField(max_length=limits.AGENT_NAME_LENGTH)
    role = models.CharField(max_length=16, choices=Role, default=Role.MAIN)
    is_builtin = models.BooleanField(default=False)
    client = models.CharField(max_length=32, blank=True)
    token_hash = models.CharField(max_length=64, blank=True)
    always_allow = models.BooleanField(default=False)
    learn_from_chats = models.BooleanField(default=False)
    # Its client may show the approval prompt. A program could answer for itself, so the owner must say so.
    ask_in_client = models.BooleanField(default=False)
    # Its hooks show the user a line on what was recalled and what waits.
    status_line = models.BooleanField(default=True)
    may_search_conversations = models.BooleanField(default=False)
    # Its hooks are known to report shell commands, as those that release 1.1 set up do not.
    sees_commands = models.BooleanField(default=False)
    last_seen_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-is_builtin", "created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["token_hash"], condition=~Q(token_hash=""), name="one_token_holder"
            ),
            models.UniqueConstraint(
                fields=["memory"], condition=Q(is_builtin=True), name="one_builtin_agent"
            ),
        ]
        indexes = [models.Index(fields=["token_hash"], name="agent_by_token")]

    @property
    def is_owner(self) -> bool:
        return self.role == Role.OWNER

    @property
    def only_reads(self) -> bool:
        return self.role not in (Role.OWNER, Role.MAIN)

    def may_speak_for(self, agent_id: UUID | str | None) -> bool:
        """In a session of that agent's: only its own token may, or one that follows it once it is revoked."""
        if str(agent_id) == str(self.pk):
            return True
        is_taken = agent_id and Agent.objects.filter(pk=agent_id, revoked_at=None).exists()
        return not self.only_reads and not is_taken


def builtin_agent(memory: Memory) -> Agent:
    return memory.agents.get(is_builtin=True)


class StoredReply(models.Model):
    """The answer to a write that carried an Idempotency-Key, kept to repeat it on a retry."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="stored_replies")
    key = models.CharField(max_length=limits.IDEMPOTENCY_KEY_LENGTH)
    request_digest = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField()
    body = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "key"], name="one_reply_per_key")]
