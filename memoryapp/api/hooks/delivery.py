"""Notes count as being in a client's context only once the client has taken the hook's answer.

A client discards the output of a hook that it has given up on. So an answer's receipt starts as
unconfirmed, and the ledger changes when the hook reports that it has printed the answer in time.
"""

from pathlib import Path
from typing import NotRequired, TypedDict

from django.conf import settings
from django.core import signing

from memoryapp.api.hooks.instructions import mark_instructions_sent
from memoryapp.api.hooks.sessions import record_text
from memoryapp.checks.stopping import Stopped, confirm_stop
from memoryapp.clients.hooks import Hooks
from memoryapp.errors import Code, Refusal
from memoryapp.models import Agent, HookSession, Receipt
from memoryapp.models.deferred import write_soon
from memoryapp.recall.ledger import LedgerChange, change_ledger, reverse_of
from memoryapp.recall.receipts import mark_as_sent

_CONFIRM_SECONDS = 60
_LOG_BYTES = 4 * 1024 * 1024
_VERIFIED_AT_ONCE = 10


class Delivery(TypedDict):
    """What an answer carries, as JSON."""

    receipt: str
    conversation: str | None
    change: LedgerChange | None
    block: str
    instructions: list[str]
    # The length of the client's log when the hook ran, if we can read that log.
    log_offset: int | None
    stopped: NotRequired[Stopped]


def confirm(delivery: Delivery) -> None:
    if delivery["change"]:
        write_soon(change_ledger, change=delivery["change"])
    write_soon(_save_confirmation, delivery=delivery)


def to_ticket(delivery: Delivery, agent: Agent) -> str:
    """The hook hands it back, so any of a deployment's processes can take the confirmation."""
    return signing.dumps(delivery, salt=f"delivery {agent.pk}", compress=True)


def from_ticket(ticket: str, agent: Agent) -> Delivery:
    try:
        delivery: Delivery = signing.loads(ticket, salt=f"delivery {agent.pk}", max_age=_CONFIRM_SECONDS)
    except signing.BadSignature:
        raise Refusal(Code.INVALID, "That confirmation is too old, or not this agent's.") from None
    return delivery


def log_length(session: HookSession) -> int | None:
    try:
        return Path(session.log_path).stat().st_size if session.log_path else None
    except OSError:
        return 0


def take_back_discarded(session: HookSession, hooks: Hooks) -> None:
    """A client can still give up between the confirmation and the hook's exit. Its log says so."""
    if settings.TEAM_MODE or not session.log_path:
        return
    receipts = Receipt.objects.filter(conversation=session.conversation_id, to_verify__isnull=False)
    for receipt_id, check in receipts.values_list("pk", "to_verify")[:_VERIFIED_AT_ONCE]:
        assert check
        written = _log_after(session.log_path, check["log_offset"])
        taken = hooks.was_taken(written, sign=check["sign"])
        if taken is False:
            write_soon(change_ledger, change=reverse_of(check["change"]))
        if taken is not None or len(written) == _LOG_BYTES:
            write_soon(_save_verdict, receipt_id=str(receipt_id), discarded=taken is False)


def _log_after(path: str, offset: int) -> bytes:
    if not Path(path).is_file():
        return b""
    try:
        with Path(path).open("rb") as log:
            log.seek(offset)
            return log.read(_LOG_BYTES)
    except OSError:
        return b""


def _save_confirmation(*, delivery: Delivery) -> None:
    receipt = Receipt.objects.filter(pk=delivery["receipt"], delivery=Receipt.Delivery.UNCONFIRMED).first()
    if receipt is None:
        return
    named = receipt.sent + receipt.listed + receipt.retracted
    if named and delivery["change"] and delivery["log_offset"] is not None:
        change = delivery["change"] | {"messages": []}
        receipt.to_verify = {
            "log_offset": delivery["log_offset"],
            "sign": named[0]["id"][:8],
            "change": change,
        }
    receipt.delivery = Receipt.Delivery.TAKEN
    receipt.save(update_fields=["delivery", "to_verify"])
    mark_as_sent(receipt)
    if "stopped" in delivery:
        confirm_stop(stopped=delivery["stopped"])
    if conversation_id := delivery["conversation"]:
        kept = mark_instructions_sent(conversation_id, delivery["instructions"])
        record_text(conversation_id=conversation_id, block=delivery["block"], instructions=kept)


def _save_verdict(*, receipt_id: str, discarded: bool) -> None:
    delivery = Receipt.Delivery.DISCARDED if discarded else Receipt.Delivery.TAKEN
    Receipt.objects.filter(pk=receipt_id).update(to_verify=None, delivery=delivery)
