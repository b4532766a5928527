from django.db import models

from memoryapp import limits
from memoryapp.models.base import PublicModel
from memoryapp.models.memories import Memory
from memoryapp.models.notes import Note, NoteVersion


class Batch(PublicModel):
    """Changes that were made together, and can be taken back together."""

    class Kind(models.TextChoices):
        IMPORT = "import", "Import"
        CLEAR = "clear", "Clear all"
        CATEGORY = "category", "Category deleted"
        SELECTION = "selection", "Several notes"

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="batches")
    kind = models.CharField(max_length=16, choices=Kind)
    label = models.CharField(max_length=255, blank=True)
    undone_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "batches"

    def ending(self) -> str:
        """Why it has no Undo. Erasing everything closes each batch too."""
        return "Undone" if self.changes.filter(note__erased_at=None).exists() else "Erased"


class Change(PublicModel):
    class Action(models.TextChoices):
        ADDED = "added", "Saved to memory"
        UPDATED = "updated", "Updated memory"
        DELETED = "deleted", "Deleted from memory"
        RESTORED = "restored", "Restored to memory"

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="changes")
    revision = models.PositiveBigIntegerField()
    note = models.ForeignKey(Note, models.CASCADE, related_name="changes")
    action = models.CharField(max_length=16, choices=Action)
    before = models.ForeignKey(NoteVersion, models.CASCADE, null=True, blank=True, related_name="+")
    after = models.ForeignKey(NoteVersion, models.CASCADE, related_name="+")
    # Empty when the user made the change.
    agent_name = models.CharField(max_length=limits.AGENT_NAME_LENGTH, blank=True)
    conversation = models.ForeignKey(
        "Conversation", models.SET_NULL, null=True, blank=True, related_name="changes"
    )
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, blank=True, related_name="changes")
    # Replacing changes several notes. One change stands for them all, and its Undo takes back the others.
    part_of = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="parts")
    undoes = models.OneToOneField("self", models.CASCADE, null=True, blank=True, related_name="undone_by")

    class Meta:
        ordering = ["-revision"]
        constraints = [models.UniqueConstraint(fields=["memory", "revision"], name="one_change_per_revision")]


class SettingChange(PublicModel):
    """A change to a setting or a token, as Activity words it."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="setting_changes")
    revision = models.PositiveBigIntegerField()
    description = models.CharField(max_length=255)
