from django.db import models
from django.db.models import Q
from django.utils import timezone

from memoryapp.models.base import PublicModel
from memoryapp.models.conversations import Conversation
from memoryapp.models.memories import Memory
from memoryapp.models.notes import Note


class LearningRun(PublicModel):
    """One reading of a conversation's new messages. The task queue only wakes it; its progress is here."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="learning_runs")
    # The row outlives its conversation, so that deleting a chat does not reset the daily cap.
    conversation = models.ForeignKey(
        Conversation, models.SET_NULL, null=True, blank=True, related_name="learning_runs"
    )
    # Started by Learn now, and so not subject to the switches for automatic learning.
    requested = models.BooleanField(default=False)
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    task_id = models.CharField(max_length=64, blank=True)
    # Rises with each claim. A worker that holds an older number may write nothing more.
    attempt = models.PositiveSmallIntegerField(default=0)
    alive_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    tokens = models.PositiveIntegerField(default=0)
    saved = models.PositiveIntegerField(default=0)
    proposed = models.PositiveIntegerField(default=0)
    # Messages passed over because the model's replies about them could not be read.
    passed_over = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["memory", "alive_at"], name="learning_by_time"),
            models.Index(fields=["alive_at"], condition=Q(finished_at=None), name="learning_unfinished"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"], condition=Q(finished_at=None), name="one_learning_run_at_a_time"
            ),
        ]


class HistoryReading(models.Model):
    """The pages of the digest that an agent is reading in its session. It holds no text."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True, related_name="+")
    # For each page, [conversation id, after, through]: the positions of the records on it.
    pages = models.JSONField(default=list)
    # The numbers of the pages that the agent was given.
    given = models.JSONField(default=list)


class Repeat(PublicModel):
    """What the user has typed in several conversations. Its wordings stay in their records."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="repeats")
    note = models.ForeignKey(Note, models.SET_NULL, null=True, blank=True, related_name="+")
    dismissed = models.BooleanField(default=False)


class Saying(models.Model):
    """Where a repeat was last said in one conversation."""

    repeat = models.ForeignKey(Repeat, models.CASCADE, related_name="sayings")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="sayings")
    position = models.PositiveIntegerField()
    # Which of the message's sentences, from 0.
    sentence = models.PositiveSmallIntegerField(default=0)
    said_at = models.DateTimeField()
    # Of all the repeat's wordings, how close this one is to the others.
    typicality = models.FloatField(default=0)


class RepeatProgress(models.Model):
    """How each project's conversations stood when they were last looked through for repeats."""

    memory = models.OneToOneField(Memory, models.CASCADE, primary_key=True, related_name="+")
    marks = models.JSONField(default=dict)
