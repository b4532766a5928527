from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver

from memoryapp import limits
from memoryapp.models.conversations import Conversation
from memoryapp.models.memories import Memory


class ModelTerms(models.Model):
    """What the user says that a model costs and holds. Prices are US dollars for a million tokens."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="model_terms", db_index=False)
    model = models.CharField(max_length=255, blank=True)
    input_price = models.FloatField(null=True, blank=True)
    output_price = models.FloatField(null=True, blank=True)
    cache_read_price = models.FloatField(null=True, blank=True)
    cache_write_price = models.FloatField(null=True, blank=True)
    window = models.PositiveIntegerField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["memory", "model"], name="one_price_per_model")]


class Tally(models.Model):
    """How far Usage has counted a conversation. It can always be worked out again from the calls."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="tallies")
    conversation = models.OneToOneField(Conversation, models.CASCADE, related_name="tally")
    # The conversation's revision and the price list's version when it was counted. NULL asks for a recount.
    revision = models.PositiveBigIntegerField(null=True, blank=True)
    price_list = models.CharField(max_length=32)
    # The time zone whose days it was summed by.
    zone = models.CharField(max_length=64, default="UTC")
    # Some of its calls are counted in another conversation, as a fork's are in its parent.
    has_copies = models.BooleanField(default=False)
    # Its MCP servers and skills, as [slice, name, tokens in each call, whether it was used].
    loaded = models.JSONField(default=list)


@receiver(post_delete, sender=Tally)
def _recount_copies(instance: Tally, using: str, **_: Any) -> None:
    """The deleted conversation may be the one in which they were counted."""
    Tally.objects.using(using).filter(memory_id=instance.memory_id, has_copies=True).update(revision=None)


class StoredOutline(models.Model):
    """A conversation's turns and pages. It can always be worked out again from the records and calls."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, related_name="outline")
    # The conversation's revision, and the versions of the price list and of the working, when it was made.
    revision = models.PositiveBigIntegerField()
    method = models.CharField(max_length=32)
    content = models.JSONField()


class DailyUsage(models.Model):
    """One conversation's calls to one model on one branch and day, in the zone that its tally names."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="daily_usage", db_index=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="daily_usage")
    day = models.DateField()
    # The folder that its log names, which stands in for a project.
    folder = models.CharField(max_length=limits.PATH_LENGTH, blank=True)
    model = models.CharField(max_length=255, blank=True)
    branch = models.CharField(max_length=255, blank=True)
    calls = models.PositiveIntegerField(default=0)
    input_tokens = models.PositiveBigIntegerField(default=0)
    cached_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    # Of the calls that have a price. Those without one include those that reported no usage.
    usd = models.FloatField(default=0)
    unpriced_calls = models.PositiveIntegerField(default=0)
    unreported_calls = models.PositiveIntegerField(default=0)
    # Recorded by a release that kept less of their bill.
    outdated_calls = models.PositiveIntegerField(default=0)
    memory_tokens = models.PositiveBigIntegerField(default=0)
    cache_breaks = models.PositiveIntegerField(default=0)
    cache_break_tokens = models.PositiveBigIntegerField(default=0)
    cache_break_usd = models.FloatField(default=0)

    class Meta:
        indexes = [models.Index(fields=["memory", "day"], name="usage_by_day")]
