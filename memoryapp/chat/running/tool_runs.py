"""Running a turn's tool calls, and recording what came of each."""

import json
import uuid
from collections.abc import Sequence

from django.db.models import Count

from memoryapp.chat.commands import Command
from memoryapp.chat.requests import prompts
from memoryapp.chat.running.leases import Lease
from memoryapp.context.records import append_record
from memoryapp.errors import Code, Refusal
from memoryapp.memory.agents.proposals import outcome_of
from memoryapp.memory.agents.types import Caller, Outcome, Status
from memoryapp.models import Record, ToolRun, Turn
from memoryapp.models.agents import builtin_agent
from memoryapp.tools.running import run_tool

CALLS_PER_TURN = 24
_TOO_MANY = f"One answer can make at most {CALLS_PER_TURN} tool calls. The rest were not run."
_FRUITLESS = [Status.REFUSED, Status.DENIED, Status.NO_MATCH]


def run_command(lease: Lease, command: Command) -> bool:
    """A request that the user typed is run as a model's call is."""
    with lease.held():
        call = append_record(
            conversation=lease.conversation,
            kind=Record.Kind.TOOL_CALL,
            text=json.dumps(command.arguments, ensure_ascii=False),
            data={"id": f"typed_{uuid.uuid4().hex[:16]}", "name": command.name, "typed": True},
        )
    return run_calls(lease, [call])


def run_calls(lease: Lease, calls: Sequence[Record]) -> bool:
    """True if any of them waits for the user."""
    turn, conversation = lease.turn, lease.conversation
    agent = builtin_agent(conversation.memory)
    caller = Caller(agent, conversation, conversation.project)
    waits = False
    for number, call in enumerate(calls, start=turn.tool_runs.count() + 1):
        if number > CALLS_PER_TURN:
            outcome = Outcome.refused(Refusal(Code.LIMIT_REACHED, prompts.TOO_MANY_CALLS, notice=_TOO_MANY))
        else:
            key = f"{turn.pk}:{call.position}"
            outcome = run_tool(caller=caller, name=call.data["name"], arguments=call.text, key=key)
        with lease.held():
            waits |= _save_outcome(ToolRun(turn=turn, call=call), outcome)
    return waits


def collect_decisions(lease: Lease) -> bool:
    """Record what the user decided of the calls that waited. True if any still waits."""
    waits = False
    for run in lease.turn.tool_runs.filter(is_open=True).select_related("call", "proposal").order_by("pk"):
        gone = Outcome(Status.DENIED, "The user removed this proposal, and nothing was changed.")
        outcome = outcome_of(run.proposal) if run.proposal else gone
        with lease.held():
            waits |= _save_outcome(run, outcome)
    return waits


def is_looping(turn: Turn) -> bool:
    """The model has made the same fruitless call in two replies."""
    fruitless = turn.tool_runs.filter(status__in=_FRUITLESS).values("call__text")
    return fruitless.annotate(replies=Count("call__call", distinct=True)).filter(replies__gt=1).exists()


def _save_outcome(run: ToolRun, outcome: Outcome) -> bool:
    run.status, run.notice = outcome.status, outcome.notice
    run.proposal, run.change, run.note = outcome.proposal, outcome.change, outcome.note
    run.is_open = outcome.status == Status.PENDING
    run.save()
    if not run.is_open:
        append_record(
            conversation=run.turn.conversation,
            kind=Record.Kind.TOOL_RESULT,
            text=outcome.for_model,
            data={
                "id": run.call.data["id"],
                "name": run.call.data["name"],
                "is_error": outcome.status == Status.REFUSED,
                "message": outcome.message,
                "notes": [[str(note.pk), note.version] for note in outcome.notes],
            },
        )
    return run.is_open
