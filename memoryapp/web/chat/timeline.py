"""What a chat's page shows, in the order in which it happened."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

from django.db.models import Exists, OuterRef, Q

from memoryapp.chat.requests.kept_instructions import Instruction, messages_through
from memoryapp.memory.agents.types import Status
from memoryapp.models import Compaction, Conversation, Record, ToolRun, Turn
from memoryapp.tools.registry import search_memory

MESSAGES_A_PAGE = 30


@dataclass(frozen=True)
class Item:
    # Names a template in chat/items.
    kind: str
    id: str
    at: datetime
    subject: Any

    @property
    def template(self) -> str:
        return f"chat/items/{self.kind}.html"


class Timeline:
    """From the record at position `start`; by default, the last page of messages."""

    def __init__(self, conversation: Conversation, start: int | None) -> None:
        self.conversation = conversation
        self.start = self._page_before(None) if start is None else start
        # Read first: if the turn ends meanwhile, the page follows it once more and catches up.
        self.turn = conversation.turns.last()
        self.is_at_work = bool(self.turn and Turn.objects.at_work().filter(pk=self.turn.pk).exists())
        if self.turn and not self.is_at_work:
            self.turn.refresh_from_db()

    @property
    def is_waiting(self) -> bool:
        return bool(self.turn and self.turn.is_unfinished and not self.is_at_work)

    @property
    def has_answer_to_come(self) -> bool:
        """A typed /remember waits for a decision too, and no model answers it."""
        return bool(self.turn and self.turn.is_unfinished and (self.is_at_work or self.turn.steps))

    @cached_property
    def earlier_start(self) -> int | None:
        return self._page_before(self.start) if self.start else None

    @cached_property
    def items(self) -> list[Item]:
        first = self.conversation.records.filter(position=self.start).first()
        since = first.created_at if first else self.conversation.created_at
        items = [
            *self._records(),
            *self._tool_runs(),
            *self._compactions(since),
            *self._endings(since),
            *self._without_a_call(since),
        ]
        items.sort(key=lambda item: item.at)
        # Twenty calls refused for one reason read as one line.
        runs = groupby(items, key=lambda item: item.subject if item.kind == "notice" else item.id)
        return [next(run) for _, run in runs]

    @property
    def is_compacting(self) -> bool:
        return any(
            item.kind == "compaction" and item.subject.state == Compaction.State.RUNNING
            for item in self.items
        )

    @cached_property
    def answer_to_retry(self) -> Record | None:
        """The last answer, unless its turn ended badly and offers Retry itself."""
        turn = self.turn
        if not (turn and turn.message and turn.state == Turn.State.DONE and not turn.remark):
            return None
        answers = [
            item.subject for item in self.items if item.kind == "answer" and item.at >= turn.created_at
        ]
        return answers[-1] if answers else None

    @cached_property
    def handed_over(self) -> list[Instruction]:
        return messages_through(self.conversation, 0)

    def _page_before(self, position: int | None) -> int:
        messages = self.conversation.records.filter(kind=Record.Kind.USER)
        if position is not None:
            messages = messages.filter(position__lt=position)
        positions = list(
            messages.order_by("-position").values_list("position", flat=True)[: MESSAGES_A_PAGE + 1]
        )
        return positions[-2] if len(positions) > MESSAGES_A_PAGE else 0

    def _records(self) -> Iterator[Item]:
        shown = Q(kind__in=[Record.Kind.USER, Record.Kind.ASSISTANT]) | Q(
            form__in=[Record.Form.RELAY, Record.Form.RECALL, Record.Form.INSTRUCTIONS]
        )
        records = self.conversation.records.filter(shown, position__gte=self.start, replaced_by=None)
        kinds = {"user": "message", "assistant": "answer", "relay": "hand_over", "recall": "earlier_chat"}
        for record in records.select_related("call__receipt"):
            name = f"record-{record.position}"
            if record.form != Record.Form.INSTRUCTIONS:
                yield Item(kinds[record.form or record.kind], name, record.created_at, record)
            elif record.data["fault"]:
                yield Item("notice", name, record.created_at, ("alert", record.summary))

    def _tool_runs(self) -> Iterator[Item]:
        runs = ToolRun.objects.filter(turn__conversation=self.conversation, call__position__gte=self.start)
        seen = set()
        for run in runs.select_related("call", "proposal", "change", "note").order_by("call__position"):
            name, at = f"record-{run.call.position}", run.call.created_at
            if run.proposal:
                # The same proposal answers a call that repeats one still waiting.
                if run.proposal_id not in seen:
                    yield Item("proposal", name, at, run.proposal)
                seen.add(run.proposal_id)
            elif run.change:
                yield Item("change", name, at, run.change)
            elif run.status == Status.UNCHANGED and run.note:
                yield Item("unchanged", name, at, run.note)
            elif run.status == Status.LISTED:
                is_search = run.call.data["name"] == search_memory.name
                words = f"Searched memory. {run.notice}" if is_search else "Read your categories."
                yield Item("notice", name, at, ("search", words))
            elif run.status == Status.REFUSED:
                # The model may go on to claim otherwise.
                yield Item("notice", name, at, ("alert", f"Nothing was changed. {run.notice}"))
            elif run.notice:
                yield Item("notice", name, at, ("info", run.notice))

    def _compactions(self, since: datetime) -> Iterator[Item]:
        for compaction in self.conversation.compactions.filter(created_at__gte=since).defer("summary"):
            yield Item("compaction", f"compaction-{compaction.pk}", compaction.created_at, compaction)

    def _endings(self, since: datetime) -> Iterator[Item]:
        turns = self.conversation.turns.filter(created_at__gte=since)
        last_hand_over = turns.filter(kind=Turn.Kind.HAND_OVER).last()
        for turn, following in pairwise([*turns, None]):
            was_retried = (
                turn and following and (turn.kind, turn.message_id) == (following.kind, following.message_id)
            ) or (turn and turn.kind == Turn.Kind.HAND_OVER and turn != last_hand_over)
            if turn and turn.ended_at and not was_retried and (turn.remark or turn.state != Turn.State.DONE):
                yield Item("ending", f"turn-{turn.pk}", turn.ended_at, turn)

    def _without_a_call(self, since: datetime) -> Iterator[Item]:
        """What learning found, and what a tool did just as its turn was stopped."""
        runs = ToolRun.objects.filter(turn__conversation=self.conversation)
        shown = runs.filter(Q(proposal=OuterRef("pk")) | Q(change=OuterRef("change")))
        proposals = self.conversation.proposals.filter(~Exists(shown), created_at__gte=since)
        if self.turn and self.is_at_work:
            proposals = proposals.filter(Q(learned=True) | Q(created_at__lt=self.turn.created_at))
        for proposal in proposals.select_related("change"):
            if not proposal.automatic:
                yield Item("proposal", f"apart-{proposal.pk}", proposal.created_at, proposal)
            elif proposal.change:
                yield Item("change", f"apart-{proposal.pk}", proposal.created_at, proposal.change)
