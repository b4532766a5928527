from uuid import UUID

from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import trigger_client_event

from memoryapp.errors import Code, Refusal
from memoryapp.memory.agents.plans import plan_for
from memoryapp.memory.agents.proposals import (
    allow_proposal,
    asked_proposals,
    deny_proposal,
    in_groups,
    waiting_proposals,
)
from memoryapp.memory.agents.types import Outcome
from memoryapp.memory.notes import get_note
from memoryapp.models import Note, Proposal, Send
from memoryapp.text import counted
from memoryapp.web.access import PageRequest, actor_of
from memoryapp.web.activity.refusals import refused_in_card
from memoryapp.web.inbox.forms import NoteAtVersionField, ProposalForm, read_selection
from memoryapp.web.inbox.groups import with_groups
from memoryapp.web.inbox.prompts import Prompt, prompts_for, proposal_card
from memoryapp.web.memory.note_form import Places
from memoryapp.web.responses import announce, done, refused, shows_refusals, toast

PAGE_SIZE = 50


@require_GET
def inbox(request: PageRequest) -> HttpResponse:
    waiting = in_groups(waiting_proposals(request.memory))
    page = Paginator(waiting, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"page": page, "prompts": with_groups(request.memory, prompts_for(request.memory, list(page)))}
    return render(request, "inbox/_waiting.html" if request.htmx else "inbox/inbox.html", context)


