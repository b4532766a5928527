from django.db import models

from memoryapp import limits
from memoryapp.models.base import PublicModel
from memoryapp.models.changes import Batch
from memoryapp.models.memories import Memory
from memoryapp.models.notes import Kind, Note, NoteContent


class ImportPreview(PublicModel):
    """What was read from a file, until the user imports or discards it, or it expires."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="import_previews")
    label = models.CharField(max_length=255)
    format = models.CharField(max_length=32)
    # [{"name", "path", "target"}]: each project that the file names, and where its notes go.
    groups = models.JSONField(default=list)
    # [[text, reason]]
    skipped = models.JSONField(default=list)
    warnings = models.JSONField(default=list)
    # {name: {"guidance", "auto_recall"}}: what our own Markdown export says of its categories.
    categories = models.JSONField(default=dict)
    # The user's choice of when its notes are sent, if they made one.
    send = models.CharField(max_length=16, blank=True)
    # Whether what is left of an earlier import of the same file goes. NULL until the user says.
    replaces = models.BooleanField(null=True, blank=True)
    # Our own JSON export, whole. A row's position is then its note's place in it.
    export = models.JSONField(null=True, blank=True)


class ImportRow(PublicModel, NoteContent):
    preview = models.ForeignKey(ImportPreview, models.CASCADE, related_name="rows")
    position = models.PositiveIntegerField()
    group = models.PositiveIntegerField(default=0)
    ticked = models.BooleanField(default=True)
    kind = models.CharField(max_length=16, choices=Kind)
    # Empty where the file does not say.
    send = models.CharField(max_length=16, blank=True)
    # The user set `send` for this row, so the choice for the whole file passes it by.
    has_own_send = models.BooleanField(default=False)
    category = models.TextField(blank=True)
    noted_on = models.DateField(null=True, blank=True)
    unclear_date = models.TextField(blank=True)
    import_file = models.CharField(max_length=64, blank=True)
    is_section = models.BooleanField(default=False)
    # Why it was offered unticked.
    doubt = models.TextField(blank=True)
    # What kind of secret it seems to hold.
    secret = models.TextField(blank=True)

    class Meta:
        ordering = ["position"]
        indexes = [models.Index(fields=["preview", "position"], name="import_row_in_order")]


class FinishedImport(models.Model):
    """The projects and categories that an import made, so that undoing it can take them away too."""

    batch = models.OneToOneField(Batch, models.CASCADE, related_name="finished_import")
    made = models.JSONField(default=list)


class NotesFolder(models.Model):
    class State(models.TextChoices):
        NEW = "new"
        IN_STEP = "in_step"
        MISSING = "missing"
        EMPTIED = "emptied"

    memory = models.OneToOneField(Memory, models.CASCADE, related_name="notes_folder")
    path = models.CharField(max_length=limits.PATH_LENGTH)
    state = models.CharField(max_length=16, choices=State, default=State.NEW)
    # A backup was restored, and until the next pass the files may be newer than the notes.
    was_restored = models.BooleanField(default=False)
    # Where that pass put them.
    set_aside_in = models.TextField(blank=True)


class NoteFile(models.Model):
    """A note and its file, with digests of both as they were when last in step."""

    folder = models.ForeignKey(NotesFolder, models.CASCADE, related_name="files")
    note = models.OneToOneField(Note, models.CASCADE, related_name="file")
    name = models.TextField()
    note_digest = models.CharField(max_length=64)
    file_digest = models.CharField(max_length=64)
    # One for each field in the file, which tells what an outside edit changed.
    field_digests = models.JSONField(default=dict)
    missing_since = models.DateTimeField(null=True, blank=True)
    # The lines of its front matter that are not ours. NULL until the file has been read for them.
    other_fields = models.TextField(null=True, blank=True)  # noqa: DJ001


class RemovedFile(models.Model):
    """The file that a note had, so that it comes back as it was."""

    folder = models.ForeignKey(NotesFolder, models.CASCADE, related_name="removed_files")
    note = models.OneToOneField(Note, models.CASCADE, related_name="+")
    name = models.TextField()
    other_fields = models.TextField(blank=True)


class UnreadableFile(models.Model):
    folder = models.ForeignKey(NotesFolder, models.CASCADE, related_name="unreadable")
    name = models.TextField()
    reason = models.TextField()

    class Meta:
        ordering = ["name"]
