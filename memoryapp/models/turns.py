from django.db import models
from django.db.models import Exists, OuterRef, Q

from memoryapp.models.base import PublicModel
from memoryapp.models.changes import Change
from memoryapp.models.conversations import Conversation, Record
from memoryapp.models.notes import Note
from memoryapp.models.proposals import Proposal

UNFINISHED = ["queued", "running", "waiting"]


class TurnQuerySet(models.QuerySet["Turn"]):
    def unfinished(self) -> "TurnQuerySet":
        return self.filter(state__in=UNFINISHED)

    def ready(self) -> "TurnQuerySet":
        """Turns that a process may take up: new ones, and those whose proposals are all decided."""
        undecided = ToolRun.objects.filter(turn=OuterRef("pk"), proposal__status="pending")
        return self.filter(Q(state="queued") | Q(~Exists(undecided), state="waiting"))

    def at_work(self) -> "TurnQuerySet":
        """Unfinished, and not waiting for the user."""
        return self.ready() | self.filter(state="running")


class Turn(PublicModel):
    """Work that the built-in chat owes the user. Any web process can run it, and any can show it."""

    class Kind(models.TextChoices):
        ANSWER = "answer"
        COMPACT = "compact"
        HAND_OVER = "hand_over"

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        DONE = "done"
        STOPPED = "stopped"
        INTERRUPTED = "interrupted"
        FAILED = "failed"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns")
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.ANSWER)
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    message = models.ForeignKey(Record, models.CASCADE, null=True, blank=True, related_name="turns")
    # The answer that Retry set aside. It stays on record, but is neither shown nor sent again.
    replaces = models.OneToOneField(Record, models.CASCADE, null=True, blank=True, related_name="replaced_by")
    # The chat that a hand-over reads, or that the message points at.
    earlier = models.ForeignKey(Conversation, models.SET_NULL, null=True, blank=True, related_name="+")

    # Only the holder of the lease may write for a running turn.
    lease = models.UUIDField(null=True, blank=True)
    lease_until = models.DateTimeField(null=True, blank=True)
    # The answer so far. It moves into a record when the reply ends.
    text = models.TextField(blank=True)
    # Rises when the page has more to show than that text.
    stage = models.PositiveIntegerField(default=0)
    steps = models.PositiveSmallIntegerField(default=0)
    # Why it ended as it did, for the user.
    remark = models.TextField(blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    objects = TurnQuerySet.as_manager()

    class Meta:
        ordering = ["number"]
        indexes = [models.Index(fields=["state"], name="turn_by_state")]
        constraints = [
            models.UniqueConstraint(fields=["conversation", "number"], name="one_turn_per_number"),
            models.UniqueConstraint(
                fields=["conversation"], condition=Q(state__in=UNFINISHED), name="one_unfinished_turn"
            ),
        ]

    @property
    def is_unfinished(self) -> bool:
        return self.state in UNFINISHED


class ToolRun(models.Model):
    """What came of one tool call."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="tool_runs")
    call = models.OneToOneField(Record, models.CASCADE, related_name="tool_run")
    status = models.CharField(max_length=32)
    # For the user, where there is no card to show.
    notice = models.TextField(blank=True)
    note = models.ForeignKey(Note, models.SET_NULL, null=True, blank=True, related_name="+")
    proposal = models.ForeignKey(Proposal, models.SET_NULL, null=True, blank=True, related_name="+")
    change = models.ForeignKey(Change, models.SET_NULL, null=True, blank=True, related_name="+")
    # The model has yet to hear what the user decided.
    is_open = models.BooleanField(default=False)


class InstructionChoice(models.Model):
    """The user's word on whether a message of theirs outlives compaction in one conversation."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="instruction_choices")
    key = models.CharField(max_length=64)
    kept = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "key"], name="one_choice_per_instruction"),
        ]
