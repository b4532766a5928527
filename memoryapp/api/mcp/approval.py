"""The approval prompt in the agent's own terminal. Only an explicit choice decides."""

import json
from dataclasses import replace
from datetime import timedelta
from typing import Any, Literal, NamedTuple

import mcp_types as types
from django.core import signing

from memoryapp.api.callers import caller_at
from memoryapp.api.mcp.tools import Call, Result, proposal_result
from memoryapp.checks.previews import summary_with_trial
from memoryapp.clients.forms import Form, approval_form, form_of, is_narrow
from memoryapp.errors import Code, Refusal
from memoryapp.formats.loose import as_text
from memoryapp.memory.agents.plans import Edits, Plan, plan_for
from memoryapp.memory.agents.proposals import allow_proposal, deny_proposal, waiting_proposals
from memoryapp.models import Agent, Project, Proposal
from memoryapp.text import is_blank, printable, shorten

QUESTION = "approval"
FIELD = "decision"
LATER, ONCE, ALWAYS, DENY, CHANGE = "Later", "Allow once", "Always allow", "Deny", "Change it first"
GLOBAL = "Global"
ANSWER_WITHIN = timedelta(minutes=30)
MOST_FORMS = 5
_CAN_BE_PUT_RIGHT = (Code.INVALID, Code.TOO_LONG, Code.SECRET, Code.OVER_BUDGET)
_DENY_FORM = form_of(
    "Deny it for good, so that it is not proposed again?\nOtherwise it waits in the inbox.",
    {FIELD: {"type": "string", "title": "Decision", "enum": [DENY], "default": DENY}},
    required=FIELD,
)


class Asked(NamedTuple):
    """What the user was shown. It travels with the question, signed."""

    proposal: str
    seen: str
    version: int | None
    related: str
    # Its form has Accept and Decline buttons.
    narrow: bool
    step: Literal["decide", "change", "deny"] = "decide"
    forms: int = 1


def question_about(
    agent: Agent, call: Call, result: Result, *, client: str
) -> types.InputRequiredResult | None:
    """None where the proposal has to be decided in the inbox."""
    if not agent.ask_in_client or result.waiting_for is None:
        return None
    proposal = waiting_proposals(agent.memory).filter(agent=agent, pk=result.waiting_for).first()
    if proposal is None:
        return None
    plan, narrow = plan_for(proposal), is_narrow((client, agent.client))
    form = approval_form(
        summary_with_trial(plan), field=FIELD, question=_decision(plan, narrow), narrow=narrow
    )
    if not form or plan.lost:
        return None
    version = plan.target.version if plan.target else None
    return _ask(agent, call, form, Asked(str(proposal.pk), plan.key, version, result.related, narrow))


def take_answer(
    agent: Agent, call: Call, *, state: str, answers: types.InputResponses
) -> Result | types.InputRequiredResult:
    """`state` proves what this agent's user was shown for this very call, and when."""
    answer, fault, salt = answers.get(QUESTION) if agent.ask_in_client else None, "", _salt(agent, call)
    try:
        asked = Asked(*signing.loads(state, salt=salt, max_age=ANSWER_WITHIN))
    except signing.SignatureExpired:
        asked = Asked(*signing.loads(state, salt=salt))
        answer, fault = None, "The question had expired, so the answer did not count."
    except signing.BadSignature:
        raise Refusal(Code.INVALID, "That answer belongs to no question that this call was asked.") from None
    proposal = waiting_proposals(agent.memory).filter(agent=agent, pk=asked.proposal).first()
    try:
        given = answer if isinstance(answer, types.ElicitResult) else None
        if proposal and given and (further := _act_on(given, proposal, call, asked)):
            return further
    except Refusal as refusal:
        if refusal.code != Code.ALREADY_DECIDED:
            fault = f"The user allowed it, but it could not be done: {refusal.notice}"
    result = proposal_result(agent, asked.proposal)
    return replace(
        result, text="\n".join(filter(None, [fault, result.text, asked.related])), waiting_for=None
    )


