"""Why an agent's write must wait for the user, whatever the save setting."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Subquery
from django.utils import timezone

from memoryapp.memory.agents.evidence import Evidence, stands_in
from memoryapp.memory.agents.proposals import replaced_notes
from memoryapp.memory.agents.wording import (
    asks_not_to_drop,
    asks_to_drop,
    asks_to_keep,
    drops_a_word,
    is_negated,
    negates_otherwise,
    puts_in_a_word,
    share_covered,
    skips_a_word,
    subject_to_drop,
    swaps_words,
    without_asides,
    words_of,
)
from memoryapp.models import Agent, Proposal

# A quote supports a note when this share of the note's words stands in it.
SUPPORTING_SHARE = 0.25
# How many changes one agent may make unasked in this time.
UNASKED_CHANGES, UNASKED_PERIOD = 50, timedelta(minutes=10)
REVIEW_PERIOD = timedelta(minutes=30)

Action, Hold = Proposal.Action, Proposal.Hold


class Standing(NamedTuple):
    always_allow: bool
    # An agent that is caught in a loop must not fill the memory.
    is_past_rate: bool
    # It has just read Review, whose fixes always wait.
    is_reviewing: bool
    waiting: int


def reason_to_ask(draft: Proposal, evidence: Evidence, *, was_denied: bool) -> str:
    """One of `Proposal.Hold`, or "" where there is none."""
    if evidence.label == Proposal.Evidence.NOT_FOUND:
        return Hold.NO_QUOTE
    points_back = evidence.found and _points_back(draft, evidence)
    if evidence.found and not points_back and not _quote_supports(draft, evidence):
        return Hold.UNSUPPORTED
    # Words from before the note's last change are no request to change it again.
    targets = [draft.note] if draft.note else replaced_notes(draft)
    if any(note.told and not (evidence.said_at and evidence.said_at > note.updated_at) for note in targets):
        return Hold.TOLD
    if (was_denied and not evidence.found) or _deleted_since(draft, evidence.said_at):
        return Hold.TURNED_DOWN
    if evidence.found and not points_back and not draft.hold and _is_in_doubt(draft, evidence):
        return Hold.IN_DOUBT
    return draft.hold


def standing_of(agent: Agent) -> Standing:
    """Read afresh, as a chat's copy of its agent may be a whole turn old."""
    now, own = timezone.now(), agent.proposals.order_by().values("agent")
    unasked = own.filter(automatic=True, created_at__gt=now - UNASKED_PERIOD).annotate(count=Count("pk"))
    waiting = own.filter(status=Proposal.Status.PENDING).annotate(count=Count("pk"))
    counts = (Subquery(unasked.values("count")), Subquery(waiting.values("count")))
    always_allow, read_review_at, made, waits = Agent.objects.values_list(
        "always_allow", "review_reading__read_at", *counts
    ).get(pk=agent.pk)
    is_reviewing = read_review_at is not None and read_review_at > now - REVIEW_PERIOD
    return Standing(always_allow, (made or 0) >= UNASKED_CHANGES, is_reviewing, waits or 0)


def asked_again(draft: Proposal, evidence: Evidence, denial: Proposal) -> bool:
    asks = asks_to_drop if draft.action == Action.FORGET else asks_to_keep
    if evidence.said_at and denial.decided_at:
        is_new = evidence.said_at > denial.decided_at
    else:
        is_new = evidence.label == Proposal.Evidence.NOT_CHECKED and draft.quote != denial.quote
    return is_new and asks(evidence.quote)


def _points_back(draft: Proposal, evidence: Evidence) -> bool:
    """ "Remember that." vouches for any one text, while it is the user's latest message."""
    cited = evidence.cited
    if draft.action == Action.FORGET or not evidence.is_latest or evidence.after:
        return False
    if not asks_to_keep(cited) or words_of(cited) or is_negated(evidence.quote):
        return False
    since = draft.memory.proposals.filter(conversation=draft.conversation, created_at__gte=evidence.said_at)
    return not since.filter(quote=draft.quote).exists()


def _quote_supports(draft: Proposal, evidence: Evidence) -> bool:
    """Any words of the user's would pass the quote check, so they must also have to do with the change."""
    quote = evidence.quote
    if draft.action == Action.FORGET:
        # The latest message may only answer "Which one do you mean?".
        return any(_asks_to_forget(draft, words) for words in (quote, evidence.previous))
    if draft.note and (new_words := words_of(draft.text) - words_of(draft.note.text)):
        return not new_words.isdisjoint(words_of(quote))
    return share_covered(draft.text, by=quote) >= SUPPORTING_SHARE


def _asks_to_forget(draft: Proposal, words: str) -> bool:
    """A bare "Delete that." may mean the note; "Delete the build folder." must share a word with it."""
    if not asks_to_drop(words) or asks_not_to_drop(words):
        return False
    subject = subject_to_drop(words)
    return not subject or not subject.isdisjoint(words_of(f"{draft.title} {draft.text}"))


def _is_in_doubt(draft: Proposal, evidence: Evidence) -> bool:
    """Whether the change leaves out something of the sentence that could turn its meaning round."""
    sentence, text, note = evidence.quote, draft.text, draft.note
    left_out = words_of(f"{evidence.before} {evidence.after}") & words_of(without_asides(sentence))
    if left_out - words_of(text):
        return True
    if draft.action == Action.FORGET:
        return not asks_to_drop(sentence) and is_negated(sentence)
    if note:
        keeps_sense = not is_negated(sentence) and is_negated(text) == is_negated(note.text)
        is_turned = not keeps_sense and negates_otherwise(text, than=sentence)
        # A request to change a note has words of its own, so only those amid the note's count.
        return is_turned or skips_a_word(text, of=sentence) or swaps_words(text, of=sentence)
    if sentence.startswith("/") and sentence.endswith(text.split()[-1]) and stands_in(text, sentence):
        return is_negated(sentence) != is_negated(text)  # A command, taken as typed.
    is_question = sentence.endswith(("?", "？")) and not asks_to_keep(sentence)
    return (
        is_question
        or negates_otherwise(text, than=sentence)
        or drops_a_word(text, of=sentence)
        or swaps_words(text, of=sentence)
        or puts_in_a_word(text, of=sentence)
    )


def _deleted_since(draft: Proposal, said_at: datetime | None) -> bool:
    """The words that led to a note don't bring it back once the user has deleted it."""
    if draft.action != Action.SAVE or said_at is None:
        return False
    return draft.memory.notes.filter(text_key=draft.text_key, deleted_at__gt=said_at).exists()
