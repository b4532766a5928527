from django.db import models

from .agents import Agent
from .base import PublicModel
from .conversations import Conversation
from .memories import Memory, Project


class Receipt(PublicModel):
    """Which note versions one request carried. It holds ids and no text, so erasing need not touch it."""

    class Channel(models.TextChoices):
        CHAT = "chat", "Chat"
        GATEWAY = "gateway", "Gateway"
        HOOK = "hook", "Hook"
        MCP = "mcp", "MCP"
        API = "api", "API"

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="receipts")
    channel = models.CharField(max_length=16, choices=Channel)
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, blank=True, related_name="+")
    project = models.ForeignKey(Project, models.SET_NULL, null=True, blank=True, related_name="+")
    conversation = models.ForeignKey(
        Conversation, models.SET_NULL, null=True, blank=True, related_name="receipts"
    )
    tokens = models.PositiveIntegerField(default=0)
    # [{"id", "version", "tokens", "why"}]
    sent = models.JSONField(default=list)
    # The nearest misses, [{"id", "why"}], and how many were left out for each reason.
    left_out = models.JSONField(default=list)
    left_out_counts = models.JSONField(default=dict)

    class Meta:
        ordering = ["-created_at"]
