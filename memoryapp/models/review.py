from datetime import date, datetime
from functools import cached_property

from django.db import models

from memoryapp.models.agents import Agent
from memoryapp.models.base import PublicModel
from memoryapp.models.memories import Memory, Project
from memoryapp.models.notes import Note


class ReviewItem(PublicModel):
    """What deserves a look. Its id follows from its notes' texts, so a dismissal lasts until they change."""

    class Reason(models.TextChoices):
        ALIKE = "alike", "Alike"
        EXPIRED = "expired", "Expired"
        UNUSED = "unused", "Not used for 90 days"
        LONG = "long", "Long, and sent with every message"
        FOLDER_GONE = "folder_gone", "Its project’s folder is gone"
        OUT_OF_DATE = "out_of_date", "Out of date"

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="review_items")
    reason = models.CharField(max_length=16, choices=Reason)
    # Of two notes that are alike, `note` is the newer.
    note = models.ForeignKey(Note, models.CASCADE, null=True, blank=True, related_name="+")
    older = models.ForeignKey(Note, models.CASCADE, null=True, blank=True, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, related_name="+")
    # The latest revision among its notes when it was found.
    revision = models.PositiveBigIntegerField(default=0)
    # Only the order means anything.
    cost = models.FloatField()
    dismissed = models.BooleanField(default=False)
    # Pairs that share notes are shown as one item. The costliest has all their notes' ids,
    # and the others are folded away.
    group = models.JSONField(default=list)
    is_folded = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["memory", "dismissed", "-cost", "id"], name="review_by_cost")]

    @cached_property
    def notes(self) -> list[Note]:
        """The oldest first."""
        if self.project:
            return list(self.project.notes.live())
        if self.group:
            notes = self.memory.notes.filter(pk__in=self.group).select_related("project", "category")
            return sorted(notes, key=age_of)
        return [note for note in (self.older, self.note) if note]

    @property
    def key(self) -> str:
        """Tells whether a group still has the notes that a page showed."""
        return "".join(note.pk.hex[:6] for note in self.notes)


def age_of(note: Note) -> tuple[date, datetime, int]:
    return note.noted_on or note.memory.local(note.created_at).date(), note.created_at, note.revision


class ReviewProgress(models.Model):
    """How far a memory's notes have been looked through."""

    memory = models.OneToOneField(Memory, models.CASCADE, primary_key=True, related_name="+")
    revision = models.BigIntegerField(default=-1)
    # The embedding model that the pairs were found with, or "" for keywords.
    model = models.CharField(max_length=1_024, blank=True)
    # The day on which expired and unused notes were last looked for.
    day = models.DateField(null=True, blank=True)


class ReviewReading(models.Model):
    """When an agent last read Review. For a while, the fixes that it makes wait under every setting."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="review_reading")
    read_at = models.DateTimeField()
