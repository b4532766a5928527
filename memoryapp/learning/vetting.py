"""Decides what becomes of each note that the model found. The prompt is trusted with none of this."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.checks import refuse_unworkable
from memoryapp.formats.secrets import find_secret
from memoryapp.learning.passages import Passage
from memoryapp.learning.questions import Candidate
from memoryapp.memory.agents.evidence import Evidence, found_in, stands_in
from memoryapp.memory.agents.guards import check_may_write
from memoryapp.memory.agents.quotes import with_history
from memoryapp.memory.agents.types import Caller, Outcome
from memoryapp.memory.agents.wording import adds_nothing, names_project, share_covered
from memoryapp.memory.agents.writes import draft_note, submit
from memoryapp.memory.categories import find_category
from memoryapp.memory.notes import NoteFields
from memoryapp.models import Kind, Memory, Note, Origin, Proposal, Send
from memoryapp.recall.search import similar_notes
from memoryapp.text import is_blank, shorten, text_key

# Two texts are alike, or one is drawn from the other, when this share of the words is common.
ALIKE = 0.5
NOTES_COMPARED = 8
PROPOSALS_COMPARED = 500

# Given an old text and a new one, says "same", "replaces" or anything else.
Compare = Callable[[str, str], str]


@dataclass(frozen=True)
class Vetted:
    draft: Proposal
    evidence: Evidence


@dataclass(frozen=True)
class Known:
    """The notes that are like a text, the most alike first, and the latest proposals."""

    kept: list[Note]
    deleted: list[Note]
    proposals: list[Proposal]

    @property
    def denied(self) -> list[str]:
        denied = (one for one in self.proposals if one.status == Proposal.Status.DENIED)
        return [one.text for one in denied if one.action != Proposal.Action.FORGET]


def vet(*, caller: Caller, passage: Passage, candidate: Candidate, compare: Compare) -> Vetted | None:
    """None drops it. This searches and may call the model, so it runs before the transaction."""
    text = candidate.text
    if is_blank(text) or len(text) > limits.TEXT_LENGTH or find_secret(text):
        return None
    evidence = _evidence(candidate, passage)
    if evidence and evidence.found and candidate.quotes:
        evidence = with_history(
            evidence, [candidate.quote, *candidate.quotes[: limits.QUOTES]], caller=caller
        )
    draft = _draft(caller, candidate, evidence) if evidence else None
    if evidence is None or draft is None:
        return None

    known = _known_about(caller, text)
    if _is_nothing_new(candidate, known, caller=caller):
        return None
    # An answer that resembles a note is most likely that note, recalled.
    if not evidence.found and (known.kept or known.deleted):
        return None
    # An erased note leaves no text to compare with, so only its time and its chat can tell.
    erased = caller.memory.notes.filter(erased_at__gt=evidence.said_at or passage.lines[0].said_at)
    if erased.filter(changes__conversation=caller.conversation).exists():
        return None

    rivals = known.kept
    if rivals and _is_own(rivals[0]) and rivals[0].project_id == draft.project_id:
        verdict = compare(rivals[0].text, text)
        if verdict == "same":
            return None
        if verdict == "replaces":
            draft.replaces = [{"id": str(rivals[0].pk), "version": rivals[0].version}]
            draft.category = draft.category or rivals[0].category
            draft.send = Send.ALWAYS if rivals[0].send == Send.ALWAYS else draft.send
        if verdict in ("replaces", "different"):
            rivals = rivals[1:]
    if known.deleted or any(share_covered(text, by=other) >= ALIKE for other in known.denied):
        draft.hold = Proposal.Hold.TURNED_DOWN
    elif erased.exists():
        draft.hold = Proposal.Hold.ERASED
    elif rivals:
        draft.hold = Proposal.Hold.CONFLICT
    draft.learned = True
    return Vetted(draft, evidence)


def keep(*, caller: Caller, vetted: Vetted) -> Outcome | None:
    """Save or propose it, with the memory locked. None where a rule stands in its way."""
    draft = vetted.draft
    if _was_turned_down(caller.memory, draft.text):
        return None
    try:
        outcome = submit(caller=check_may_write(caller), draft=draft, evidence=vetted.evidence)
    except Refusal as refusal:
        if refusal.code == Code.LIMIT_REACHED:
            raise
        if refusal.code == Code.OVER_BUDGET and draft.note is None and draft.send == Send.ALWAYS:
            draft.send = Send.RELEVANT
            return keep(caller=caller, vetted=vetted)
        return None
    if outcome.change:
        caller.memory.notes.filter(pk=outcome.change.note_id).update(is_new=True)
    return outcome


def _evidence(candidate: Candidate, passage: Passage) -> Evidence | None:
    """None for a note that is not drawn from the passage.

    An answer may relay a tool's output, so it can ground only a decision or a lesson, and never unasked.
    """
    from_user = " ".join(line.text for line in passage.user_lines)
    may_come_from_answer = candidate.kind in (Kind.DECISION, Kind.LESSON)
    source = " ".join(line.text for line in passage.lines) if may_come_from_answer else from_user
    if share_covered(candidate.text, by=source) < ALIKE:
        return None
    for line in passage.user_lines:
        if evidence := found_in(candidate.quote, line.text, line.said_at):
            return evidence
    return Evidence(candidate.quote, Proposal.Evidence.NOT_FOUND)


def _draft(caller: Caller, candidate: Candidate, evidence: Evidence) -> Proposal | None:
    category = find_category(memory=caller.memory, name=candidate.category)
    if category and category.is_profile and not category.auto_recall:
        return None
    kind = candidate.kind if candidate.kind in Kind.values else Kind.FACT
    is_local = (
        evidence.is_from_history or candidate.paths or candidate.commands or names_project(candidate.quote)
    )
    scope = "project" if caller.project and is_local else None
    fields = NoteFields(
        text=candidate.text,
        kind=kind,
        category=category,
        use_when=shorten(candidate.use_when, limits.USE_WHEN_LENGTH),
    )
    with suppress(ValueError):
        fields["expires_on"] = date.fromisoformat(candidate.expires_on)
    # A pattern that can't be used costs the note its conditions, and no more.
    with suppress(Refusal):
        refuse_unworkable(candidate.commands, ())
        conditions = NoteFields(paths=list(candidate.paths), commands=list(candidate.commands))
        return draft_note(caller=caller, scope=scope, asked=False, fields=fields | conditions)
    return draft_note(caller=caller, scope=scope, asked=False, fields=fields)


def _known_about(caller: Caller, text: str) -> Known:
    hits = similar_notes(memory=caller.memory, text=text, include_deleted=True, limit=NOTES_COMPARED)
    return Known(
        kept=[
            note
            for note, _ in hits
            if not (note.deleted_at or note.replaced_by_id) and note.project in (None, caller.project)
        ],
        deleted=[note for note, _ in hits if note.deleted_at or note.replaced_by_id],
        proposals=list(caller.memory.proposals.exclude(text="")[:PROPOSALS_COMPARED]),
    )


def _is_nothing_new(candidate: Candidate, known: Known, *, caller: Caller) -> bool:
    texts = [note.text for note in known.kept + known.deleted] + known.denied
    texts += [proposal.text for proposal in known.proposals if proposal.is_waiting]
    return any(adds_nothing(candidate.text, to=text) for text in texts) or any(
        _was_handled(candidate, by=proposal, caller=caller) for proposal in known.proposals
    )


def _was_handled(candidate: Candidate, *, by: Proposal, caller: Caller) -> bool:
    """The agent acted on these very words during the chat, whatever came of it."""
    if by.learned or caller.conversation is None or by.conversation_id != caller.conversation.pk:
        return False
    same_words = stands_in(candidate.quote, by.quote) or stands_in(by.quote, candidate.quote)
    return same_words and share_covered(candidate.text, by=by.text) >= ALIKE


def _is_own(note: Note) -> bool:
    """Learned, and not touched by anyone since."""
    return not note.told and not note.versions.exclude(origin=Origin.LEARNED).exists()


def _was_turned_down(memory: Memory, text: str) -> bool:
    key = text_key(text)
    denied = memory.proposals.filter(text_key=key, status=Proposal.Status.DENIED)
    return denied.exists() or memory.notes.recently_deleted().filter(text_key=key).exists()
