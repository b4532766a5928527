"""The next request of a chat, put together and measured before it is sent."""

import json
from dataclasses import asdict, dataclass

from memoryapp.chat.compacting.compaction_check import kept_instructions
from memoryapp.chat.requests import history, prompts
from memoryapp.chat.setup.connections import ActiveModel
from memoryapp.formats.memory_block import escape
from memoryapp.llm.types import Message, ToolSpec
from memoryapp.memory.agents.tools import tools_for
from memoryapp.models import Conversation, ModelCall, Receipt, Record
from memoryapp.recall.pipeline import Recalled, Replay, recall
from memoryapp.text import estimate_tokens

SYSTEM = "the system prompt, with any project instructions"
TOOLS = "the memory tools"
NOTES = "your saved notes"
CARRIED = "the compaction summary and kept instructions"
EARLIER = "the earlier messages"
LATEST = "your latest message, with what came with it"


@dataclass(frozen=True)
class Draft:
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


def draft_request(conversation: Conversation, model: ActiveModel, *, system: str, dry_run: bool) -> Draft:
    """Unless it is a dry run, this files the request's receipt."""
    memory = conversation.memory
    records = history.records_in_context(conversation)
    if not memory.enabled:
        records = [record for record in records if record.form != Record.Form.CATALOG]
    notes = history.notes_still_shown(conversation, records)
    *finished, latest = [
        history.entries_of(turn, notes=notes, with_tools=model.supports_tools)
        for turn in history.split_into_turns(records)
    ] or [[]]
    earlier = [entry for turn in finished for entry in turn]
    recalled = recall(
        memory=memory,
        project=conversation.project,
        channel=Receipt.Channel.CHAT,
        conversation=conversation,
        message=next((record.text for record in reversed(records) if record.kind == Record.Kind.USER), ""),
        replay=Replay(
            anchors=[entry.anchor for entry in earlier + latest if entry.anchor],
            searched=[note.pk for note in notes.values()],
        ),
        window=model.window,
        agent=conversation.agent,
        dry_run=dry_run,
    )
    carried = carried_over(conversation, model.window)
    tools = tools_for(memory) if model.supports_tools else []
    return Draft(
        system=[system, recalled.text],
        messages=[*carried, *history.with_blocks(earlier + latest, recalled.blocks)],
        tools=tools,
        recalled=recalled,
        shares={
            SYSTEM: estimate_tokens(system),
            TOOLS: sum(estimate_tokens(json.dumps(asdict(tool))) for tool in tools),
            NOTES: sum(map(estimate_tokens, [recalled.text, *recalled.blocks.values()])),
            CARRIED: history.tokens_of(carried),
            EARLIER: history.tokens_of(entry.message for entry in earlier),
            LATEST: history.tokens_of(entry.message for entry in latest),
        },
        overhead=_overhead(conversation, model),
    )


def carried_over(conversation: Conversation, window: int | None) -> list[Message]:
    """What stands in for the compacted part, and the instructions that came with a hand-over."""
    compaction = history.last_compaction(conversation)
    texts = [prompts.tagged("compaction-summary", escape(compaction.summary))] if compaction else []
    through = compaction.through_position if compaction else 0
    if instructions := kept_instructions(conversation, through=through, window=window):
        lines = [prompts.STANDING, *(f"- {escape(instruction)}" for instruction in instructions)]
        texts.append(prompts.tagged("standing-instructions", "\n".join(lines)))
    return [Message("user", text) for text in texts]


def _overhead(conversation: Conversation, model: ActiveModel) -> int:
    compaction = history.last_compaction(conversation)
    call = conversation.calls.filter(
        purpose=ModelCall.Purpose.MAIN,
        model=model.name,
        number__gt=compaction.after_call if compaction else 0,
        input_tokens__isnull=False,
    ).last()
    return max(0, (call.input_tokens or 0) - sum(call.estimates.values())) if call else 0
