from django.db import models

from memoryapp.models.agents import Agent
from memoryapp.models.base import PublicModel
from memoryapp.models.conversations import Conversation
from memoryapp.models.memories import Memory, Project


class Ground(models.TextChoices):
    """What made a match sure enough to push beside an index."""

    MEANING = "meaning", "Close in meaning"
    WORDS = "words", "Has the message’s words"
    DATE = "date", "From the days named"
    IDENTIFIER = "identifier", "Has the exact name"


class Receipt(PublicModel):
    """Which note versions one request carried. It holds ids and no text, so erasing need not touch it."""

    class Channel(models.TextChoices):
        CHAT = "chat", "Chat"
        GATEWAY = "gateway", "Gateway"
        HOOK = "hook", "Hook"
        MCP = "mcp", "MCP"
        API = "api", "API"

    class Delivery(models.TextChoices):
        TAKEN = "taken", "Taken by the client"
        UNCONFIRMED = "unconfirmed", "The hook ended before the client took its answer"
        DISCARDED = "discarded", "The client discarded the hook’s answer"

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="receipts")
    channel = models.CharField(max_length=16, choices=Channel)
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, blank=True, related_name="+")
    project = models.ForeignKey(Project, models.SET_NULL, null=True, blank=True, related_name="+")
    conversation = models.ForeignKey(
        Conversation, models.SET_NULL, null=True, blank=True, related_name="receipts"
    )
    delivery = models.CharField(max_length=16, choices=Delivery, default=Delivery.TAKEN)
    # What is needed to look for a hook's answer in the client's log. NULL once that is settled.
    to_verify = models.JSONField(null=True, blank=True)
    # What counts against the budget: the notes' text and the index.
    tokens = models.PositiveIntegerField(default=0)
    # The whole of our blocks, tags included. NULL where an earlier release did not count it.
    block_tokens = models.PositiveIntegerField(null=True, blank=True)
    # [{"id", "version", "whole"?, "new"?}]: the notes in the index, and how many more it had no room for.
    listed = models.JSONField(default=list)
    unlisted = models.PositiveIntegerField(default=0)
    # [{"id", "version", "tokens", "why", "new", "ground"?}]; one that is not new came at an earlier turn.
    sent = models.JSONField(default=list)
    # The nearest misses, [{"id", "why", "file"?}], and how many were left out for each reason.
    left_out = models.JSONField(default=list)
    left_out_counts = models.JSONField(default=dict)
    # [{"id", "version", "why"}]: taken out of our blocks, or retracted where the client owns the history.
    retracted = models.JSONField(default=list)
    # "hybrid" or "keyword".
    mode = models.CharField(max_length=8, blank=True)

    class Meta:
        ordering = ["-created_at"]

    @property
    def sent_tokens(self) -> int:
        return self.tokens if self.block_tokens is None else self.block_tokens

    @property
    def arrived(self) -> bool:
        return self.delivery == self.Delivery.TAKEN
