from django.db import models

from memoryapp.models.base import PublicModel
from memoryapp.models.conversations import Conversation
from memoryapp.models.memories import Memory, Project
from memoryapp.models.providers import URL_LENGTH, Api

NAME_LENGTH = 40


class Gateway(PublicModel):
    """An address of ours that stands in front of one model server, and records what passes."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="gateways")
    name = models.SlugField(max_length=NAME_LENGTH, db_index=False)
    # Decides where /v1 goes in the address and how a stored key is sent. Requests keep their own format.
    api = models.CharField(max_length=16, choices=Api, default=Api.OPENAI)
    url = models.CharField(max_length=URL_LENGTH)
    sealed_key = models.TextField(blank=True)
    adds_memory = models.BooleanField(default=False)
    # For conversations that no hook has given a project.
    project = models.ForeignKey(Project, models.SET_NULL, null=True, blank=True, related_name="+")
    window = models.PositiveIntegerField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["memory", "name"], name="one_gateway_per_name")]


class Trail(models.Model):
    """Where a history stood after one call, so that a client without session ids can be followed."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="trails")
    digest = models.CharField(max_length=64, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "digest"], name="one_trail_per_digest")
        ]