def _act_on(
    answer: types.ElicitResult, proposal: Proposal, call: Call, asked: Asked
) -> types.InputRequiredResult | None:
    """Gives the next question, if the answer leads to one."""
    given = (answer.content or {}) if answer.action == "accept" else {}
    choice, next_form = given.get(FIELD), asked._replace(forms=asked.forms + 1)
    if asked.step == "change":
        return _save_changed(given, proposal, call, next_form) if given else None
    if choice == DENY:
        deny_proposal(proposal=proposal)
    elif asked.step == "deny":
        return None
    elif choice in (ONCE, ALWAYS):
        allow_proposal(
            proposal=proposal, always=choice == ALWAYS, seen=asked.seen, expected_version=asked.version
        )
    elif choice == CHANGE and proposal.action != Proposal.Action.FORGET:
        return _ask(proposal.agent, call, _change_form(proposal, call), next_form._replace(step="change"))
    elif answer.action == "decline" and asked.narrow:
        # A client may decline with nobody there, so a denial, which lasts, takes a word of its own.
        return _ask(proposal.agent, call, _DENY_FORM, next_form._replace(step="deny"))
    return None


def _decision(plan: Plan, narrow: bool) -> dict[str, Any]:
    changes = [] if plan.action == Proposal.Action.FORGET else [CHANGE]
    question = {"type": "string", "title": "Decision"}
    if narrow:
        return question | {
            "enum": [ONCE, ALWAYS, *changes],
            "description": "Decline to deny it. Esc leaves it in the inbox.",
        }
    # Codex preselects the first, where a keystroke typed ahead would pick it.
    return question | {"enum": [LATER, ONCE, ALWAYS, DENY, *changes]}


def _change_form(proposal: Proposal, call: Call, *, typed: str = "", fault: str = "") -> Form:
    note = plan_for(proposal).note
    scopes = list(_scopes(proposal, call, note.project))
    fields = {
        "text": {"type": "string", "title": "Text", "default": printable(typed or note.text)},
        # Codex sorts fields by these names.
        "where": {"type": "string", "title": "Scope", "enum": scopes, "default": scopes[0]},
    }
    lead = printable(shorten(fault, 200)) or "An empty text stays as it was."
    return form_of(f"Change it, and it is saved.\n{lead}", fields, required="where")


def _scopes(proposal: Proposal, call: Call, proposed: Project | None) -> dict[str, Project | None]:
    """By their labels, the proposed one first."""
    project = proposed or (proposal.conversation and proposal.conversation.project)
    project = (
        project or caller_at(proposal.agent, folder=call.folder, root=call.root, remote=call.remote).project
    )
    here = (
        {f"Project {printable(shorten(project.name, 36))}": project}
        if project and not project.removed_at
        else {}
    )
    return {**here, GLOBAL: None} if proposed else {GLOBAL: None, **here}


def _save_changed(
    given: dict[str, Any], proposal: Proposal, call: Call, asked: Asked
) -> types.InputRequiredResult | None:
    """After a fault in what was typed it asks again, so that the text is not lost."""
    note = plan_for(proposal).note
    text, scopes = as_text(given.get("text")), _scopes(proposal, call, note.project)
    if (scope := as_text(given.get("where"))) not in scopes:
        return None
    edits = Edits(project=scopes[scope])
    if not is_blank(text) and text != printable(note.text):
        edits["text"] = text
    try:
        allow_proposal(proposal=proposal, seen=asked.seen, expected_version=asked.version, **edits)
    except Refusal as refusal:
        if refusal.code not in _CAN_BE_PUT_RIGHT or asked.forms > MOST_FORMS:
            raise
        return _ask(
            proposal.agent, call, _change_form(proposal, call, typed=text, fault=refusal.notice), asked
        )
    return None


def _ask(agent: Agent, call: Call, form: Form, asked: Asked) -> types.InputRequiredResult:
    params = types.ElicitRequestFormParams(message=form.message, requested_schema=form.schema)
    return types.InputRequiredResult(
        input_requests={QUESTION: types.ElicitRequest(params=params)},
        request_state=signing.dumps(asked, salt=_salt(agent, call), compress=True),
    )


def _salt(agent: Agent, call: Call) -> str:
    return f"approval {agent.pk} {json.dumps([call.tool, call.arguments], sort_keys=True)}"
