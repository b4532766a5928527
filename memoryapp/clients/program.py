"""The names and the command by which clients reach this program."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

SERVER_NAME = "memoryapp"
# What `memoryapp connect` has clients allow a hook.
HOOK_SECONDS = 20
# Where the hook confirms that it has printed an answer.
CONFIRM_PATH = "/taken"
# The user sets the variable in a client's environment, and it reaches a server as the header.
PRIVATE_VARIABLE, PRIVATE_HEADER = "MEMORYAPP_PRIVATE", "X-Memoryapp-Private"


def asks_for_privacy(value: str) -> bool:
    """Any value but a plain no counts, since the mistake to avoid is recording."""
    return value.strip().lower() not in ("", "0", "false", "no", "off")


def with_command(arguments: list[str]) -> list[str]:
    """The program's arguments, with `serve` in front where they name no command."""
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help", "--version")):
        return ["serve", *arguments]
    return arguments


def this_program() -> Path:
    """The full path of the memoryapp command, as clients have a PATH of their own."""
    folders = [sysconfig.get_path("scripts"), str(Path(sys.argv[0]).parent), *os.get_exec_path()]
    return Path(shutil.which("memoryapp", path=os.pathsep.join(folders)) or sys.argv[0]).absolute()
