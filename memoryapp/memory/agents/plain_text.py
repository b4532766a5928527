"""A proposal in plain text, for deciding it in a terminal."""

from collections.abc import Iterator

from memoryapp.formats.clients.forms import Summary
from memoryapp.memory.agents.proposals import lost_targets, replaced_notes, sync_with_note
from memoryapp.models import Project, Proposal, Send
from memoryapp.text import one_line, printable, suggest_title


def summary_of(proposal: Proposal) -> Summary:
    """All that allowing it would store or take away, safe to print."""
    sync_with_note(proposal)
    scope = _scope(proposal.project)
    if proposal.project_path:
        scope = f"new project {proposal.project_path.rpartition('/')[2]}"
    heading = f"{proposal.get_action_display()} ({scope}{', every message' * (proposal.send == Send.ALWAYS)})"
    details = [] if proposal.action == Proposal.Action.FORGET else list(_changes(proposal))
    details += [("Caution", lost) for lost in lost_targets(proposal)]
    if proposal.hold:
        details.append(("Caution", proposal.get_hold_display()))
    lines = [(label, printable(one_line(value))) for label, value in details]
    return Summary(printable(heading), printable(proposal.text), lines)


def _changes(proposal: Proposal) -> Iterator[tuple[str, str]]:
    note, is_save = proposal.note, proposal.action == Proposal.Action.SAVE
    if note and note.text != proposal.text:
        yield "Replaces", note.text
    yield from (("Replaces", old.text) for old in replaced_notes(proposal))
    if note and not is_save and "project" in proposal.changed_fields:
        yield "Was in", _scope(note.project)
    if proposal.title != suggest_title(proposal.text) and (is_save or "title" in proposal.changed_fields):
        yield "Title", proposal.title
    optional = {
        "category": ("Category", proposal.category.name if proposal.category else ""),
        "use_when": ("Use when", proposal.use_when),
        "paths": ("Files", ", ".join(proposal.paths)),
        "expires_on": ("Last day", str(proposal.expires_on or "")),
    }
    for name, (label, value) in optional.items():
        if value if is_save else name in proposal.changed_fields:
            yield label, value or "none"
    if not proposal.enabled or "enabled" in proposal.changed_fields:
        yield "Switch", "on" if proposal.enabled else "off"


def _scope(project: Project | None) -> str:
    return f"project {project.name}" if project else "Global"
