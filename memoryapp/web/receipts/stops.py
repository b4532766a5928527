"""A stopped command as its receipt and the Trajectory show it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from memoryapp.context.stops import stop_facts, stop_records
from memoryapp.formats.loose import Json, as_dict, as_text
from memoryapp.models import Conversation, Receipt, Record, Stop, Why
from memoryapp.web.receipts.lines import Line, ReceiptLines


class StoppingNote(NamedTuple):
    line: Line
    # One of `Stop.Outcome`, or "" where it is not known.
    outcome: str

    @property
    def what_came_next(self) -> str:
        return dict(Stop.Outcome.choices).get(self.outcome, "")


@dataclass
class ShownStop:
    # None where the conversation's text is not recorded, or no longer.
    record: Record | None
    receipt_id: UUID
    conversation: Conversation
    facts: Json

    @property
    def command(self) -> str:
        return as_text(self.facts.get("command"))

    def is_of(self, call: Record) -> bool:
        call_id = as_text(self.facts.get("call_id"))
        return bool(call_id) and call_id == call.data.get("id")

    @cached_property
    def notes(self) -> list[StoppingNote]:
        receipt = Receipt.objects.filter(pk=self.receipt_id, conversation=self.conversation).first()
        if receipt is None:
            return []
        outcomes = as_dict(self.facts.get("outcomes"))
        lines = zip(receipt.sent, ReceiptLines(receipt).sent, strict=True)
        return [StoppingNote(line, as_text(outcomes.get(item["id"]))) for item, line in lines]


def stops_in(conversation: Conversation) -> list[ShownStop]:
    records = list(stop_records(conversation).defer("text"))
    return list(_shown(conversation, records, stop_facts(conversation))) if records else []


def stop_on(receipt: Receipt) -> ShownStop | None:
    conversation = receipt.conversation
    if conversation is None or not any(item["why"] == Why.COMMAND for item in receipt.sent):
        return None
    recorded = (stop for stop in stops_in(conversation) if stop.receipt_id == receipt.pk)
    return next(recorded, None) or ShownStop(
        None, receipt.pk, conversation, stop_facts(conversation).get(str(receipt.pk), {})
    )


def _shown(conversation: Conversation, records: list[Record], facts: dict[str, Json]) -> Iterable[ShownStop]:
    for record in records:
        # A record whose text has expired names no receipt.
        with suppress(ValueError):
            receipt_id = UUID(as_text(record.data.get("receipt_id")))
            yield ShownStop(record, receipt_id, conversation, record.data | facts.get(str(receipt_id), {}))