@require_GET
def decided(request: PageRequest) -> HttpResponse:
    proposals = asked_proposals(request.memory).exclude(decided_at=None).order_by("-decided_at")
    page = Paginator(proposals, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(
        request, "inbox/_decided_list.html" if request.htmx else "inbox/decided.html", {"page": page}
    )


@require_GET
def detail(request: PageRequest, proposal_id: UUID) -> HttpResponse:
    template = "inbox/_detail.html" if request.htmx else "inbox/detail.html"
    return render(request, template, {"proposal": _proposal(request, proposal_id)})


@require_GET
def similar(request: PageRequest, proposal_id: UUID) -> HttpResponse:
    proposal = _proposal(request, proposal_id)
    chosen = _note_chosen(request, request.GET.get("replace"))
    prompt = Prompt(plan_for(proposal), Places.of(request.memory), chosen=chosen)
    return render(request, "inbox/_similar.html", {"prompt": prompt})


@require_POST
@shows_refusals
def fill(request: PageRequest, proposal_id: UUID) -> HttpResponse:
    """The form again, filled for another choice of Replace. What the user has changed in it stays."""
    proposal, places = _proposal(request, proposal_id), Places.of(request.memory)
    earlier, chosen = (_note_chosen(request, request.POST.get(name)) for name in ("filled_from", "replace"))
    form = ProposalForm(request.POST, plan=plan_for(proposal, replace=earlier), places=places)
    prompt = Prompt(plan_for(proposal, replace=chosen, **form.own_edits()), places, chosen=chosen)
    context = {"prompt": prompt, "is_touched": True, "link_inbox": "link_inbox" in request.POST}
    return render(request, "inbox/_body.html", context)


@require_POST
def result(request: PageRequest, proposal_id: UUID) -> HttpResponse:
    """What allowing the form as it stands would do."""
    proposal, places = _proposal(request, proposal_id), Places.of(request.memory)
    try:
        form = ProposalForm(request.POST, plan=plan_for(proposal), places=places)
        edits = form.edits()
        plan = plan_for(proposal, replace=_note_chosen(request, request.POST.get("replace")), **edits)
    except Refusal:
        # It is half typed. Allowing it would name the fault.
        return HttpResponse(status=204)
    context = {"prompt": Prompt(plan, places), "is_touched": True, "is_reply": True, "lack": form.lack}
    return render(request, "inbox/_result.html", context)


@require_POST
def decide(request: PageRequest, proposal_id: UUID) -> HttpResponse:
    """In the inbox's list the proposal goes; anywhere else, its outcome takes its place."""
    proposal = _proposal(request, proposal_id)
    in_place = request.POST.get("view") == "card"
    try:
        outcome = _decide(request, proposal)
    except Refusal as refusal:
        if refusal.code != Code.ALREADY_DECIDED:
            response = refused_in_card(
                request,
                refusal,
                card_id=f"proposal-{proposal.pk}",
                offer_relevant=refusal.code == Code.OVER_BUDGET,
                offer_new=proposal.replaces and refusal.code in (Code.CONFLICT, Code.STALE_VERSION),
                as_new=_is_as_new(request),
            )
            return trigger_client_event(response, "proposal-refused")
        proposal.refresh_from_db()
        message = f"{refusal.message} Nothing more was changed."
        return toast(HttpResponse(proposal_card(proposal)), message) if in_place else done(request, message)

    if in_place:
        response = HttpResponse(proposal_card(proposal))
        has_news = outcome.change and outcome.notice != f"{outcome.change.get_action_display()}."
        return (toast if has_news else announce)(response, outcome.notice)
    undo_url = reverse("activity-undo", args=[outcome.change.pk]) if outcome.change else ""
    return done(request, outcome.notice, undo_url=undo_url)


@require_POST
@shows_refusals
def decide_several(request: PageRequest) -> HttpResponse:
    """Each is decided by itself, so one refusal does not hold up the rest."""
    allowing, ids = read_selection(request.POST)
    count, refusals = 0, []
    for proposal in waiting_proposals(request.memory).filter(pk__in=ids).reverse():
        try:
            if allowing:
                allow_proposal(proposal=proposal, seen=request.POST.get(f"seen-{proposal.pk}", ""))
            else:
                deny_proposal(proposal=proposal)
            count += 1
        except Refusal as refusal:
            if refusal.code != Code.ALREADY_DECIDED:
                refusals.append(refusal)
    message = f"{'Allowed' if allowing else 'Denied'} {counted(count, 'proposal')}."
    if gone := len(ids) - count - len(refusals):
        message += f" {gone:,} had been decided already."
    if not refusals:
        return done(request, message)
    message += f" {len(refusals):,} could not be allowed. {_for_user(refusals[0])}"
    return refused(request, Refusal(refusals[0].code, message))


def _proposal(request: PageRequest, proposal_id: UUID) -> Proposal:
    return get_object_or_404(asked_proposals(request.memory), pk=proposal_id)


def _decide(request: PageRequest, proposal: Proposal) -> Outcome:
    decision = request.POST.get("decision")
    if decision == "deny":
        return deny_proposal(proposal=proposal)
    if decision not in ("allow", "always", "relevant", "new"):
        raise Refusal(Code.INVALID, "Choose Allow once, Always allow this agent, or Deny.")
    form = ProposalForm(request.POST, plan=plan_for(proposal), places=Places.of(request.memory))
    edits = form.edits()
    if lack := form.lack:
        raise lack
    as_new = _is_as_new(request)
    if decision == "relevant":
        edits["send"] = Send.RELEVANT
    note_id, version = form.cleaned_data["replace"] or (None, form.cleaned_data["version"])
    replace = get_note(memory=request.memory, note_id=note_id) if note_id else None
    return allow_proposal(
        proposal=proposal,
        always=decision == "always",
        replace=replace,
        seen=request.POST.get("seen", ""),
        as_new=as_new,
        decider=actor_of(request),
        expected_version=version,
        **edits,
    )


def _note_chosen(request: PageRequest, value: str | None) -> Note | None:
    try:
        choice = NoteAtVersionField().clean(value)
    except ValidationError:
        return None
    return request.memory.notes.filter(pk=choice[0], erased_at=None).first() if choice else None


def _is_as_new(request: PageRequest) -> bool:
    """The choice outlasts a refusal, so that Save as When relevant saves a new note too."""
    decision = request.POST.get("decision")
    return decision == "new" or (decision == "relevant" and "as_new" in request.POST)


def _for_user(refusal: Refusal) -> str:
    return Outcome.refused(refusal).notice
