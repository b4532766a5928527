"""Takes what an agent wants through the guards, then either makes the change or asks the user."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from memoryapp import limits
from memoryapp.errors import Code
from memoryapp.memory.agents import guards
from memoryapp.memory.agents.agent_types import Caller, Outcome
from memoryapp.memory.agents.evidence import Evidence
from memoryapp.memory.agents.proposals import carry_out, new_wording, outcome_of, rehearse, unchanged
from memoryapp.memory.agents.wording import (
    asks_to_drop,
    asks_to_keep,
    share_covered,
    subject_to_drop,
    words_of,
)
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.validation import within
from memoryapp.models import Note, Proposal, Saves
from memoryapp.text import storable, text_key

WAITING_PER_AGENT = 200
# A quote bears a note out when this share of the note's words stands in it.
SUPPORTING_SHARE = 0.25

Action, Hold = Proposal.Action, Proposal.Hold


def earlier_outcome(caller: Caller, key: str) -> Outcome | None:
    """A retried call gets the outcome of the first."""
    key = within(storable(key), limits.IDEMPOTENCY_KEY_LENGTH, field="idempotency key")
    earlier = caller.agent.proposals.filter(idempotency_key=key).first() if key else None
    return outcome_of(earlier) if earlier else None


def submit(*, caller: Caller, draft: Proposal, evidence: Evidence, key: str = "") -> Outcome:
    """`draft` is an unsaved proposal that holds the action and the note's fields, already cleaned."""
    memory = caller.memory
    draft.memory, draft.agent, draft.conversation = memory, caller.agent, caller.conversation
    draft.quote, draft.evidence = evidence.quote_to_keep, evidence.label
    draft.idempotency_key, draft.text_key = storable(key), text_key(draft.text)
    guards.check_no_secret(*new_wording(draft))
    with locked(memory):
        if earlier := earlier_outcome(caller, key):
            return earlier
        if draft.action != Action.FORGET:
            guards.check_saves_on(memory)
        guards.check_no_figures(memory, *new_wording(draft))
        if holder := _holder(draft):
            return unchanged(holder)
        trial = rehearse(draft)
        if trial.change is None:
            return unchanged(trial.note)

        draft.hold = _reason_to_ask(draft, evidence)
        caller.agent.refresh_from_db(fields=["always_allow"])
        trusted = memory.saves == Saves.AUTO or (memory.saves == Saves.ASK and caller.agent.always_allow)
        if trusted and not draft.hold:
            carry_out(draft)
            draft.status, draft.automatic, draft.decided_at = Proposal.Status.ALLOWED, True, timezone.now()
        elif twin := _waiting_twin(draft):
            return outcome_of(twin)
        else:
            _check_room_in_inbox(caller)
            touch(memory)
        draft.save()
    return outcome_of(draft)


def _holder(draft: Proposal) -> Note | None:
    """A note that already gives this text to the chats that the draft is for."""
    if draft.action != Action.SAVE:
        return None
    notes = draft.memory.notes.sendable().in_reach_of(draft.project)
    return notes.filter(text_key=draft.text_key).first()


def _same_request(draft: Proposal) -> QuerySet[Proposal]:
    same = draft.memory.proposals.filter(action=draft.action, text_key=draft.text_key)
    if draft.action == Action.SAVE:
        return same
    return same.filter(note=draft.note, **{name: getattr(draft, name) for name in _other_changes(draft)})


def _other_changes(draft: Proposal) -> list[str]:
    return [name for name in draft.changed_fields if name != "text"]


def _waiting_twin(draft: Proposal) -> Proposal | None:
    same_place = _same_request(draft).filter(project=draft.project, project_path=draft.project_path)
    return same_place.filter(status=Proposal.Status.PENDING, agent=draft.agent, learned=draft.learned).first()


def _reason_to_ask(draft: Proposal, evidence: Evidence) -> str:
    """Why this needs approval under any save setting. What was denied, and is not asked for, is refused."""
    denial = _same_request(draft).filter(status=Proposal.Status.DENIED).order_by("-decided_at").first()
    if denial and not _asked_again(draft, evidence, denial):
        raise guards.denied_before()
    if evidence.label == Proposal.Evidence.NOT_FOUND:
        return Hold.NO_QUOTE
    if evidence.found and not _bears_out(draft, evidence):
        return Hold.UNSUPPORTED
    # Words from before the note's last change are no request to change it again.
    if draft.note and draft.note.told and not (evidence.said_at and evidence.said_at > draft.note.updated_at):
        return Hold.TOLD
    if (denial and not evidence.found) or _deleted_since(draft, evidence.said_at):
        return Hold.TURNED_DOWN
    return draft.hold


def _asked_again(draft: Proposal, evidence: Evidence, denial: Proposal) -> bool:
    asks = asks_to_drop if draft.action == Action.FORGET else asks_to_keep
    if evidence.said_at and denial.decided_at:
        is_new = evidence.said_at > denial.decided_at
    else:
        is_new = evidence.label == Proposal.Evidence.NOT_CHECKED and draft.quote != denial.quote
    return is_new and asks(evidence.quote)


def _bears_out(draft: Proposal, evidence: Evidence) -> bool:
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


def _check_room_in_inbox(caller: Caller) -> None:
    if caller.agent.proposals.filter(status=Proposal.Status.PENDING).count() >= WAITING_PER_AGENT:
        raise guards.refusal(
            Code.LIMIT_REACHED,
            f"{WAITING_PER_AGENT} proposals from this agent are waiting already, which is the limit.",
            agent="Ask the user to go through their inbox.",
            user="Decide some in the Inbox first.",
        )
