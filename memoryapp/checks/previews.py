"""The trial of a note's own check, for whoever is about to save or allow it."""

from memoryapp.checks.trial import Trial, try_check
from memoryapp.clients.forms import Summary
from memoryapp.errors import Refusal
from memoryapp.formats.check_wording import check_of
from memoryapp.memory.agents.plain_text import summary_of
from memoryapp.memory.agents.plans import Plan
from memoryapp.models import Note, Proposal
from memoryapp.text import printable


def try_note(note: Note) -> Trial:
    """On the sessions of its scope. It need not be saved."""
    return try_check(memory=note.memory, project=note.project, **check_of(note))


def summary_with_trial(plan: Plan) -> Summary:
    summary = summary_of(plan)
    if not plan.note.commands or plan.action == Proposal.Action.FORGET:
        return summary
    try:
        result = try_note(plan.note).sentence
    except Refusal as refusal:
        # The note's other half of the check has changed since this was proposed.
        result = printable(refusal.message)
    return summary._replace(details=[*summary.details, ("Tried", result)])
