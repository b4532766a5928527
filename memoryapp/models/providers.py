from django.db import models
from django.db.models import Q
from django.utils import timezone

from memoryapp.models.accounts import Tenant
from memoryapp.models.base import PublicModel

URL_LENGTH = 500
MODEL_NAME_LENGTH = 255


class Api(models.TextChoices):
    OPENAI = "openai", "OpenAI-compatible"
    ANTHROPIC = "anthropic", "Anthropic"
    LOCAL = "local", "On this computer"


class ModelConnection(PublicModel):
    """A model that a tenant's chats can use. At most one is in use."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="model_connections")
    api = models.CharField(max_length=16, choices=Api)
    preset = models.CharField(max_length=32, blank=True)
    url = models.CharField(max_length=URL_LENGTH, blank=True)
    sealed_key = models.TextField(blank=True)
    # The server's name for it or, for a local one, a catalogue name, a hub name or a file's path.
    model = models.CharField(max_length=MODEL_NAME_LENGTH)
    # What the user entered wins over what the server told us.
    window = models.PositiveIntegerField(null=True, blank=True)
    discovered_window = models.PositiveIntegerField(null=True, blank=True)
    supports_tools = models.BooleanField(default=True)
    learns = models.BooleanField(default=True)
    is_active = models.BooleanField(default=False)

    class Meta:
        ordering = ["created_at"]
        constraints = [
            models.UniqueConstraint(fields=["tenant"], condition=Q(is_active=True), name="one_model_in_use"),
        ]


class Download(models.Model):
    """A local model on its way. It is a row so that every process can show and cancel it."""

    class State(models.TextChoices):
        QUEUED = "queued", "Starting"
        FETCHING = "fetching", "Downloading"
        CONVERTING = "converting", "Converting"
        LOADING = "loading", "Loading"
        FAILED = "failed", "Failed"

    connection = models.OneToOneField(ModelConnection, models.CASCADE, related_name="download")
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    done_bytes = models.PositiveBigIntegerField(default=0)
    total_bytes = models.PositiveBigIntegerField(default=0)
    error = models.TextField(blank=True)
    # Names the try that is under way, so that one taken over or retried stops reporting.
    attempt = models.UUIDField(null=True, blank=True)
    updated_at = models.DateTimeField(default=timezone.now)
