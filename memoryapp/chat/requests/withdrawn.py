"""The saves that the user took back. Carrying over the words behind one would bring it back."""

from dataclasses import dataclass

from django.db.models import F, OuterRef, Q, Subquery

from memoryapp.memory.agents.evidence import stands_in
from memoryapp.memory.agents.wording import asks_to_drop, is_negated, share_covered
from memoryapp.models import Change, Conversation, Proposal, Record, ToolRun
from memoryapp.text import one_line

_MOSTLY = 0.6


@dataclass(frozen=True)
class Save:
    text: str
    quote: str | None
    asked_in: str | None

    def came_from(self, sentence: str) -> bool:
        if not self.text:  # Erased, so the message is all that is left to go by.
            return sentence in one_line(self.asked_in or "")
        share = max(share_covered(self.text, by=sentence), share_covered(sentence, by=self.text))
        # Words that take it back are as much like it, and must stay with whatever else they cancel.
        takes_back = any(says(sentence) != says(self.text) for says in (asks_to_drop, is_negated))
        return (share > _MOSTLY and not takes_back) or (share > 0 and stands_in(sentence, self.quote or ""))


def saves_to_follow(conversation: Conversation) -> dict[str, list[str]]:
    """What a hand-over keeps in its record, so that it can tell even once the earlier chats are deleted."""
    changes, proposals = _in_lineage(conversation)
    memory = conversation.memory
    return {
        "changes": [str(pk) for pk in memory.changes.filter(changes).values_list("pk", flat=True)],
        "proposals": [str(pk) for pk in memory.proposals.filter(proposals).values_list("pk", flat=True)],
    }


def withdrawn_saves(conversation: Conversation) -> list[Save]:
    """Those denied, undone, deleted, switched off or edited, here or in a chat that this continues."""
    changes, proposals = _in_lineage(conversation)
    memory = conversation.memory
    added = memory.changes.filter(changes | Q(proposals__in=memory.proposals.filter(proposals)))
    undone = added.filter(action=Change.Action.ADDED).exclude(
        note__deleted_at=None, note__enabled=True, note__text=F("after__text")
    )
    runs = ToolRun.objects.values("turn__message__text")
    denied = memory.proposals.filter(proposals, action=Proposal.Action.SAVE, status=Proposal.Status.DENIED)
    rows = [
        *undone.values_list(
            "after__text", "proposals__quote", Subquery(runs.filter(change=OuterRef("pk"))[:1])
        ),
        *denied.values_list("text", "quote", Subquery(runs.filter(proposal=OuterRef("pk"))[:1])),
    ]
    return [Save(*row) for row in rows]


def _in_lineage(conversation: Conversation) -> tuple[Q, Q]:
    """Conditions for the changes, and for the proposals, of this chat and those that it continues."""
    changes = proposals = Q(conversation=conversation)
    if conversation.source == Conversation.Source.CHAT:
        for data in conversation.records.filter(form=Record.Form.RELAY).values_list("data", flat=True):
            earlier = Q(conversation=data["conversation_id"])
            changes |= earlier | Q(pk__in=data.get("changes", ()))
            proposals |= earlier | Q(pk__in=data.get("proposals", ()))
    return changes, proposals
