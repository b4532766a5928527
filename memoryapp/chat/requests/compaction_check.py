"""What is known of a compaction: the notes that were sent again, and what became of the user's messages."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from memoryapp.chat.requests.kept_instructions import Instruction, is_built_in, messages_through
from memoryapp.chat.requests.sizes import ends_of
from memoryapp.context.figures import main_calls, main_compactions
from memoryapp.context.parts import request_parts
from memoryapp.formats.wire.pieces import NOTE
from memoryapp.models import Compaction, ModelCall, Part, Receipt, Record
from memoryapp.text import fold, text_key

SHOWN_TOKENS = 120
# A shorter message, such as "yes", may stand in a summary by chance.
QUOTED_LENGTH = 20


class Checked(NamedTuple):
    message: Instruction
    # "whole" or "part" where it is sent again, "quoted" where the summary has it, or else "".
    fate: str
    is_saved: bool

    @property
    def shown(self) -> str:
        return ends_of(self.message.text, SHOWN_TOKENS)


@dataclass
class CompactionCheck:
    compaction: Compaction

    @cached_property
    def is_ours(self) -> bool:
        return is_built_in(self.compaction.conversation)

    @cached_property
    def next_call(self) -> ModelCall | None:
        calls = main_calls(self.compaction.conversation).filter(summarises=False)
        return calls.filter(number__gt=self.compaction.after_call).first()

    @cached_property
    def _next_request(self) -> list[Part]:
        return list(request_parts(self.next_call)) if self.next_call else []

    @property
    def note_parts(self) -> list[int]:
        """The numbers of the notes in the request that followed."""
        return [part.number for part in self._next_request if part.kind == NOTE]

    @cached_property
    def receipt(self) -> Receipt | None:
        """The next call's own. Where no call is recorded, the first that a hook delivered."""
        if self.next_call:
            return self.next_call.receipt
        taken = self.compaction.conversation.receipts.filter(delivery=Receipt.Delivery.TAKEN)
        return taken.filter(created_at__gte=self.compaction.created_at).last()

    @cached_property
    def messages(self) -> list[Checked]:
        """The newest first."""
        conversation = self.compaction.conversation
        said = messages_through(conversation, self.compaction.through_position)
        notes = conversation.memory.notes.live().in_reach_of(conversation.project)
        saved = set(notes.values_list("text_key", flat=True))
        return [Checked(each, self._fate(each), text_key(each.text) in saved) for each in reversed(said)]

    @cached_property
    def _is_open(self) -> bool:
        """Then a choice made a moment ago already counts, and the last request would mislead."""
        return self.is_ours and self.compaction == main_compactions(self.compaction.conversation).last()

    @cached_property
    def _resent(self) -> str:
        kept = (
            part
            for part in self._next_request
            if part.kind == Record.Kind.USER or "instructions" in part.name
        )
        return "\n".join(part.text for part in kept) if not self._is_open else ""

    @cached_property
    def _summary(self) -> str:
        return fold(self.compaction.summary)

    def _fate(self, message: Instruction) -> str:
        if self._is_open and message.kept:
            return "whole" if message.is_whole else "part"
        if any(f"{lead}{message.text}\n" in f"\n{self._resent}\n" for lead in ("\n", "\n- ")):
            return "whole"
        is_quoted = len(message.text) >= QUOTED_LENGTH and fold(message.text).rstrip(".!?") in self._summary
        return "quoted" if is_quoted else ""
