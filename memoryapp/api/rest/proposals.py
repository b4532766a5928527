from datetime import date, datetime
from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from ninja import Query, Router
from pydantic import BaseModel, Field

from memoryapp.api.rest.auth import ApiRequest, any_token, hides_wording
from memoryapp.api.rest.errors import REFUSALS
from memoryapp.api.rest.places import PlaceIn, chosen_places
from memoryapp.api.rest.shapes import LARGEST_INTEGER, Page, Paging
from memoryapp.errors import Code, Refusal
from memoryapp.memory.agents import proposals
from memoryapp.memory.locking import locked
from memoryapp.memory.notes import get_note
from memoryapp.models import Kind, Proposal, Send

router = Router(tags=["proposals"])


class ProposalOut(BaseModel):
    id: UUID
    status: Proposal.Status
    url: str = Field(description="Where the user decides it.")
    action: Proposal.Action
    agent: str
    title: str
    text: str
    kind: Kind
    send: Send
    category: str | None
    project: str | None
    quote: str
    evidence: Proposal.Evidence
    use_when: str
    paths: list[str]
    expires_on: date | None
    replaces: list[UUID]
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
    replace: UUID | None = Field(None, description="A similar note that takes this one's text, in place.")
    as_new: bool = Field(False, description="Save a new note, and leave alone those that the agent named.")
    version: int | None = Field(
        None, ge=1, le=LARGEST_INTEGER, description="The version of the note that the user has seen."
    )


class ProposalQuery(Paging):
    status: Proposal.Status | None = None


def show_proposal(request: ApiRequest, proposal: Proposal) -> ProposalOut:
    shown = {
        "url": proposals.proposal_url(proposal),
        "agent": proposal.agent.name,
        "replaces": [each["id"] for each in proposal.replaces],
        "category": proposal.category.name if proposal.category else None,
        "project": proposal.project.path if proposal.project else proposal.project_path or None,
    }
    if hides_wording(request, proposal.note_id):
        shown |= {"title": "", "text": "", "use_when": "", "paths": []}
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
        proposals.allow_proposal(
            proposal=_get(request, proposal_id),
            always=body.always,
            replace=get_note(memory=memory, note_id=body.replace) if body.replace else None,
            as_new=body.as_new,
            expected_version=body.version,
            **edits | chosen_places(memory, body),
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
