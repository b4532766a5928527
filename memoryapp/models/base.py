import uuid

from django.db import models
from django.utils import timezone


class PublicModel(models.Model):
    """A row whose id appears in addresses and API replies."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # Not auto_now_add: imports keep their original times.
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
