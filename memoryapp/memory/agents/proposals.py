"""Deciding a proposal: exactly once, under the rules as they stand, in one transaction with its change."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Unpack
from uuid import UUID

from django.conf import settings
from django.db.models import Case, OuterRef, QuerySet, Subquery, When
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone

from memoryapp.addresses import absolute_url
from memoryapp.errors import Code, Refusal
from memoryapp.formats.memory_block import escape, short_id
from memoryapp.memory.agents.guards import check_no_figures, check_saves_on
from memoryapp.memory.agents.plans import NOBODY, Edits, Plan, carry_out, plan_for
from memoryapp.memory.agents.types import Outcome, Status
from memoryapp.memory.changes import Actor, Result
from memoryapp.memory.describing import why_unsent
from memoryapp.memory.locking import locked, touch
from memoryapp.memory.notes import get_note
from memoryapp.memory.setting_changes import note_setting_change
from memoryapp.models import Change, Memory, Note, Proposal
from memoryapp.models.notes import EDITABLE_FIELDS

STATUS_OF = {
    Change.Action.ADDED: Status.SAVED,
    Change.Action.UPDATED: Status.UPDATED,
    Change.Action.DELETED: Status.DELETED,
}


def asked_proposals(memory: Memory) -> QuerySet[Proposal]:
    """Those put to the user, whatever became of them. Newest first."""
    related = ("agent", "conversation", "category", "project", "note__project", "note__category")
    return memory.proposals.filter(automatic=False).select_related(*related)


def waiting_proposals(memory: Memory) -> QuerySet[Proposal]:
    return asked_proposals(memory).filter(status=Proposal.Status.PENDING)


def in_groups(proposals: QuerySet[Proposal], *, newest_first: bool = True) -> QuerySet[Proposal]:
    """Those that were learned in one conversation stand together, the most often said first."""
    group = Proposal.objects.filter(learned=True, conversation=OuterRef("conversation"))
    start = Case(When(learned=True, then=Subquery(group.order_by("created_at").values("created_at")[:1])))
    placed = proposals.alias(place=Coalesce(start, "created_at")).prefetch_related("quotes")
    return placed.order_by("-place" if newest_first else "place", "-said_in", "created_at")


def get_proposal(*, memory: Memory, proposal_id: UUID) -> Proposal:
    if proposal := asked_proposals(memory).filter(pk=proposal_id).first():
        return proposal
    raise Refusal(Code.NOT_FOUND, "There is no such proposal.")


def proposal_url(proposal: Proposal) -> str:
    return absolute_url(reverse("proposal", urlconf=settings.ROOT_URLCONF, args=[proposal.pk]))


def allow_proposal(
    *,
    proposal: Proposal,
    always: bool = False,
    replace: Note | None = None,
    as_new: bool = False,
    expected_version: int | None = None,
    seen: str = "",
    decider: Actor = NOBODY,
    **edits: Unpack[Edits],
) -> Outcome:
    """Save what `plan_for` gives for these choices. A refusal leaves the proposal waiting.

    `seen` is the key of the plan that the user was shown. `expected_version` is the version that they saw
    of `replace`, or else of the proposal's own note.
    """
    with _deciding(proposal, Proposal.Status.ALLOWED) as current:
        if replace:
            replace = get_note(memory=current.memory, note_id=replace.pk)
        if (
            replace
            and current.action == Proposal.Action.SAVE
            and expected_version not in (None, replace.version)
        ):
            message = f"“{replace.title}” has changed since you read it, so it was not replaced."
            raise Refusal(Code.STALE_VERSION, message, version=replace.version)
        current.based_on_version = expected_version or current.based_on_version
        plan = plan_for(current, replace=replace, as_new=as_new, **edits)
        if seen and not plan.is_as_shown(seen):
            message = "This has changed since it was shown, so nothing was done. Look at it again."
            raise Refusal(Code.STALE_VERSION, message)
        if plan.action != Proposal.Action.FORGET:
            check_saves_on(current.memory)
            check_no_figures(plan)
        record(plan, carry_out(plan, decider))
        if always and not (current.agent.only_reads or current.agent.always_allow):
            current.agent.always_allow = True
            current.agent.save(update_fields=["always_allow"])
            note_setting_change(current.memory, f"{current.agent.name}, Always allow saves: off → on")
    return outcome_of(current)


def record(plan: Plan, result: Result) -> None:
    """Have the proposal say what was done, for the caller to save."""
    proposal = plan.proposal
    proposal.action, proposal.edited = plan.action, plan.edited
    proposal.changed_fields = plan.changed_fields if plan.action == Proposal.Action.UPDATE else []
    proposal.replaces = [{"id": str(note.pk), "version": note.version} for note in plan.replaces]
    proposal.note, proposal.change, proposal.project_path = result.note, result.change, ""
    for name in EDITABLE_FIELDS if result.change else ():
        setattr(proposal, name, getattr(result.note, name))


def deny_proposal(*, proposal: Proposal) -> Outcome:
    with _deciding(proposal, Proposal.Status.DENIED) as current:
        pass
    return outcome_of(current)


def outcome_of(proposal: Proposal) -> Outcome:
    """What became of it, read afresh."""
    proposal = Proposal.objects.select_related("note", "change__undone_by").get(pk=proposal.pk)
    return describe(proposal, undone=hasattr(proposal.change, "undone_by"))


def describe(proposal: Proposal, *, undone: bool = False) -> Outcome:
    asked = None if proposal.automatic else proposal
    if proposal.is_waiting:
        message = "Nothing has changed yet: this waits for the user's approval."
        if proposal.action != Proposal.Action.FORGET:
            message += _warning_if_past(proposal)
        return Outcome(Status.PENDING, message, "Waiting for your approval.", proposal=asked)
    note, change = proposal.note, proposal.change
    if proposal.status == Proposal.Status.DENIED or note is None:
        message = "The user denied this, and nothing was changed. Don't propose it again unless they ask."
        return Outcome(Status.DENIED, message, "Denied. Nothing was changed.", proposal=asked)
    if change is None:
        return unchanged(note, proposal=asked)

    notice = change.get_action_display()
    message = f"{notice}: note {short_id(note.pk)}."
    if proposal.replaces:
        message += f" It replaces {', '.join(short_id(UUID(each['id'])) for each in proposal.replaces)}."
    unsent = "" if undone or note.deleted_at else why_unsent(note)
    if undone:
        message += " The user has since undone this."
    elif unsent:
        message += _warning_if_past(note) or f" {escape(unsent)}"
    shows_edit = proposal.edited and note.enabled and not note.deleted_at and proposal.memory.enabled
    if shows_edit:
        message += f" The user edited it first. Its scope is {'a project' if note.project_id else 'global'}."
    status = STATUS_OF[Change.Action(change.action)]
    return Outcome(
        status,
        message,
        f"{notice}. {unsent}".rstrip(),
        note,
        change,
        asked,
        notes=(note,) if shows_edit else (),
    )


def _warning_if_past(row: Note | Proposal) -> str:
    """Models often have the year wrong."""
    last_day, today = row.expires_on, row.memory.today()
    if last_day is None or last_day >= today:
        return ""
    return f" Its last day, {last_day}, has passed (today is {today}), so it will not be sent."


def unchanged(note: Note, *, proposal: Proposal | None = None) -> Outcome:
    state = "is already deleted" if note.deleted_at else "already says this"
    if not note.enabled and not note.deleted_at:
        state += ", but is switched off"
    message = f"Nothing changed: note {short_id(note.pk)} {state}."
    return Outcome(Status.UNCHANGED, message, f"Nothing changed: a note {state}.", note, proposal=proposal)


@contextmanager
def _deciding(proposal: Proposal, status: Proposal.Status) -> Iterator[Proposal]:
    memory = proposal.memory
    with locked(memory):
        waiting = memory.proposals.filter(pk=proposal.pk, status=Proposal.Status.PENDING)
        is_first = waiting.update(status=status, decided_at=timezone.now())
        current = get_proposal(memory=memory, proposal_id=proposal.pk)
        if not is_first:
            raise Refusal(Code.ALREADY_DECIDED, f"This was already {current.status}.", status=current.status)
        yield current
        current.save()
        touch(memory)
    proposal.refresh_from_db()
