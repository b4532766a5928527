from django.db import models
from django.db.models import Q

from memoryapp import limits
from memoryapp.models.agents import Agent
from memoryapp.models.base import PublicModel
from memoryapp.models.changes import Change
from memoryapp.models.memories import Category, Memory, Project
from memoryapp.models.notes import Note, NoteContent, Send

QUOTES_SHOWN = 10


class Proposal(PublicModel, NoteContent):
    """A save, update or forget that an agent asked for."""

    class Action(models.TextChoices):
        SAVE = "save", "Save memory"
        UPDATE = "update", "Update memory"
        FORGET = "forget", "Forget memory"

    class Status(models.TextChoices):
        PENDING = "pending"
        ALLOWED = "allowed"
        DENIED = "denied"

    class Evidence(models.TextChoices):
        FOUND = "found", "Quote found"
        NOT_FOUND = "not_found", "Quote not found"
        NOT_CHECKED = "not_checked", "Quote not checked"

    class Hold(models.TextChoices):
        """Why it needs approval even where the agent may save without asking."""

        NO_QUOTE = "no_quote", "The quote is not in any message of yours."
        UNSUPPORTED = "unsupported", "The quote does not seem to ask for this."
        IN_DOUBT = "in_doubt", "The words around the quote may change its meaning."
        TOO_MANY = "too_many", "This agent has changed many notes in a short time."
        TOLD = "told", "It would change a note that you wrote or asked for."
        TURNED_DOWN = "turned_down", "You deleted or denied something like this before."
        ERASED = "erased", "You have erased notes since this was said, and it may be one of them."
        CONFLICT = "conflict", "It may repeat or contradict a note that you have."
        REVIEW = "review", "This is a fix for something in Review."
        LOOSE_MATCH = "loose_match", "This note matches the description only in part."
        TITLE = "title", "Its title may say something else than its text."
        FIGURE = "figure", "It may hold a figure from your data, or a business definition."
        CHECK = "check", "It adds, changes or ends a check on commands."
        HISTORY = "history", "It was learned from your earlier conversations."

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="proposals")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="proposals")
    conversation = models.ForeignKey(
        "Conversation", models.SET_NULL, null=True, blank=True, related_name="proposals"
    )
    idempotency_key = models.CharField(max_length=limits.IDEMPOTENCY_KEY_LENGTH, blank=True)
    action = models.CharField(max_length=16, choices=Action)
    note = models.ForeignKey(Note, models.CASCADE, null=True, blank=True, related_name="proposals")
    based_on_version = models.PositiveIntegerField(null=True, blank=True)
    # [{"id", "version"}]: the notes that a save takes the place of, as the agent saw them.
    replaces = models.JSONField(default=list, blank=True)
    # An update touches only these; the other fields below are copies, for display.
    changed_fields = models.JSONField(default=list, blank=True)

    title = models.CharField(max_length=limits.TITLE_LENGTH, blank=True)
    text = models.TextField(blank=True)
    # Of the text as proposed, whatever the user makes of it.
    text_key = models.CharField(max_length=64, blank=True)
    send = models.CharField(max_length=16, choices=Send, default=Send.RELEVANT)
    category = models.ForeignKey(Category, models.SET_NULL, null=True, blank=True, related_name="+")
    project = models.ForeignKey(Project, models.RESTRICT, null=True, blank=True, related_name="+")
    # A folder that becomes a project only once this is allowed.
    project_path = models.CharField(max_length=limits.PATH_LENGTH, blank=True)
    project_remote = models.CharField(max_length=limits.PATH_LENGTH, blank=True)

    quote = models.TextField(blank=True)
    evidence = models.CharField(max_length=16, choices=Evidence, default=Evidence.NOT_CHECKED)
    # In how many conversations its `quotes` stand. It has one for each.
    said_in = models.PositiveIntegerField(default=0)
    learned = models.BooleanField(default=False)
    hold = models.CharField(max_length=16, choices=Hold, blank=True)

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    # Allowed by the save setting. The row keeps the evidence, and answers a retry.
    automatic = models.BooleanField(default=False)
    edited = models.BooleanField(default=False)
    decided_at = models.DateTimeField(null=True, blank=True)
    change = models.ForeignKey(Change, models.SET_NULL, null=True, blank=True, related_name="proposals")

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["memory", "status"], name="proposal_by_status"),
            models.Index(fields=["memory", "text_key"], name="proposal_by_text"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "idempotency_key"],
                condition=~Q(idempotency_key=""),
                name="one_proposal_per_key",
            ),
        ]

    @property
    def is_waiting(self) -> bool:
        return self.status == self.Status.PENDING

    @property
    def quotes_shown(self) -> list["Quote"]:
        """The first that were found, and all that were not."""
        quotes = enumerate(self.quotes.all())
        return [quote for place, quote in quotes if place < QUOTES_SHOWN or not quote.conversation_id]


class Quote(models.Model):
    """The user's sentence in an earlier conversation. Without one, it is words that were not found."""

    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="quotes")
    conversation = models.ForeignKey(
        "Conversation", models.CASCADE, null=True, blank=True, related_name="quotes"
    )
    position = models.PositiveIntegerField(default=0)
    said_at = models.DateTimeField(null=True, blank=True)
    text = models.TextField()

    class Meta:
        ordering = ["pk"]
