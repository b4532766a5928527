"""memoryapp's own commands that would let an agent with a shell go round the approval prompt."""

from memoryapp.clients.program import with_command
from memoryapp.formats.shell import Command, commands_in

PROGRAM = "memoryapp"
REASON = (
    "This memoryapp command changes the user's notes, settings or tokens, which is theirs to do. "
    "To save, change or forget a note, use the memoryapp tools (remember, update_memory, forget), "
    "so that they can approve it. For anything else, give them the command to run."
)
_LAUNCHERS = ("uv", "uvx", "pipx", "poetry")
# Each command, with the sub-commands that only read. `link`, `open` and `serve` print a way to sign in.
_CHANGING = {
    "autostart": ("", "status"),
    "folder": ("",),
    **dict.fromkeys(("connect", "import", "link", "open", "restore", "serve"), ()),
    **dict.fromkeys(("tenant", "token", "user"), ("list",)),
    "inbox": ("",),
    "note": ("", "list", "show", "try"),
}
_WITH_A_VALUE = ("--user", "--tenant")


def changes_memory(line: str) -> bool:
    return PROGRAM in line and any(_changes(_our_arguments(command)) for command in commands_in(line))


def _our_arguments(command: Command) -> list[str]:
    words = [command.program, *(word.text for word in command.arguments)]
    if command.program not in (PROGRAM, *_LAUNCHERS) or PROGRAM not in words:
        return []
    place = words.index(PROGRAM)
    # As in `uvx --from memoryapp memoryapp`, where the first is the option's value.
    if words[place + 1 : place + 2] == [PROGRAM]:
        return with_command(words[place + 2 :])
    # Elsewhere the name may be a package or a folder, as in `pipx upgrade memoryapp`.
    is_run = place == 0 or words[place - 1] in ("run", "uvx")
    return with_command(words[place + 1 :]) if is_run else words[place + 1 :]


def _changes(words: list[str]) -> bool:
    if not words or {"-h", "--help", "--dry-run"} & set(words):
        return False
    name, *rest = words
    given = [word for before, word in zip(words, rest, strict=False) if before not in _WITH_A_VALUE]
    operands = [word for word in given if not word.startswith("--")]
    if name == "config":
        return len(operands) > 1 or any(word.startswith("--file") for word in rest)
    return name in _CHANGING and ("--off" in rest or next(iter(operands), "") not in _CHANGING[name])
