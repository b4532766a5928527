"""Why an agent's write must wait for the user, whatever the save setting."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Subquery
from django.utils import timezone

from memoryapp.memory.agents.evidence import Evidence, stands_in
from memoryapp.memory.agents.guards import figure_in
from memoryapp.memory.agents.plans import Plan
from memoryapp.memory.agents.wording import (
    asks_not_to_drop,
    asks_to_drop,
    asks_to_keep,
    drops_a_word,
    is_about_memory,
    is_negated,
    may_contradict,
    names_a_note,
    negates_otherwise,
    puts_in_a_word,
    share_covered,
    skips_a_word,
    subject_to_drop,
    swaps_words,
    without_asides,
    words_of,
)
from memoryapp.memory.describing import in_words
from memoryapp.memory.replacing import inherited_from, says_much_more
from memoryapp.models import Agent, Note, Proposal
from memoryapp.models.notes import EDITABLE_FIELDS
from memoryapp.text import fold, suggest_title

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


def reason_to_ask(plan: Plan, evidence: Evidence, *, was_denied: bool) -> str:
    """One of `Proposal.Hold`, or "" where there is none."""
    draft, note = plan.proposal, plan.note
    if evidence.label == Proposal.Evidence.NOT_FOUND:
        return Hold.NO_QUOTE
    if evidence.is_from_history:
        # It waits anyway, with the quotes in sight, so there is no need to weigh their words.
        return Hold.TURNED_DOWN if _deleted_since(draft, evidence.said_at) else draft.hold or Hold.HISTORY
    points_back = evidence.found and _points_back(draft, evidence)
    # An update that leaves the text alone has only its other fields to justify.
    brings_text = plan.action != Action.UPDATE or "text" in plan.changed_fields
    checks_text = evidence.found and brings_text and not points_back
    if checks_text and not _quote_supports(draft, evidence):
        return Hold.UNSUPPORTED
    # Words from before the note's last change are no request to change it again.
    if any(
        old.told and not (evidence.said_at and evidence.said_at > old.updated_at) for old in _targets(plan)
    ):
        return Hold.TOLD
    if (was_denied and not evidence.found) or _deleted_since(draft, evidence.said_at):
        return Hold.TURNED_DOWN
    if draft.hold:
        return draft.hold
    # Also to reword or forget such a note: an agent must not be able to lift what stops it.
    if any(each.commands for each in (note, *_targets(plan))):
        return Hold.CHECK
    if checks_text and _is_in_doubt(draft, evidence):
        return Hold.IN_DOUBT
    if evidence.found and plan.action != Action.FORGET and not _asks_for_all(plan, evidence.quote):
        return Hold.UNSUPPORTED
    is_own_title = "title" in plan.changed_fields and note.title != suggest_title(note.text)
    if is_own_title and may_contradict(note.title, text=note.text):
        return Hold.TITLE
    return Hold.FIGURE if figure_in(plan) else ""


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


def _targets(plan: Plan) -> list[Note]:
    """The notes that it changes. One that only stays in the place of others is not among them."""
    stays = plan.action == Action.SAVE and not plan.changed_fields
    return list(plan.replaces) if stays else plan.touched


def _asks_for_all(plan: Plan, sentence: str) -> bool:
    """Whether the sentence asks for all that happens to notes that are there already.

    Sharing their words is not enough: "Push this to main" shares them with "Never force push to main".
    """
    note, is_request = plan.note, is_about_memory(sentence)
    if any(_takes_back(old, note.text) for old in plan.touched) and not (
        is_request or asks_to_drop(sentence)
    ):
        return False
    # A new text has been checked against the sentence, and may be what ties it to the old one.
    about = f"{sentence} {note.text}" if "text" in plan.changed_fields else sentence
    if not all(_names(about, old) for old in _targets(plan) if old.told):
        return False
    values = in_words(note)
    return all(
        is_request and not is_negated(sentence) and values[name] and fold(values[name]) in fold(sentence)
        for name in _fields_to_justify(plan)
    )


def _names(sentence: str, note: Note) -> bool:
    """By a word of the note's, or as "that note"."""
    return names_a_note(sentence) or not words_of(sentence).isdisjoint(words_of(f"{note.title} {note.text}"))


def _takes_back(old: Note, text: str) -> bool:
    """Whether the new text drops a negation or much else, rather than bringing news."""
    lifts_a_ban = is_negated(old.text) and not is_negated(text)
    return lifts_a_ban or words_of(text) < words_of(old.text) or says_much_more(old.text, than=text)


def _fields_to_justify(plan: Plan) -> set[str]:
    """Those, beside the text, in which the result departs from the notes that it changes or replaces."""
    note, changed = plan.note, set(plan.changed_fields)
    if plan.action == Action.UPDATE:
        # A new text may need a new title, which is checked against that text.
        return changed - ({"text", "title"} if "text" in changed else set())
    replaced = [old for old in plan.replaces if not old.is_expired]
    if not replaced:
        return set()
    heir = Note(**inherited_from(replaced))
    departs = {name for name in EDITABLE_FIELDS if getattr(heir, name) != getattr(note, name)}
    # A note that was there already answers for its own wording only where that changes.
    own_wording = {"title", "kind", "use_when"} - (changed if plan.target else set())
    return departs - own_wording - {"text"}


def _asks_to_forget(draft: Proposal, words: str) -> bool:
    """A bare "Delete that." may mean the note; "Delete the build folder." must share half its words."""
    if not asks_to_drop(words) or asks_not_to_drop(words):
        return False
    subject = subject_to_drop(words)
    return not subject or 2 * len(subject & words_of(f"{draft.title} {draft.text}")) >= len(subject)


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
