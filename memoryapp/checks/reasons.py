"""What an agent reads when its command is stopped. A client may call it an error, so it says what it is."""

from collections.abc import Sequence

from memoryapp.formats import memory_block
from memoryapp.formats.checks import Match
from memoryapp.formats.memory_block import BlockNote
from memoryapp.formats.note_traces import check_line

# The clients were seen to pass on this much.
REASON_LENGTH = 12_000
_OPENING = "The user's own rule stopped this command. Nothing is broken, and no part of this line has run."
_REMINDED = (
    "Then run the command again. This was a reminder, and the next try will go through. "
    "If you go ahead without following the rule, tell the user why."
)
_BLOCKED = (
    "Every try will be stopped{}. Do not get round this with another spelling, a script or another agent. "
    "If you cannot do the task within the rule, tell the user."
)


def reason_for(stops: Sequence[tuple[BlockNote, Match]], *, remark: str = "") -> str:
    """Notes that don't fit are named, and their demands still stand."""
    blocks = [match.check for _, match in stops if match.check.blocks]
    until = "" if any(check.is_plain for check in blocks) else " until you have done that"
    ending = [
        *(check_line(note.id, _demand(match)) for note, match in stops),
        " ".join(filter(None, [_BLOCKED.format(until) if blocks else _REMINDED, remark])),
    ]
    room = REASON_LENGTH - len(_OPENING) - sum(len(line) + 1 for line in ending) - 200
    notes = []
    for note, _ in stops:
        if len(text := memory_block.render_note(note)) < room:
            notes.append(text)
            room -= len(text) + 1
    if len(notes) < len(stops):
        ending.insert(0, "Open the notes that are not shown here with read_memory.")
    return "\n".join([_OPENING, memory_block.OPEN, *notes, memory_block.CLOSE, *ending])


def _demand(match: Match) -> str:
    check, command = match.check, f"`{match.pattern}`"
    allowed = " or ".join(f"`{each.text}`" for each in check.exceptions)
    if match.missing:
        missing = ", ".join(f"`{each}`" for each in match.missing)
        have = "It has" if len(match.missing) == 1 else "They have"
        first = f"Before {command}, run {missing}. {have} not run since a file was last edited."
        return f"{first} Only {allowed} needs none of that." if allowed else first
    if allowed:
        return f"{command} is to be run only as {allowed}."
    if check.blocks:
        return f"{command} is not to be run here. Do as the note says instead."
    return f"It applies to {command}. Check that you have done as it says."
