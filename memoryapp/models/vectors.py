from django.db import models

from memoryapp.models.memories import Memory
from memoryapp.models.notes import Note


class NoteVector(models.Model):
    """A note's embedding. It is replaced, never updated, so that a rising id finds the new ones."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="+")
    note = models.OneToOneField(Note, models.CASCADE, related_name="vector")
    model = models.CharField(max_length=1_024)
    # The note's version when this was last known to be current, and a digest of what was embedded.
    version = models.PositiveIntegerField()
    digest = models.CharField(max_length=16)
    # As recall/passages.py packs it.
    data = models.BinaryField()
