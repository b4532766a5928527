from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from ninja import Query, Router
from pydantic import BaseModel, Field

from memoryapp.api.rest.auth import ApiRequest, actor_of, any_token, hides_wording
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.places import PlaceIn, chosen_places
from memoryapp.api.rest.shapes import LARGEST_INTEGER, Page, Paging
from memoryapp.errors import Code, Refusal
from memoryapp.formats.note_fields import no_wording, with_options
from memoryapp.memory.agents import proposals
from memoryapp.memory.agents.plain_text import cautions_of, changes_of
from memoryapp.memory.agents.plans import Plan, plan_for
from memoryapp.memory.describing import how_sent
from memoryapp.memory.locking import locked
from memoryapp.memory.notes import get_note
from memoryapp.models import Kind, Proposal, Send
from memoryapp.models.notes import CONTENT_FIELDS

router = Router(tags=["proposals"])


class QuoteOut(BaseModel):
    text: str
    conversation: UUID | None = Field(description="Null where it was not found.")
    at: datetime | None


@with_options("reply")
class ProposalOut(BaseModel):
    """While it waits, its fields are those of the note that allowing it would save."""

    id: UUID
    status: Proposal.Status
    url: str = Field(description="Where the user decides it.")
    action: Proposal.Action
    agent: str
    title: str
    text: str
    kind: Kind
    send: Send
    enabled: bool
    category: str | None
    project: str | None
    quote: str
    evidence: Proposal.Evidence
    said_in: int = Field(description="In how many conversations its `quotes` were found.")
    quotes: list[QuoteOut] = Field([], description="For the owner.")
    replaces: list[UUID]
    hold: str = Field(description="Why it waits whatever the save setting, if it does.")
    changes: dict[str, str] = Field({}, description="As the prompt lists them, by label. For the owner.")
    cautions: list[str] = Field([], description="What the prompt warns of. For the owner.")
    sending: str = Field("", description="When and where the note would be sent. For the owner.")
    seen: str = Field("", description="Give it when allowing, to be refused if this has changed since.")
    note_id: UUID | None
    change_id: UUID | None
    created_at: datetime
    decided_at: datetime | None


class Proposed(BaseModel):
    proposal: ProposalOut


class AllowIn(PlaceIn):
    """Edits to make before allowing."""

    text: str | None = None
    send: Send | None = None
    always: bool = Field(False, description="Let this agent save without asking from now on.")
    replace: UUID | None = Field(
        None, description="A note that this one replaces, and fills its empty fields from."
    )
    as_new: bool = Field(False, description="Save a new note, and leave alone those that the agent named.")
    seen: str = Field("", max_length=64, description="From the proposal, as the user has seen it.")
    allow_secrets: bool = Field(False, description="Save it though the edits seem to hold a secret.")
    dry_run: bool = Field(False, description="Only show what these choices would save.")
    version: int | None = Field(
        None, ge=1, le=LARGEST_INTEGER, description="The version of the note that the user has seen."
    )


class ProposalQuery(Paging):
    status: Proposal.Status | None = None


def show_proposal(request: ApiRequest, proposal: Proposal, plan: Plan | None = None) -> ProposalOut:
    plan = plan or (plan_for(proposal) if proposal.is_waiting else None)
    # A note that has this text already may be one that the agent cannot read.
    is_shown = plan and (request.agent.is_owner or plan.action != Proposal.Action.SAVE)
    note = plan.note if plan and is_shown else proposal
    shown: dict[str, Any] = {
        **{name: getattr(note, name) for name in CONTENT_FIELDS},
        "url": proposals.proposal_url(proposal),
        "agent": proposal.agent.name,
        "hold": proposal.get_hold_display(),
        "replaces": [each["id"] for each in proposal.replaces],
        "category": note.category.name if note.category else None,
        "project": note.project.path if note.project else None if is_shown else proposal.project_path or None,
    }
    if plan and request.agent.is_owner:
        shown |= {"action": plan.action, "replaces": [old.pk for old in plan.replaces], "seen": plan.key}
        shown |= {"changes": dict(changes_of(plan)), "cautions": cautions_of(plan)}
        if plan.action != Proposal.Action.FORGET:
            shown["sending"] = how_sent(plan.note, instead_of=plan.touched)
    if request.agent.is_owner and proposal.learned:
        shown["quotes"] = [
            {"text": each.text, "conversation": each.conversation_id, "at": each.said_at}
            for each in proposal.quotes_shown
        ]
    if hides_wording(request, proposal.note_id):
        shown |= no_wording()
    return ProposalOut.model_validate(vars(proposal) | shown)


@router.get("/proposals", auth=any_token, response={200: Page[ProposalOut], **REFUSALS})
def list_proposals(request: ApiRequest, query: Query[ProposalQuery]) -> Page[ProposalOut]:
    """Newest first. An agent sees its own."""
    visible = _visible(request)
    return query.page_of(
        visible.filter(status=query.status) if query.status else visible, partial(show_proposal, request)
    )


@router.get("/proposals/{proposal_id}", auth=any_token, response={200: ProposalOut, **REFUSALS})
def read_proposal(request: ApiRequest, proposal_id: UUID) -> ProposalOut:
    return show_proposal(request, _get(request, proposal_id))


@router.post("/proposals/{proposal_id}/allow", response={200: ProposalOut, **REFUSALS})
def allow_proposal(request: ApiRequest, proposal_id: UUID, body: AllowIn | None = None) -> ProposalOut:
    body, memory = body or AllowIn.model_validate({}), request.memory
    edits: dict[str, Any] = body.model_dump(include={"text", "send"}, exclude_none=True)
    with locked(memory):
        proposal = _get(request, proposal_id)
        replace = get_note(memory=memory, note_id=body.replace) if body.replace else None
        choices = {"replace": replace, "as_new": body.as_new, **edits, **chosen_places(memory, body)}
        if body.dry_run:
            shown = show_proposal(
                request, proposal, plan_for(proposal, **choices) if proposal.is_waiting else None
            )
            # A project may have been made for it.
            transaction.set_rollback(True)
            return shown
        proposals.allow_proposal(
            proposal=proposal,
            always=body.always,
            expected_version=body.version,
            seen=body.seen,
            decider=actor_of(request, allow_secrets=body.allow_secrets),
            **choices,
        )
    return show_proposal(request, _get(request, proposal_id))


@router.post("/proposals/{proposal_id}/deny", response={200: ProposalOut, **REFUSALS})
def deny_proposal(request: ApiRequest, proposal_id: UUID) -> ProposalOut:
    proposals.deny_proposal(proposal=_get(request, proposal_id))
    return show_proposal(request, _get(request, proposal_id))


def _visible(request: ApiRequest) -> QuerySet[Proposal]:
    asked = proposals.asked_proposals(request.memory)
    return asked if request.agent.is_owner else asked.filter(agent=request.agent)


def _get(request: ApiRequest, proposal_id: UUID) -> Proposal:
    if proposal := _visible(request).filter(pk=proposal_id).first():
        return proposal
    raise Refusal(Code.NOT_FOUND, "There is no such proposal.")
