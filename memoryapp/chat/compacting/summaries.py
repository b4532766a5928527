"""Summaries of a chat's history, for a compaction or a hand-over."""

from collections.abc import Iterable

from memoryapp.chat.requests import prompts, sizes
from memoryapp.chat.running.calling import call_model
from memoryapp.chat.running.leases import Lease
from memoryapp.chat.setup.connections import ActiveModel
from memoryapp.llm.types import ErrorKind, Message, ModelError
from memoryapp.models import ModelCall, Record


def summarise(
    lease: Lease,
    model: ActiveModel,
    *,
    task: str,
    purpose: ModelCall.Purpose,
    records: Iterable[Record],
    so_far: str,
    window: int,
) -> str:
    """History too long for one call goes in pieces, each with the summary of those before it."""
    room = sizes.summary_room(window)
    transcript = "\n\n".join(filter(None, (_line(record, window) for record in records)))
    for piece in sizes.pieces_of(transcript or "(nothing new)", window * 2 // 5):
        parts = [prompts.tagged("summary-so-far", so_far)] if so_far else []
        parts += [
            prompts.tagged("transcript", piece),
            f"Write it now, covering all of the above, in at most {room // 2} words.",
        ]
        reply, _ = call_model(
            lease,
            model,
            purpose=purpose,
            system=[task],
            messages=[Message("user", "\n\n".join(parts))],
            # More than the summary may take, because a model's reasoning counts too.
            max_tokens=room * 2,
        )
        text = reply.text.strip()
        if not text or reply.end == "refused":
            raise ModelError(ErrorKind.SERVER, "The model wrote no summary. Retry, or choose another model.")
        so_far = sizes.cut_to(text, room)
    return so_far


def _line(record: Record, window: int) -> str:
    """Notes stay out: once in a summary, they could not be withdrawn."""
    if record.kind in (Record.Kind.USER, Record.Kind.ASSISTANT):
        # A message larger than the window never reached the model.
        return f"{record.get_kind_display()}: {sizes.cut_to(record.text, window)}"
    if record.kind == Record.Kind.TOOL_RESULT:
        return f"Result of {record.data['name']}: {record.data.get('message', record.text)}"
    return record.text if record.form in (Record.Form.RELAY, Record.Form.RECALL) else ""
