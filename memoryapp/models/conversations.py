from datetime import datetime
from enum import IntFlag

from django.db import models
from django.db.models import Q
from django.utils import timezone

from memoryapp import limits
from memoryapp.models.agents import Agent
from memoryapp.models.base import PublicModel
from memoryapp.models.memories import Memory, Project


class Way(IntFlag):
    """How an outside session reached us. Rows keep the ways that saw them, so that no way doubles another."""

    HOOK = 1
    LOG = 2
    REQUEST = 4
    REPLY = 8
    # An earlier copy of the log, which has since been rewritten.
    EARLIER_LOG = 16


class Conversation(PublicModel):
    """A built-in chat or an outside agent's session, in however many ways it was seen."""

    class Source(models.TextChoices):
        CHAT = "chat", "Built-in chat"
        GATEWAY = "gateway", "Gateway"
        HOOK = "hook", "Hooks"
        LOG = "log", "Session log"
        API = "api", "API"

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="conversations")
    # How it was first seen.
    source = models.CharField(max_length=16, choices=Source)
    client = models.CharField(max_length=32, blank=True)
    # The client's own session id, which ties its log, hooks and gateway calls together.
    external_id = models.CharField(max_length=255, blank=True)
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, blank=True, related_name="conversations")
    project = models.ForeignKey(Project, models.SET_NULL, null=True, blank=True, related_name="conversations")
    title = models.CharField(max_length=200, blank=True)
    # It gets no notes and saves none, and is never learned from or found by agents.
    private = models.BooleanField(default=False)
    # An outside session that the user deleted. The row is hidden, and keeps it from being recorded again.
    deleted = models.BooleanField(default=False)
    # It went on while recording was off, until this time; or it still does, if it is paused.
    withheld_until = models.DateTimeField(null=True, blank=True)
    paused = models.BooleanField(default=False)
    active_at = models.DateTimeField(default=timezone.now)
    # Learning has read the records up to this position.
    learned_through = models.PositiveIntegerField(default=0)
    # Rises with every record and call, so that an open inspector can follow.
    revision = models.PositiveBigIntegerField(default=0)
    # Retention has dropped the text that was recorded before this time.
    expired_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-active_at"]
        indexes = [models.Index(fields=["memory", "-active_at"], name="conversation_by_activity")]
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "external_id"],
                condition=~Q(external_id=""),
                name="one_conversation_per_session",
            ),
        ]

    @property
    def is_recorded(self) -> bool:
        """Whether what is said may be stored. A built-in chat is made of its records."""
        if self.source == self.Source.CHAT:
            return True
        return not (self.private or self.deleted) and (self.project is None or self.project.recording)

    @property
    def has_gap(self) -> bool:
        return self.withheld_until is not None

    @property
    def left_out_until(self) -> datetime | None:
        """What was said up to this time is not taken from a log or a resent history."""
        return max(filter(None, [self.withheld_until, self.expired_at]), default=None)


class RecordingGap(models.Model):
    """A stretch of time in which a project had recording off. NULL is an open end."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="gaps")
    start = models.DateTimeField(null=True, blank=True)
    end = models.DateTimeField(null=True, blank=True)
    # The project's folders meanwhile, which may since have left it.
    folders = models.JSONField(default=list)

    def holds(self, folder: str) -> bool:
        path = folder.replace("\\", "/") + "/"
        return any(path.startswith(f"{each.rstrip('/')}/") for each in self.folders)

    def covers(self, moment: datetime | None) -> bool:
        """An unknown time may be in any gap."""
        return moment is None or (self.start or moment) <= moment <= (self.end or moment)


class Record(models.Model):
    """One thing that happened in a conversation. Only erasing rewrites one."""

    class Kind(models.TextChoices):
        USER = "user", "User"
        ASSISTANT = "assistant", "Assistant"
        REASONING = "reasoning", "Reasoning"
        TOOL_CALL = "tool_call", "Tool call"
        TOOL_RESULT = "tool_result", "Tool result"
        SYSTEM_PROMPT = "system_prompt", "System prompt"
        INJECTION = "injection", "Context injection"
        COMPACTION = "compaction", "Context compacted"
        UNKNOWN = "unknown", "Unknown content block"

    class Form(models.TextChoices):
        INSTRUCTIONS = "instructions"
        CATALOG = "catalog"
        SNAPSHOT = "snapshot"
        NOTICE = "notice"
        RELAY = "relay"
        RECALL = "recall"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="records", db_index=False)
    position = models.PositiveIntegerField()
    kind = models.CharField(max_length=16, choices=Kind)
    text = models.TextField(blank=True)
    # What the kind needs beside its text, such as a tool call's name and id.
    data = models.JSONField(default=dict, blank=True)
    # Empty on the main thread, else a sub-agent's id.
    thread = models.CharField(max_length=255, blank=True)

    # Injections only.
    form = models.CharField(max_length=16, choices=Form, blank=True)
    producer = models.CharField(max_length=120, blank=True)
    summary = models.CharField(max_length=255, blank=True)

    # An assistant message that ended its turn, as opposed to a remark between tool calls.
    is_final = models.BooleanField(default=False)
    # Learning never reads what was said while Memory was off.
    memory_was_on = models.BooleanField(default=True)
    call = models.ForeignKey("ModelCall", models.SET_NULL, null=True, blank=True, related_name="records")
    created_at = models.DateTimeField(default=timezone.now)
    # For outside sessions: what tells the same record seen in another way, and the ways that saw it.
    fingerprint = models.CharField(max_length=24, blank=True)
    seen_by = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["position"]
        indexes = [
            models.Index(fields=["fingerprint"], condition=Q(seen_by__gt=0), name="record_by_fingerprint"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["conversation", "position"], name="one_record_per_position"),
        ]


class Compaction(PublicModel):
    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="compactions")
    state = models.CharField(max_length=16, choices=State, default=State.DONE)
    automatic = models.BooleanField(null=True)
    thread = models.CharField(max_length=255, blank=True)
    # It came after the call with this number, and covers the records up to this position.
    after_call = models.PositiveIntegerField(default=0)
    through_position = models.PositiveIntegerField(default=0)
    # NULL where the source does not say.
    item_count = models.PositiveIntegerField(null=True, blank=True)
    tokens_covered = models.PositiveIntegerField(null=True, blank=True)
    pre_tokens = models.PositiveIntegerField(null=True, blank=True)
    post_tokens_estimate = models.PositiveIntegerField(null=True, blank=True)
    summary = models.TextField(blank=True)
    seen_by = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["through_position", "created_at"]


class SessionLog(models.Model):
    """How far a conversation's log has been read. It holds no text from the log."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, related_name="log")
    file_name = models.CharField(max_length=255, blank=True)
    # Where the agent worked.
    folder = models.CharField(max_length=limits.PATH_LENGTH, blank=True)
    # The entries read so far, and their digest, which tells a log that grew from one that was rewritten.
    entry_count = models.PositiveIntegerField(default=0)
    digest = models.CharField(max_length=64, blank=True)
    # What the reader and the writer need in order to go on.
    state = models.JSONField(default=dict)
    # The first few [{"line", "reason"}], and how many there were in all.
    problems = models.JSONField(default=list)
    problem_count = models.PositiveIntegerField(default=0)
    # A last line that was cut short, which is tried again next time.
    unfinished_line = models.PositiveIntegerField(null=True, blank=True)
    percent_read = models.PositiveSmallIntegerField(default=0)
    added_at = models.DateTimeField(default=timezone.now)
