from django.db import models
from django.db.models import Q
from django.utils import timezone

from memoryapp.models.base import PublicModel
from memoryapp.models.conversations import Conversation
from memoryapp.models.memories import Memory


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
