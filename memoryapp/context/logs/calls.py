"""A log's calls, matched against those that the conversation already has."""

from collections import defaultdict, deque
from datetime import datetime
from uuid import UUID

from django.db.models import F

from memoryapp.context.calls import last_call_number
from memoryapp.context.records import NAME_LENGTH
from memoryapp.formats.sessions.events import Called
from memoryapp.models import Conversation, Finding, ModelCall, Way
from memoryapp.text import storable


class LoggedCalls:
    """Call `begin` and `save` inside each batch's transaction."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._by_id: dict[str, UUID] = {}
        # Calls that the log has not yet claimed, by prompt size, for logs that give no ids.
        self._by_size: dict[int | None, deque[UUID]] = defaultdict(deque)
        self._known_through = 0
        self._new: dict[UUID, ModelCall] = {}
        self.added = 0
        # The highest number among the calls that the log has given, and whether one came out of turn.
        self.latest = 0
        self.is_disordered = False

    def begin(self) -> None:
        unknown = self._conversation.calls.filter(number__gt=self._known_through)
        for pk, number, response_id, size, seen_by in unknown.values_list(
            "pk", "number", "response_id", "input_tokens", "seen_by"
        ):
            self._by_id[response_id] = pk
            if seen_by & Way.LOG:
                self.latest = max(self.latest, number)
            else:
                self._by_size[size].append(pk)
        self._known_through = last_call_number(self._conversation)

    def add(self, event: Called, time: datetime) -> ModelCall | None:
        """The call if it is new, for the caller to fill in its request."""
        response_id = storable(event.response_id)[:NAME_LENGTH]
        if response_id:
            twin = self._by_id.get(response_id)
        else:
            twin = same_size.popleft() if (same_size := self._by_size.get(event.usage.input_tokens)) else None
        if twin and self._update(twin, event, time):
            return None
        self._known_through += 1
        call = ModelCall(
            conversation_id=self._conversation.pk,
            number=self._known_through,
            created_at=time,
            response_id=response_id,
            model=storable(event.model)[:NAME_LENGTH],
            purpose=event.purpose,
            thread=event.thread,
            window=event.window or None,
            summarises=event.summarises,
            is_exact=False,
            seen_by=Way.LOG,
        )
        _take_figures(call, event)
        self._by_id[response_id], self._new[call.pk] = call.pk, call
        self.added += 1
        self.latest = call.number
        return call

    def save(self, findings: list[Finding]) -> None:
        ModelCall.objects.bulk_create(self._new.values(), batch_size=500)
        Finding.objects.bulk_create(findings, batch_size=500)
        self._new = {}

    def _update(self, pk: UUID, event: Called, time: datetime) -> bool:
        if pk in self._new:
            _take_figures(self._new[pk], event)
            return True
        call = self._conversation.calls.filter(pk=pk).first()
        if call is None:
            return False
        if not call.seen_by & Way.LOG:
            self.is_disordered |= call.number < self.latest
            self.latest = max(self.latest, call.number)
            call.created_at, call.seen_by = time, call.seen_by | Way.LOG
            call.window = event.window or call.window
            if not call.is_exact:
                call.purpose, call.thread = event.purpose, event.thread
                for field in vars(event.usage):
                    setattr(call, field, None)
        _take_figures(call, event)
        call.save()
        return True


def _take_figures(call: ModelCall, event: Called) -> None:
    for field, logged in vars(event.usage).items():
        counts = [count for count in (getattr(call, field), logged) if count is not None]
        setattr(call, field, max(counts, default=None))
    if call.end in (ModelCall.End.RUNNING, ModelCall.End.COMPLETED):
        call.end = event.end


def renumber_by_time(conversation: Conversation) -> None:
    """For a log that went back before calls which the gateway had already numbered."""
    calls = list(conversation.calls.order_by("created_at", "number").values_list("pk", flat=True))
    # Out of the way first, as no two calls may share a number even for a moment.
    conversation.calls.update(number=F("number") + last_call_number(conversation))
    for number, pk in enumerate(calls, 1):
        ModelCall.objects.filter(pk=pk).update(number=number)
    for compaction in conversation.compactions.defer("summary"):
        compaction.after_call = conversation.calls.filter(created_at__lte=compaction.created_at).count()
        compaction.save(update_fields=["after_call"])
