from collections.abc import Collection
from datetime import date
from functools import reduce
from operator import or_
from uuid import UUID

from django.db import models
from django.db.models import Case, Q, Value, When
from django.utils import timezone

from memoryapp import limits
from memoryapp.formats.memory_block import short_id
from memoryapp.models.base import PublicModel
from memoryapp.models.memories import Category, Memory, Project
from memoryapp.text import id_range

_IDS_LOOKED_UP_SINGLY = 20


class Kind(models.TextChoices):
    PREFERENCE = "preference"
    FACT = "fact"
    DECISION = "decision"
    LESSON = "lesson"


class Send(models.TextChoices):
    ALWAYS = "always", "Every message"
    RELEVANT = "relevant", "When relevant"


class OnMatch(models.TextChoices):
    REMIND = "remind"
    BLOCK = "block"


class Source(models.TextChoices):
    USER = "user", "You"
    AGENT = "agent", "Added by AI"
    IMPORT = "import", "Imported"


class Origin(models.TextChoices):
    PAGE = "page", "Memory page"
    CHAT = "chat", "Chat"
    LEARNED = "learned", "Learned from a chat"
    IMPORT = "import", "Import"
    RESTORED = "restored", "Restored"
    UNDONE = "undone", "Undone from a chat"
    OUTSIDE = "outside", "Edited outside the app"
    FIRST_SEEN = "first_seen", "First seen"


class Why(models.TextChoices):
    """Why a note was sent, left out or retracted."""

    ALWAYS = "always", "Sent with every message"
    RELEVANT = "relevant", "Relevant to the message"
    LATER = "later", "Later than a note that is much like it"
    FILE = "file", "Applies to a file in use"
    COMMAND = "command", "Stopped a command"
    SEARCHED = "searched", "Found by the agent’s search"
    OPENED = "opened", "Opened by the agent"

    NOT_RELEVANT = "not_relevant", "Not relevant enough"
    LIMIT = "limit", "Past the recall limit"
    BUDGET = "budget", "Over the budget"
    NO_ROOM = "no_room", "No room in this model or client"
    ALREADY_SENT = "already_sent", "Already in the conversation"
    IN_FILE = "in_file", "In an instruction file"
    OFF = "off", "Switched off"
    REPLACED = "replaced", "Replaced"
    EXPIRED = "expired", "Expired"
    AUTO_RECALL_OFF = "auto_recall_off", "Auto-recall is off"
    OTHER_PROJECT = "other_project", "In another project"
    MEMORY_OFF = "memory_off", "Memory is off"

    WITHDRAWN = "withdrawn", "Changed or withdrawn"
    EVICTED = "evicted", "Set aside to make room"


class NoteContent(models.Model):
    """What a note says and when it is sent. A proposal and a row of an import hold the same."""

    title = models.CharField(max_length=limits.TITLE_LENGTH)
    text = models.TextField()
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.FACT)
    send = models.CharField(max_length=16, choices=Send, default=Send.ALWAYS)
    enabled = models.BooleanField(default=True)
    # The tasks in which it is needed, in one line.
    use_when = models.CharField(max_length=limits.USE_WHEN_LENGTH, blank=True)
    # Patterns for the files that it applies to.
    paths = models.JSONField(default=list, blank=True)
    # The last day on which it is sent.
    expires_on = models.DateField(null=True, blank=True)
    # The commands that it stops, unless those in `run_first` have run since the last edit.
    commands = models.JSONField(default=list, blank=True)
    run_first = models.JSONField(default=list, blank=True)
    on_match = models.CharField(max_length=8, choices=OnMatch, default=OnMatch.REMIND)

    class Meta:
        abstract = True


class NoteState(NoteContent):
    """The fields that every version keeps a copy of."""

    project = models.ForeignKey(Project, models.RESTRICT, null=True, blank=True, related_name="%(class)ss")
    category = models.ForeignKey(Category, models.SET_NULL, null=True, blank=True, related_name="%(class)ss")
    # When it was said, which the model is told. An undated import has none.
    noted_on = models.DateField(null=True, blank=True)
    # The user told, typed or corrected it, so an agent may not change it unasked.
    told = models.BooleanField(default=False)
    # Its successor. A replaced note is kept, and never sent.
    replaced_by = models.ForeignKey(
        "Note", models.SET_NULL, null=True, blank=True, related_name="replaced_%(class)ss"
    )
    deleted_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True


CONTENT_FIELDS = tuple(field.name for field in NoteContent._meta.fields)
# All that a person or an agent chooses about a note.
EDITABLE_FIELDS = (*CONTENT_FIELDS, "category", "project")
STATE_FIELDS = tuple(field.attname for field in NoteState._meta.fields)


def obstacles_on(today: date) -> dict[Why, Q]:
    """What keeps a live note from being sent in any chat. The first that applies is the reason given."""
    return {
        Why.OTHER_PROJECT: Q(project__removed_at__isnull=False),
        Why.OFF: Q(enabled=False),
        Why.REPLACED: Q(replaced_by__isnull=False),
        Why.EXPIRED: Q(expires_on__lt=today),
        Why.AUTO_RECALL_OFF: Q(category__auto_recall=False),
    }


OBSTACLES = list(obstacles_on(date.min))
# Those that keep it from an agent's search too.
UNSEARCHABLE = [why for why in OBSTACLES if why != Why.AUTO_RECALL_OFF]


