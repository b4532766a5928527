from django.db import models

from memoryapp.models.conversations import Conversation


class Ledger(models.Model):
    """Which notes a conversation's context holds, and where. It has their ids, not their text."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="ledgers")
    # We rebuild the history for each request; otherwise the client keeps what it was given.
    replayed = models.BooleanField()
    thread = models.CharField(max_length=255, blank=True)
    # [{"id", "version", "anchor"}], oldest first, with "listed" where only the title is there.
    injections = models.JSONField(null=True, blank=True)
    # How the index stood when it was given; NULL until then.
    index = models.JSONField(null=True, blank=True)
    # The ends of the last two user messages, which give a short follow-up its subject.
    recent_messages = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["conversation", "replayed", "thread"], name="one_ledger_per_thread"
            ),
        ]
