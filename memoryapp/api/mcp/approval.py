"""The approval prompt in the agent's own terminal. Only an explicit choice decides."""

from dataclasses import replace

import mcp_types as types
from django.core import signing

from memoryapp.api.mcp.tools import Result, proposal_result
from memoryapp.errors import Code, Refusal
from memoryapp.formats.clients.forms import approval_form
from memoryapp.memory.agents.plain_text import summary_of
from memoryapp.memory.agents.proposals import allow_proposal, deny_proposal, waiting_proposals
from memoryapp.models import Agent

QUESTION = "approval"
FIELD = "decision"
# Codex preselects the first, where a keystroke typed ahead would pick it.
LATER, ONCE, ALWAYS, DENY = CHOICES = ("Later", "Allow once", "Always allow", "Deny")


def question_about(agent: Agent, result: Result, *, client: str) -> types.InputRequiredResult | None:
    """None where the proposal has to be decided in the inbox."""
    if not agent.ask_in_client or result.waiting_for is None:
        return None
    proposal = waiting_proposals(agent.memory).filter(agent=agent, pk=result.waiting_for).first()
    form = proposal and approval_form(
        summary_of(proposal), field=FIELD, choices=CHOICES, clients=(client, agent.client)
    )
    if not form:
        return None
    params = types.ElicitRequestFormParams(message=form.message, requested_schema=form.schema)
    return types.InputRequiredResult(
        input_requests={QUESTION: types.ElicitRequest(params=params)},
        request_state=signing.dumps(
            [str(result.waiting_for), result.related], salt=_salt(agent), compress=True
        ),
    )


def take_answer(agent: Agent, *, state: str, answers: types.InputResponses) -> Result:
    """`state` proves that this agent was asked about this proposal. It holds while the proposal waits."""
    try:
        proposal_id, related = signing.loads(state, salt=_salt(agent))
    except signing.BadSignature:
        raise Refusal(
            Code.INVALID, "That answer belongs to no question that this connection was asked."
        ) from None
    proposal = waiting_proposals(agent.memory).filter(agent=agent, pk=proposal_id).first()
    choice, fault = _choice_in(answers) if agent.ask_in_client else LATER, ""
    try:
        if proposal and choice in (ONCE, ALWAYS):
            allow_proposal(proposal=proposal, always=choice == ALWAYS)
        elif proposal and choice == DENY:
            deny_proposal(proposal=proposal)
    except Refusal as refusal:
        if refusal.code != Code.ALREADY_DECIDED:
            fault = f"The user allowed it, but it could not be done: {refusal.notice}"
    result = proposal_result(agent, proposal_id)
    return replace(result, text="\n".join(filter(None, [fault, result.text, related])), waiting_for=None)


def _choice_in(answers: types.InputResponses) -> object:
    """A decline is no Deny: Codex declines unseen when its permissions are bypassed."""
    answer = answers.get(QUESTION)
    if isinstance(answer, types.ElicitResult) and answer.action == "accept":
        return (answer.content or {}).get(FIELD)
    return LATER


def _salt(agent: Agent) -> str:
    return f"approval {agent.pk}"
