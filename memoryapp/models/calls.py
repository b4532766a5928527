from django.db import models
from django.db.models import Q

from memoryapp.models.base import PublicModel
from memoryapp.models.conversations import Conversation


class Slice(models.TextChoices):
    """What a part of a request counts under, in the order of the inspector's legend."""

    SYSTEM = "system", "System prompt"
    MEMORY = "memory", "Memory"
    TOOLS = "tools", "Tools and agents"
    MESSAGES = "messages", "Messages"
    MCP = "mcp", "Connectors and MCP"
    SKILLS = "skills", "Skills"


class Part(models.Model):
    """A piece of a request, stored once per conversation however many calls carry it."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="parts", db_index=False)
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=32)
    slice = models.CharField(max_length=16, choices=Slice)
    # A kind of record, "tool_definition" or "note".
    kind = models.CharField(max_length=16)
    # A tool's name, an injection's producer or the start of a note's id; never text from the part.
    name = models.CharField(max_length=255, blank=True)
    tokens = models.PositiveIntegerField()
    text = models.TextField(blank=True)
    # The same for a tool call and its result. NULL in what release 1.0 stored.
    tool_use = models.CharField(max_length=8, null=True, blank=True)  # noqa: DJ001

    class Meta:
        indexes = [models.Index(fields=["-tokens"], condition=Q(kind="tool_result"), name="result_by_size")]
        constraints = [
            models.UniqueConstraint(fields=["conversation", "number"], name="one_part_per_number"),
            models.UniqueConstraint(fields=["conversation", "digest"], name="one_part_per_digest"),
        ]


class ModelCall(PublicModel):
    class Purpose(models.TextChoices):
        MAIN = "main", "Main thread"
        SUBAGENT = "subagent", "Sub-agent"
        COMPACTION = "compaction", "Compaction"
        LEARNING = "learning", "Learning"
        BACKGROUND = "background", "Background"
        REPLAYED = "replayed", "Replayed from the parent session"

    class End(models.TextChoices):
        RUNNING = "running"
        COMPLETED = "completed"
        MAX_TOKENS = "max_tokens", "Max tokens"
        REFUSED = "refused"
        INTERRUPTED = "interrupted"
        ERROR = "error"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="calls", db_index=False)
    number = models.PositiveIntegerField()
    # Which of the user's messages it answers, counted from 1.
    run = models.PositiveIntegerField(default=0)
    purpose = models.CharField(max_length=16, choices=Purpose, default=Purpose.MAIN)
    thread = models.CharField(max_length=255, blank=True)
    # The provider's id for the reply, which tells a call seen twice from two calls.
    response_id = models.CharField(max_length=255, blank=True)
    model = models.CharField(max_length=255, blank=True)
    # The git branch that the agent was on, where its log says.
    branch = models.CharField(max_length=255, blank=True)
    end = models.CharField(max_length=16, choices=End, default=End.RUNNING)
    error = models.TextField(blank=True)
    receipt = models.ForeignKey("Receipt", models.SET_NULL, null=True, blank=True, related_name="calls")

    # The request, as inclusive [first, last] ranges of part numbers.
    part_ranges = models.JSONField(default=list)
    # Our estimate of the tokens in each slice. A slice that is missing is unavailable.
    estimates = models.JSONField(default=dict)
    # False where the request was pieced together from a log.
    is_exact = models.BooleanField(default=True)
    # It wrote a compaction's summary, so its input is not the size of what follows.
    summarises = models.BooleanField(default=False)
    seen_by = models.PositiveSmallIntegerField(default=0)

    # As the provider reported them; NULL is unavailable. Input includes cached tokens.
    window = models.PositiveIntegerField(null=True, blank=True)
    input_tokens = models.PositiveIntegerField(null=True, blank=True)
    cached_tokens = models.PositiveIntegerField(null=True, blank=True)
    output_tokens = models.PositiveIntegerField(null=True, blank=True)
    # From logs only. Codex counts these in its output too, and OpenCode does not.
    reasoning_tokens = models.PositiveIntegerField(null=True, blank=True)
    # The part of the input that was written to the cache, and the part of that which is kept for an hour.
    cache_write_tokens = models.PositiveIntegerField(null=True, blank=True)
    hour_cache_write_tokens = models.PositiveIntegerField(null=True, blank=True)
    # What was billed, where that is not one pass of the counts above. NULL in what earlier releases stored.
    passes = models.JSONField(null=True, blank=True)
    # Whether Usage counts it here, as opposed to in another conversation that holds it too. NULL is not yet.
    is_counted = models.BooleanField(null=True, blank=True)

    class Meta:
        ordering = ["number"]
        indexes = [models.Index(fields=["response_id"], name="call_by_response")]
        constraints = [models.UniqueConstraint(fields=["conversation", "number"], name="one_call_per_number")]

    @property
    def estimated_tokens(self) -> int:
        return sum(self.estimates.values())


class Finding(models.Model):
    """Something about a call that is worth acting on, noticed when it was recorded."""

    class Kind(models.TextChoices):
        CACHE_BREAK = "cache_break", "Prompt cache broke"
        OVERSIZED_RESULT = "oversized_result", "Oversized tool result"
        SILENT_CUT = "silent_cut", "The server may have cut the prompt"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="findings")
    call = models.ForeignKey(ModelCall, models.CASCADE, related_name="findings")
    kind = models.CharField(max_length=24, choices=Kind)
    part = models.ForeignKey(Part, models.CASCADE, null=True, blank=True, related_name="+")
    # For a cache break: whether the part was changed, added, removed or moved; or "pause".
    cause = models.CharField(max_length=16, blank=True)
    tokens = models.PositiveIntegerField(default=0)
