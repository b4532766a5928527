"""A plan in plain text: what a terminal shows, and the same facts for the page and REST."""

from memoryapp.clients.forms import Summary
from memoryapp.formats.note_fields import OPTIONS
from memoryapp.memory.agents.guards import figure_in
from memoryapp.memory.agents.plans import Plan
from memoryapp.memory.describing import LABELS, differences, ended_checks, labelled, usual_sending, when_sent
from memoryapp.memory.replacing import other_scope, says_much_more
from memoryapp.models import Proposal, Send
from memoryapp.text import one_line, printable, suggest_title


def summary_of(plan: Plan) -> Summary:
    """All that allowing it would store or take away, safe to print."""
    note = plan.note
    scope = f"{'new ' * bool(plan.new_folder)}project {note.project.name}" if note.project else "Global"
    send = "every message" if note.send == Send.ALWAYS else "when relevant"
    heading = f"{Proposal.Action(plan.action).label} ({scope}, {send}, {note.kind})"
    details = [
        ("Replaces", old.text) for old in plan.touched if old is not plan.target or old.text != note.text
    ]
    details += changes_of(plan)
    warnings = cautions_of(plan)
    if plan.action != Proposal.Action.FORGET:
        sending = when_sent(note, instead_of=plan.touched)
        # The heading says as much as the usual line does.
        if sending != usual_sending(note):
            warnings.append(sending)
    # A form has little room, and the check itself is among the details.
    if plan.proposal.hold not in ("", Proposal.Hold.CHECK, Proposal.Hold.HISTORY):
        warnings.append(plan.proposal.get_hold_display())
    details += [("Caution", warning) for warning in warnings]
    lines = [(label, printable(one_line(value))) for label, value in details]
    return Summary(printable(heading), printable(note.text), lines)


def changes_of(plan: Plan) -> list[tuple[str, str]]:
    """How a note's fields would change, or the optional ones that a new note has. Each has its label."""
    note = plan.note
    if plan.target:
        return differences(plan.target, note)
    usual = {LABELS["title"]: suggest_title(note.text), LABELS["enabled"]: "on"}
    usual |= {option.label: option.in_words(option.default) for option in OPTIONS}
    in_heading = [LABELS[name] for name in ("project", "send", "kind")]
    return [
        (label, value)
        for label, value in labelled(note).items()
        if label not in in_heading and value != usual.get(label, "")
    ]


def cautions_of(plan: Plan) -> list[str]:
    """What the user should know before they allow it, besides why they are asked."""
    proposal, target = plan.proposal, plan.target
    cautions = list(plan.lost)
    if target and plan.action == Proposal.Action.SAVE:
        outcome = "that note takes their place" if plan.replaces else "nothing would be added"
        cautions.append(f"A note already says this, so {outcome}.")
    elif target and not plan.lost and target.deleted_at:
        cautions.append("This note has been deleted since the agent asked.")
    elif target and not plan.lost and target.version != proposal.based_on_version:
        cautions.append("This note has changed since the agent asked. It is shown as it is now.")
    for old in plan.replaces:
        if old.project != plan.note.project:
            cautions.append(other_scope(old))
        if says_much_more(old.text, than=plan.note.text):
            cautions.append(
                f"“{old.title}” says much more than the new note. The rest would no longer be sent."
            )
    cautions += ended_checks(plan.note, instead_of=plan.replaces)
    if proposal.hold != Proposal.Hold.FIGURE and figure_in(plan):
        cautions.append(str(Proposal.Hold.FIGURE.label))
    return cautions
