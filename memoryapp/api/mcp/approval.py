"""The approval prompt in the agent's own terminal. Only an explicit choice decides."""

import json
from dataclasses import replace
from datetime import timedelta

import mcp_types as types
from django.core import signing

from memoryapp.api.mcp.tools import Call, Result, proposal_result
from memoryapp.checks.previews import summary_with_trial
from memoryapp.clients.forms import approval_form
from memoryapp.errors import Code, Refusal
from memoryapp.memory.agents.plans import plan_for
from memoryapp.memory.agents.proposals import allow_proposal, deny_proposal, waiting_proposals
from memoryapp.models import Agent

QUESTION = "approval"
FIELD = "decision"
# Codex preselects the first, where a keystroke typed ahead would pick it.
LATER, ONCE, ALWAYS, DENY = CHOICES = ("Later", "Allow once", "Always allow", "Deny")
ANSWER_WITHIN = timedelta(minutes=30)


def question_about(
    agent: Agent, call: Call, result: Result, *, client: str
) -> types.InputRequiredResult | None:
    """None where the proposal has to be decided in the inbox."""
    if not agent.ask_in_client or result.waiting_for is None:
        return None
    proposal = waiting_proposals(agent.memory).filter(agent=agent, pk=result.waiting_for).first()
    if proposal is None:
        return None
    plan = plan_for(proposal)
    form = approval_form(
        summary_with_trial(plan), field=FIELD, choices=CHOICES, clients=(client, agent.client)
    )
    if not form or plan.lost:
        return None
    shown = [str(proposal.pk), plan.key, plan.target.version if plan.target else None, result.related]
    params = types.ElicitRequestFormParams(message=form.message, requested_schema=form.schema)
    return types.InputRequiredResult(
        input_requests={QUESTION: types.ElicitRequest(params=params)},
        request_state=signing.dumps(shown, salt=_salt(agent, call), compress=True),
    )


def take_answer(agent: Agent, call: Call, *, state: str, answers: types.InputResponses) -> Result:
    """`state` proves what this agent's user was shown for this very call, and when."""
    choice, fault = _choice_in(answers) if agent.ask_in_client else LATER, ""
    salt = _salt(agent, call)
    try:
        proposal_id, seen, version, related = signing.loads(state, salt=salt, max_age=ANSWER_WITHIN)
    except signing.SignatureExpired:
        proposal_id, seen, version, related = signing.loads(state, salt=salt)
        choice, fault = LATER, "The question had expired, so the answer did not count."
    except signing.BadSignature:
        raise Refusal(Code.INVALID, "That answer belongs to no question that this call was asked.") from None
    proposal = waiting_proposals(agent.memory).filter(agent=agent, pk=proposal_id).first()
    try:
        if proposal and choice in (ONCE, ALWAYS):
            allow_proposal(proposal=proposal, always=choice == ALWAYS, seen=seen, expected_version=version)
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


def _salt(agent: Agent, call: Call) -> str:
    return f"approval {agent.pk} {json.dumps([call.tool, call.arguments], sort_keys=True)}"
