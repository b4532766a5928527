"""Why an agent's write must wait for the user, whatever the save setting."""

from datetime import datetime

from memoryapp.memory.agents.evidence import Evidence
from memoryapp.memory.agents.wording import (
    asks_to_drop,
    asks_to_keep,
    share_covered,
    subject_to_drop,
    words_of,
)
from memoryapp.models import Proposal

# A quote supports a note when this share of the note's words stands in it.
SUPPORTING_SHARE = 0.25

Action, Hold = Proposal.Action, Proposal.Hold


def reason_to_ask(draft: Proposal, evidence: Evidence, *, was_denied: bool) -> str:
    """One of `Proposal.Hold`, or "" where there is none."""
    if evidence.label == Proposal.Evidence.NOT_FOUND:
        return Hold.NO_QUOTE
    if evidence.found and not _quote_supports(draft, evidence):
        return Hold.UNSUPPORTED
    # Words from before the note's last change are no request to change it again.
    if draft.note and draft.note.told and not (evidence.said_at and evidence.said_at > draft.note.updated_at):
        return Hold.TOLD
    if (was_denied and not evidence.found) or _deleted_since(draft, evidence.said_at):
        return Hold.TURNED_DOWN
    return draft.hold


def asked_again(draft: Proposal, evidence: Evidence, denial: Proposal) -> bool:
    asks = asks_to_drop if draft.action == Action.FORGET else asks_to_keep
    if evidence.said_at and denial.decided_at:
        is_new = evidence.said_at > denial.decided_at
    else:
        is_new = evidence.label == Proposal.Evidence.NOT_CHECKED and draft.quote != denial.quote
    return is_new and asks(evidence.quote)


def _quote_supports(draft: Proposal, evidence: Evidence) -> bool:
    """Any words of the user's would pass the quote check, so they must also have to do with the change."""
    quote = evidence.quote
    if draft.action == Action.FORGET:
        return asks_to_drop(quote) and _may_mean_the_note(draft, evidence)
    if draft.note and (new_words := words_of(draft.text) - words_of(draft.note.text)):
        return not new_words.isdisjoint(words_of(quote))
    # "Remember that." vouches for any text; the first two words of "Remember that I..." do not.
    points_back = asks_to_keep(quote) and not words_of(quote) and not evidence.is_cut_short
    return points_back or share_covered(draft.text, by=quote) >= SUPPORTING_SHARE


def _may_mean_the_note(draft: Proposal, evidence: Evidence) -> bool:
    """A bare "Delete that." may; "Delete the build folder." must share a word with the note."""
    subject = subject_to_drop(evidence.quote)
    if subject is None:
        return True
    return bool(subject & words_of(f"{draft.title} {draft.text}")) if subject else not evidence.is_cut_short


def _deleted_since(draft: Proposal, said_at: datetime | None) -> bool:
    """The words that led to a note don't bring it back once the user has deleted it."""
    if draft.action != Action.SAVE or said_at is None:
        return False
    return draft.memory.notes.filter(text_key=draft.text_key, deleted_at__gt=said_at).exists()