class NoteQuerySet(models.QuerySet["Note"]):
    def live(self) -> "NoteQuerySet":
        return self.filter(deleted_at=None)

    def current(self) -> "NoteQuerySet":
        """Live, and not replaced. No two of them in one scope have the same text."""
        return self.live().filter(replaced_by=None)

    def recently_deleted(self) -> "NoteQuerySet":
        return self.filter(deleted_at__isnull=False, erased_at=None)

    def full_ids(self, wanted: Collection[str]) -> dict[str, UUID]:
        """By their short ids."""
        ids = self.values_list("pk", flat=True)
        if len(wanted) > _IDS_LOOKED_UP_SINGLY:
            return {short_id(each): each for each in ids if short_id(each) in wanted}
        return {short_id(each): each for short in wanted for each in ids.filter(pk__range=id_range(short))}

    def in_reach_of(self, project: Project | None) -> "NoteQuerySet":
        """The global notes and the project's own."""
        if project is None or project.removed_at:
            return self.filter(project=None)
        return self.filter(Q(project=None) | Q(project=project))

    def searchable(self) -> "NoteQuerySet":
        """What an agent can find by searching."""
        obstacles = self._obstacles()
        return self.live().filter(*(~obstacles[why] for why in UNSEARCHABLE))

    def sendable(self) -> "NoteQuerySet":
        """What recall may send in some chat, while Memory is on."""
        return self.live().filter(*(~obstacle for obstacle in self._obstacles().values()))

    def sent_always(self) -> "NoteQuerySet":
        # SQLite uses note_sent_always only where its condition is spelled the same.
        return self.sendable().filter(send=Send.ALWAYS, enabled=True)

    def with_obstacle(self) -> "NoteQuerySet":
        """Adds `obstacle`: why the note is not sendable, or None."""
        return self.annotate(obstacle=self._first_obstacle())

    def obstacles(self) -> dict[UUID, Why]:
        """Why each of the live notes that are not sendable is not."""
        rows = (
            self.live()
            .filter(reduce(or_, self._obstacles().values()))
            .values_list("pk", self._first_obstacle())
        )
        return {note_id: Why(why) for note_id, why in rows}

    def _obstacles(self) -> dict[Why, Q]:
        """The day is its owner's, so the query must start from a row, as `memory.notes` does."""
        owner = vars(self)["_hints"]["instance"]
        return obstacles_on((owner if isinstance(owner, Memory) else owner.memory).today())

    def _first_obstacle(self) -> Case:
        return Case(*(When(condition, then=Value(why.value)) for why, condition in self._obstacles().items()))


class Note(PublicModel, NoteState):
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="notes")
    version = models.PositiveIntegerField(default=0)
    # The memory's revision at this note's last change.
    revision = models.PositiveBigIntegerField(default=0)
    updated_at = models.DateTimeField(default=timezone.now)
    tokens = models.PositiveIntegerField(default=0)
    text_key = models.CharField(max_length=64, blank=True)

    source = models.CharField(max_length=16, choices=Source, default=Source.USER)
    agent_name = models.CharField(max_length=limits.AGENT_NAME_LENGTH, blank=True)
    conversation = models.ForeignKey(
        "Conversation", models.SET_NULL, null=True, blank=True, related_name="notes"
    )
    # A digest that is the same for the notes of one imported file. Release 1.1 and earlier kept none.
    import_file = models.CharField(max_length=64, blank=True)
    # Outlives the link above, so that a card can say that its chat was deleted.
    from_chat = models.BooleanField(default=False)
    # Learned, and not yet seen on the Memory page.
    is_new = models.BooleanField(default=False)

    last_sent_at = models.DateTimeField(null=True, blank=True)
    # How often a message called for it, or an agent opened it.
    times_used = models.PositiveIntegerField(default=0)
    # Its size, for each time that it was added to a conversation whole.
    tokens_spent = models.PositiveBigIntegerField(default=0)
    last_receipt = models.ForeignKey("Receipt", models.SET_NULL, null=True, blank=True, related_name="+")
    # An erased note stays as an empty row, so that cards and receipts can say what became of it.
    erased_at = models.DateTimeField(null=True, blank=True)

    objects = NoteQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["memory", "revision"], name="note_by_revision"),
            models.Index(fields=["memory", "text_key"], name="note_by_text"),
            # deleted_at comes last: further forward, SQLite would prefer this index for every query.
            models.Index(fields=["memory", "project", "category", "deleted_at"], name="note_counts"),
            models.Index(
                fields=["memory", "project", "-created_at", "-id"],
                condition=Q(deleted_at=None),
                name="note_by_scope_and_age",
            ),
            models.Index(
                fields=["memory", "project"],
                condition=Q(send="always", enabled=True, deleted_at=None),
                name="note_sent_always",
            ),
        ]
        constraints = [
            # Two constraints, because a NULL project never equals another.
            models.UniqueConstraint(
                fields=["memory", "text_key"],
                condition=Q(deleted_at=None, replaced_by=None, project=None),
                name="one_global_note_per_text",
            ),
            models.UniqueConstraint(
                fields=["project", "text_key"],
                condition=Q(deleted_at=None, replaced_by=None),
                name="one_project_note_per_text",
            ),
            models.CheckConstraint(
                condition=Q(erased_at=None) | Q(deleted_at__isnull=False, text="", title=""),
                name="erased_note_is_empty",
            ),
        ]

    @property
    def is_expired(self) -> bool:
        return self.expires_on is not None and self.expires_on < self.memory.today()


class NoteVersion(NoteState):
    note = models.ForeignKey(Note, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    origin = models.CharField(max_length=16, choices=Origin)
    agent_name = models.CharField(max_length=limits.AGENT_NAME_LENGTH, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["note", "number"], name="one_version_per_number")]
