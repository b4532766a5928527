from django.db import models
from django.utils import timezone

from memoryapp import limits
from memoryapp.models.agents import Agent
from memoryapp.models.conversations import Conversation
from memoryapp.models.memories import Project


class HookSession(models.Model):
    """What a coding agent's hooks have told us about one of its sessions."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, related_name="hook_session")
    # Digests of the kept instructions sent since the last compaction. NULL before the first one.
    instructions_sent = models.JSONField(null=True, blank=True)
    # The fingerprint of each instruction file that the client loaded, by name. NULL until we have looked.
    instruction_files = models.JSONField(null=True, blank=True)
    # The newest waiting proposal that the user has been told of here.
    told_of_waiting = models.DateTimeField(null=True, blank=True)
    # A fork that has had no prompt. Its log may not yet show whether its parent was private.
    is_new_fork = models.BooleanField(default=False)
    # What checks need to know of it: a `formats.checks.Progress`.
    progress = models.JSONField(default=dict)
    log_path = models.CharField(max_length=limits.PATH_LENGTH, blank=True)
    log_bytes_read = models.PositiveBigIntegerField(default=0)
    # The log is read to its end once more after this time. NULL once that has happened.
    follow_until = models.DateTimeField(null=True, blank=True, db_index=True)


class AnnouncedCall(models.Model):
    """A pre-tool hook's word that an MCP call is coming, since the call itself names no chat or folder."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="announced_calls")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    # Its project, or else the repository that may become one.
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, related_name="+")
    folder = models.CharField(max_length=limits.PATH_LENGTH, blank=True)
    remote = models.CharField(max_length=limits.PATH_LENGTH, blank=True)
    from_subagent = models.BooleanField(default=False)
    tool_use_id = models.CharField(max_length=255, blank=True)
    # Of the tool's name and arguments, for clients whose calls carry no id.
    digest = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
