"""A log's calls, matched against those that the conversation already has."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, Q

from memoryapp.context.admission import admitted_text
from memoryapp.context.calls import last_call_number
from memoryapp.context.records import NAME_LENGTH
from memoryapp.formats.loose import as_list
from memoryapp.formats.sessions.events import Called, providers_id
from memoryapp.formats.wire.passes import fuller
from memoryapp.models import Conversation, Finding, ModelCall, Way
from memoryapp.text import storable

# The gateway stores a request in the background, so a quick client can have logged the reply by then.
_RECORDING_LAG = timedelta(minutes=1)


class _Unclaimed(NamedTuple):
    """A call that another way saw, or an earlier copy of the log."""

    pk: UUID
    response_id: str
    size: int | None
    is_exact: bool


class LoggedCalls:
    """Call `begin` and `save` inside each batch's transaction."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._by_id: dict[str, UUID] = {}
        # Calls that the log has not yet claimed, under the provider's id and under their prompt size.
        self._unclaimed: dict[str | int | None, list[_Unclaimed]] = defaultdict(list)
        self._known_through = 0
        self._new: dict[UUID, ModelCall] = {}
        self._branches: dict[str, str] = {}
        self.added = 0
        # The highest number among the calls that the log has given, and whether one came out of turn.
        self.latest = 0
        self.is_disordered = False

    def begin(self) -> None:
        if self._known_through and self._conversation.calls.filter(is_exact=True).exists():
            # Since the last batch, the gateway may have finished a call, or put its own in place of ours.
            self._by_id.clear()
            self._unclaimed.clear()
            self._known_through = 0
        unknown = self._conversation.calls.filter(number__gt=self._known_through)
        for pk, number, response_id, size, seen_by, is_exact in unknown.values_list(
            "pk", "number", "response_id", "input_tokens", "seen_by", "is_exact"
        ):
            if seen_by & Way.LOG:
                self._by_id[response_id] = pk
                self.latest = max(self.latest, number)
            else:
                call = _Unclaimed(pk, providers_id(response_id), size, is_exact)
                self._unclaimed[call.response_id].append(call)
                self._unclaimed[size].append(call)
        self._known_through = last_call_number(self._conversation)

    def add(self, event: Called, time: datetime) -> ModelCall | None:
        """The call if it is new, for the caller to fill in its request."""
        response_id = storable(event.response_id)[:NAME_LENGTH]
        twin = self._by_id.get(response_id) if response_id else None
        twin = twin or self._claim(providers_id(response_id), event.usage.input_tokens)
        if twin and self._update(twin, event, time):
            self._by_id[response_id] = twin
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
        call.branch = self._branch(event.branch)
        self._by_id[response_id], self._new[call.pk] = call.pk, call
        self.added += 1
        self.latest = call.number
        return call

    def save(self, findings: list[Finding]) -> None:
        ModelCall.objects.bulk_create(self._new.values(), batch_size=500)
        Finding.objects.bulk_create(findings, batch_size=500)
        self._new = {}

    def _branch(self, name: str) -> str:
        if name not in self._branches:
            self._branches[name] = admitted_text(self._conversation, name)[:NAME_LENGTH]
        return self._branches[name]

    def _claim(self, response_id: str, size: int | None) -> UUID | None:
        """By the id where that names one call. Else by size: some logs give no ids, and relays reuse them."""
        found = self._unclaimed[response_id] if response_id else []
        if len(found) != 1:
            found = [
                call
                for call in self._unclaimed[size]
                if call.is_exact or not response_id or call.response_id in ("", response_id)
            ]
        if not found:
            return None
        call = found[0]
        self._unclaimed[call.response_id].remove(call)
        self._unclaimed[call.size].remove(call)
        return call.pk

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
            call.window, call.branch = event.window or call.window, self._branch(event.branch)
            call.response_id = storable(event.response_id)[:NAME_LENGTH] or call.response_id
            if not call.is_exact:
                call.purpose, call.thread = event.purpose, event.thread
                for field in vars(event.usage):
                    setattr(call, field, None)
        _take_figures(call, event)
        call.save()
        return True


def _take_figures(call: ModelCall, event: Called) -> None:
    figures = dict(vars(event.usage))
    call.passes = fuller(as_list(call.passes), figures.pop("passes"))
    for field, logged in figures.items():
        counts = [count for count in (getattr(call, field), logged) if count is not None]
        setattr(call, field, max(counts, default=None))
    if call.end in (ModelCall.End.RUNNING, ModelCall.End.COMPLETED):
        call.end = event.end


def absorb_logged_twin(call: ModelCall) -> None:
    """The client's log may have been read before the gateway recorded the reply, or even the request."""
    call.refresh_from_db(fields=["seen_by", "number"])
    if call.seen_by & Way.LOG or call.input_tokens is None:
        return
    logged = call.conversation.calls.filter(is_exact=False, input_tokens=call.input_tokens)
    recent = logged.filter(Q(number__gt=call.number) | Q(created_at__gte=call.created_at - _RECORDING_LAG))
    twin = logged.filter(response_id=call.response_id).first() if call.response_id else None
    for each in () if twin else recent:
        if not call.response_id or providers_id(each.response_id) in ("", call.response_id):
            twin = each
            break
    if twin:
        twin.delete()
        call.seen_by |= Way.LOG
        call.number, call.response_id = min(call.number, twin.number), twin.response_id or call.response_id
        call.branch = twin.branch
        call.save(update_fields=["seen_by", "number", "response_id", "branch"])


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
