from django.db import models

from memoryapp.models.base import PublicModel
from memoryapp.models.conversations import Conversation
from memoryapp.models.notes import Note
from memoryapp.models.receipts import Receipt


class StopQuerySet(models.QuerySet["Stop"]):
    def delivered(self) -> "StopQuerySet":
        return self.exclude(outcome=Stop.Outcome.UNCONFIRMED)


class Stop(PublicModel):
    """One note stopping one command. The command's text is in the conversation's record, if anywhere."""

    class Outcome(models.TextChoices):
        UNCONFIRMED = "unconfirmed", "The hook ended before the client took the stop"
        OPEN = "open", "The agent has not tried again yet"
        READ = "read", "The agent read the note"
        FOLLOWED = "followed", "The agent did as the note asks"
        WENT_AHEAD = "went_ahead", "The agent went ahead unchanged"
        GAVE_UP = "gave_up", "The agent gave up the command"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="stops")
    note = models.ForeignKey(Note, models.CASCADE, related_name="stops")
    # The stops of one command share it.
    receipt = models.ForeignKey(Receipt, models.SET_NULL, null=True, blank=True, related_name="stops")
    tool_use_id = models.CharField(max_length=255, blank=True)
    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.UNCONFIRMED)

    objects = StopQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
