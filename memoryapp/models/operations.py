from django.db import models
from django.utils import timezone

from memoryapp.models.base import PublicModel
from memoryapp.models.memories import Memory


class Operation(PublicModel):
    """An import, a clearing or an erasure that the user is owed. The batch that it makes gets its id."""

    class Kind(models.TextChoices):
        IMPORT = "import", "Importing"
        CLEAR = "clear", "Deleting"
        ERASE = "erase", "Erasing"

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="operations")
    kind = models.CharField(max_length=16, choices=Kind)
    # What to work on: ids, and never a note's text.
    plan = models.JSONField(default=dict)
    # How many notes it concerns.
    count = models.PositiveIntegerField(default=0)
    # Too much for a request, so a task does it.
    is_long = models.BooleanField(default=False)

    step = models.CharField(max_length=64, blank=True)
    # Of that step. NULL where it cannot be told.
    percent = models.PositiveSmallIntegerField(null=True, blank=True)
    attempts = models.PositiveIntegerField(default=0)
    # From then on it is started again, if nobody is working on it.
    due_at = models.DateTimeField(default=timezone.now)
    error = models.TextField(blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["created_at"]


class RetentionClock(models.Model):
    """The time as far as retention believes it."""

    memory = models.OneToOneField(Memory, models.CASCADE, related_name="+")
    trusted = models.DateTimeField()
    # What the computer's clock read when it was found far ahead of that.
    doubted = models.DateTimeField(null=True, blank=True)
