"""A proposal in plain text, for deciding it in a terminal."""

from memoryapp.memory.agents.proposals import sync_with_note
from memoryapp.models import Proposal, Send
from memoryapp.text import one_line, suggest_title


def scope_of(proposal: Proposal) -> str:
    if proposal.project_path:
        return f"new project {proposal.project_path.rpartition('/')[2]}"
    return f"project {proposal.project.name}" if proposal.project else "Global"


def proposal_lines(proposal: Proposal) -> list[str]:
    """A heading, the text, and then all else that allowing it would store or take away.

    An agent wrote most of it: pass each through `printable`.
    """
    sync_with_note(proposal)
    note, is_save = proposal.note, proposal.action == Proposal.Action.SAVE
    where = [scope_of(proposal), *["every message"] * (proposal.send == Send.ALWAYS)]
    lines = [f"{proposal.get_action_display()} ({', '.join(where)})", proposal.text]
    if proposal.action != Proposal.Action.FORGET:
        details = {
            "title": ("Title", "" if proposal.title == suggest_title(proposal.text) else proposal.title),
            "category": ("Category", proposal.category.name if proposal.category else ""),
            "use_when": ("Use when", proposal.use_when),
            "paths": ("Files", ", ".join(proposal.paths)),
            "expires_on": ("Last day", str(proposal.expires_on or "")),
            "enabled": (
                "Switched",
                "" if is_save and proposal.enabled else "on" if proposal.enabled else "off",
            ),
        }
        brought = [
            f"{label}: {value or 'none'}"
            for name, (label, value) in details.items()
            if (value if is_save or name == "title" else True)
            and (is_save or name in proposal.changed_fields)
        ]
        if note and not is_save and "project" in proposal.changed_fields:
            brought.append(f"Moves from: {note.project.name if note.project else 'Global'}")
        lines += [" · ".join(brought)] if brought else []
        if note and note.text != proposal.text:
            lines.append(f"Replaces: {one_line(note.text)}")
    if proposal.hold:
        lines.append(proposal.get_hold_display())
    return lines
