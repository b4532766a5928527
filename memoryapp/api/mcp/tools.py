"""Runs an MCP call: finds who is calling, runs the tool and records the notes that it returns."""

from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.conf import settings

from memoryapp.addresses import absolute_url, is_server_down
from memoryapp.api.callers import announced_call, announced_caller, call_digest, caller_at
from memoryapp.context.records import conversation_at_once
from memoryapp.errors import Refusal
from memoryapp.formats.memory_block import escape, render
from memoryapp.memory.agents.guards import private_chat
from memoryapp.memory.agents.proposals import proposal_url
from memoryapp.memory.agents.types import Caller, Outcome, Status
from memoryapp.models import Agent, Conversation, Proposal, Receipt, Why
from memoryapp.models.deferred import finish_writes, write_soon
from memoryapp.recall.ledger import record_tool_result
from memoryapp.recall.receipts import ReceiptDraft, Sent, save_receipt
from memoryapp.recall.snapshots import Snapshot
from memoryapp.recall.status import recall_mode
from memoryapp.text import counted, estimate_tokens, shorten
from memoryapp.tools.registry import TOOLS, proposal_status, tracked_conversation, why_returned
from memoryapp.tools.running import run_tool


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    # Where the server was started, and the project that a header or an option names.
    folder: str = ""
    root: str = ""
    remote: str = ""
    is_private: bool = False
    # What the client put in `_meta`.
    tool_use_id: str = ""
    session_id: str = ""
    from_subagent: bool = False


@dataclass(frozen=True)
class Result:
    text: str
    is_error: bool = False
    # A proposal that the user may yet decide while the call is open.
    waiting_for: UUID | None = None
    # The block of similar notes in `text`, which counts as returned whatever is decided.
    related: str = ""


def run_call(agent: Agent, call: Call) -> Result:
    try:
        if call.is_private:
            raise private_chat()
        if call.tool == proposal_status.name:
            return replace(_status_result(agent, call.arguments), waiting_for=None)
        caller = _caller(agent, call)
        if TOOLS[call.tool].writes:
            # Its conversation, and the message that it quotes, may be among them.
            finish_writes()
        # Without an id, the rules against duplicates are what keep a retry from doing anything twice.
        key = call.tool_use_id and call_digest(call.tool_use_id, [call.tool, call.arguments])
        outcome = run_tool(caller=caller, name=call.tool, arguments=call.arguments, key=key, over_mcp=True)
        if outcome.notes:
            _record_returned(caller, outcome, why_returned(call.tool))
        return _result(outcome)
    except Refusal as refusal:
        return _result(Outcome.refused(refusal))


def proposal_result(agent: Agent, proposal_id: str) -> Result:
    return _status_result(agent, {"id": proposal_id})


def _status_result(agent: Agent, arguments: dict[str, Any]) -> Result:
    return _result(
        run_tool(caller=Caller(agent), name=proposal_status.name, arguments=arguments, over_mcp=True)
    )


def _caller(agent: Agent, call: Call) -> Caller:
    announced = announced_call(
        agent=agent, tool=call.tool, arguments=call.arguments, tool_use_id=call.tool_use_id
    )
    if announced and call.session_id in ("", announced.conversation.external_id):
        caller = announced_caller(agent, announced)
        return replace(caller, read_only=caller.read_only or call.from_subagent)

    caller = caller_at(agent, folder=call.folder, root=call.root, remote=call.remote)
    caller = replace(caller, read_only=call.from_subagent)
    if not call.session_id:
        return caller
    conversation = conversation_at_once(
        memory=agent.memory,
        external_id=call.session_id,
        source=Conversation.Source.API,
        client=agent.client,
        agent=agent,
        project=caller.project,
    )
    return replace(caller, conversation=conversation)


def _record_returned(caller: Caller, outcome: Outcome, why: Why) -> None:
    """Notes that a tool returns reach the model too, and no request record would show it."""
    notes = [Snapshot(*(getattr(note, name) for name in Snapshot._fields)) for note in outcome.notes]
    draft = ReceiptDraft([Sent(note, why) for note in notes], [], {}, [], recall_mode())
    draft.block_tokens = estimate_tokens(outcome.with_checks)
    where = {"agent": caller.agent, "project": caller.project, "conversation": caller.conversation}
    write_soon(
        save_receipt, receipt=draft.make_receipt(memory=caller.memory, channel=Receipt.Channel.MCP, **where)
    )
    if conversation := tracked_conversation(caller):
        record_tool_result(conversation, notes)


def _result(outcome: Outcome) -> Result:
    if outcome.status == Status.PENDING and outcome.proposal and outcome.proposal.learned:
        # More are likely to follow, and they are decided together: no form is raised and nothing waits.
        lines = [outcome.for_model, _about_quotes(outcome.proposal), f"Proposal id: {outcome.proposal.pk}"]
        where = "" if settings.TEAM_MODE else "`memoryapp inbox review` in a terminal, or "
        where += "`memoryapp open inbox`" if is_server_down() else absolute_url("/inbox/")
        return Result("\n".join(filter(None, [*lines, f"After your last proposal, point them to {where}"])))
    if outcome.status == Status.PENDING and outcome.proposal:
        how = "give them the link"
        if is_server_down():
            how = (
                "say that `memoryapp inbox review` decides it in a terminal (the server is not running, "
                "so the link works only after `memoryapp open inbox`)"
            )
        text = (
            f"{outcome.for_model} Tell them so, {how}, and go on with your work.\n"
            f"Proposal id: {outcome.proposal.pk}\nLink: {proposal_url(outcome.proposal)}"
        )
        return Result(text, waiting_for=outcome.proposal.pk, related=render(outcome.notes))
    return Result(outcome.with_checks, is_error=outcome.status == Status.REFUSED)


def _about_quotes(proposal: Proposal) -> str:
    missing = proposal.quotes.filter(conversation=None).values_list("text", flat=True)
    said = [f"Said in {counted(proposal.said_in, 'conversation')}."] * bool(proposal.said_in)
    return " ".join(said + [f"Quote not found: “{escape(shorten(text, 60))}”." for text in missing])
