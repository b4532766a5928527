"""The next request of a chat, put together and measured before it is sent."""

import json
from dataclasses import asdict, dataclass

from memoryapp.chat.requests import history, prompts
from memoryapp.chat.requests.history import History
from memoryapp.chat.requests.kept_instructions import around_summary
from memoryapp.chat.requests.sizes import SHORTEST_ANSWER
from memoryapp.formats.memory_block import escape
from memoryapp.llm.types import Message, ToolSpec
from memoryapp.models import Compaction, Conversation, ModelCall, Receipt, Record
from memoryapp.providers.connections import ActiveModel
from memoryapp.recall.pipeline import Recalled, Recipient
from memoryapp.recall.replaying import replay
from memoryapp.text import estimate_tokens
from memoryapp.tools.registry import tools_for

SYSTEM = "the system prompt, with any project instructions"
TOOLS = "the memory tools"
NOTES = "your saved notes"
CARRIED = "the compaction summary and the messages that you keep"
EARLIER = "the earlier messages"
LATEST = "your latest message, with what came with it"


@dataclass(frozen=True)
class Draft:
    history: History
    system: list[str]
    messages: list[Message]
    tools: list[ToolSpec]
    recalled: Recalled
    # Estimated tokens, by the name under which the user is told of each.
    shares: dict[str, int]
    # What the provider last counted beyond our estimate.
    overhead: int

    @property
    def estimate(self) -> int:
        return sum(self.shares.values())

    @property
    def size(self) -> int:
        return self.estimate + self.overhead

    @property
    def fixed(self) -> int:
        """What no compaction can take away."""
        return self.estimate - self.shares[EARLIER] - self.shares[CARRIED]


def draft_request(conversation: Conversation, model: ActiveModel, *, system: str, past: History) -> Draft:
    """This writes nothing. Whoever sends the request saves `recalled`."""
    memory, records = conversation.memory, past.records
    if not memory.enabled:
        records = [record for record in records if record.form != Record.Form.CATALOG]
    notes = history.notes_still_shown(conversation, records)
    *finished, latest = [
        history.slots_of(turn, notes=notes, with_tools=model.supports_tools)
        for turn in history.split_into_turns(records)
    ] or [[]]
    earlier = [slot for turn in finished for slot in turn]
    recipient = Recipient(
        memory=memory,
        project=conversation.project,
        conversation=conversation,
        agent=conversation.agent,
        channel=Receipt.Channel.CHAT,
        can_open_notes=model.supports_tools,
        window=model.window,
    )
    recalled = replay(
        recipient,
        next((record.text for record in reversed(records) if record.kind == Record.Kind.USER), ""),
        anchors=[slot.anchor for slot in earlier + latest if slot.anchor],
        in_results=history.why_shown(records, notes),
    )
    tools = tools_for(memory) if model.supports_tools and not conversation.private else []
    shares = {
        SYSTEM: estimate_tokens(system),
        TOOLS: sum(estimate_tokens(json.dumps(asdict(tool))) for tool in tools),
        NOTES: sum(map(estimate_tokens, [recalled.text, *recalled.blocks.values()])),
        EARLIER: history.tokens_of(slot.message for slot in earlier),
        LATEST: history.tokens_of(slot.message for slot in latest),
    }
    carried = _carried_over(conversation, past, model.window, taken=sum(shares.values()))
    return Draft(
        history=past,
        system=[system, recalled.text],
        messages=[*carried, *history.with_blocks(earlier + latest, recalled.blocks)],
        tools=tools,
        recalled=recalled,
        shares=shares | {CARRIED: history.tokens_of(carried)},
        overhead=_overhead(conversation, past.compaction, model),
    )


def _carried_over(
    conversation: Conversation, past: History, window: int | None, *, taken: int
) -> list[Message]:
    """What stands in for the compacted part, and the instructions that came with a hand-over."""
    compaction = past.compaction
    if not compaction and not any(record.form == Record.Form.RELAY for record in past.records):
        return []
    texts = [prompts.tagged("compaction-summary", escape(compaction.summary))] if compaction else []
    through = compaction.through_position if compaction else 0
    lead_ins = [prompts.BEFORE_SUMMARY, prompts.STANDING]
    taken += sum(map(estimate_tokens, [*texts, *lead_ins])) + 2 * SHORTEST_ANSWER
    spare = window - taken if window else None
    older, newest = around_summary(conversation, through=through, window=window, spare=spare)
    texts = [_quoted(prompts.BEFORE_SUMMARY, older), *texts, _quoted(prompts.STANDING, newest)]
    return [Message("user", text) for text in texts if text]


def _quoted(lead_in: str, messages: list[str]) -> str:
    lines = [lead_in, *(f"- {escape(message)}" for message in messages)]
    return prompts.tagged("standing-instructions", "\n".join(lines)) if messages else ""


def _overhead(conversation: Conversation, compaction: Compaction | None, model: ActiveModel) -> int:
    call = conversation.calls.filter(
        purpose=ModelCall.Purpose.MAIN,
        model=model.name,
        number__gt=compaction.after_call if compaction else 0,
        input_tokens__isnull=False,
    ).last()
    return max(0, (call.input_tokens or 0) - sum(call.estimates.values())) if call else 0
