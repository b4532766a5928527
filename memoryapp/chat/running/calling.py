"""One recorded call to the model, on behalf of a running turn."""

from collections.abc import Sequence
from contextlib import closing

from django.db import connection

from memoryapp.chat.running.leases import Lease, LeaseLost
from memoryapp.context.calls import finish_call, start_call
from memoryapp.llm.adapting import ASKED_AGAIN
from memoryapp.llm.types import ErrorKind, Json, Message, ModelError, Reply, TextDelta, ToolSpec
from memoryapp.models import ModelCall, Receipt
from memoryapp.providers.connections import ActiveModel


def call_model(
    lease: Lease,
    model: ActiveModel,
    *,
    purpose: ModelCall.Purpose,
    system: Sequence[str],
    messages: Sequence[Message],
    max_tokens: int | None,
    tools: Sequence[ToolSpec] = (),
    receipt: Receipt | None = None,
) -> tuple[Reply, ModelCall]:
    """Raises ModelError. Only a call on the main thread shows its text while it streams."""
    calls: list[ModelCall] = []

    def record_request(api: str, body: Json) -> None:
        if calls:
            finish_call(call=calls.pop(), end=ModelCall.End.ERROR, error=ASKED_AGAIN)
        try:
            with lease.held():
                calls.append(
                    start_call(
                        conversation=lease.conversation,
                        api=api,
                        body=body,
                        purpose=purpose,
                        model=model.name,
                        window=model.window,
                        receipt=receipt,
                    )
                )
        except LeaseLost:
            # The SDK would report it as a fault of the connection.
            lease.cancel.set()
            raise
        _give_back_connection()

    _give_back_connection()
    events = model.client.stream(
        system=system,
        messages=messages,
        tools=tools,
        max_tokens=max_tokens,
        on_request=record_request,
        cancel=lease.cancel,
    )
    text = ""
    try:
        with closing(events):
            for event in events:
                if isinstance(event, Reply):
                    reply = event
                elif isinstance(event, TextDelta) and purpose == ModelCall.Purpose.MAIN:
                    text += event.text
                    lease.streamed = (lease.turn.stage, text)
    except ModelError as error:
        if error.kind == ErrorKind.CANCELLED or lease.cancel.is_set():
            raise LeaseLost from None
        end = ModelCall.End.INTERRUPTED if error.kind == ErrorKind.CUT_SHORT else ModelCall.End.ERROR
        for call in calls:
            finish_call(call=call, end=end, error=error.message)
        raise
    finish_call(call=calls[-1], end=reply.end, response_id=reply.response_id, **vars(reply.usage))
    return reply, calls[-1]


def _give_back_connection() -> None:
    """A model can take minutes, and the pool is small."""
    if not connection.in_atomic_block:
        connection.close()
