"""Starting the server at login, in each system's own way."""

import hashlib
import os
import plistlib
import re
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from memoryapp.cli import connection
from memoryapp.cli.launching import LOG_FILE
from memoryapp.clients.table import all_clients
from memoryapp.errors import Code, Refusal
from memoryapp.home import home_folder, write_private
from memoryapp.text import one_line

Command = Sequence[str]
# A login has none of what a shell's start-up files set: where clients and caches are, and the way out.
_CARRIED = re.compile(
    r"(MEMORYAPP|HF)_\w+|XDG_(CONFIG|DATA|CACHE)_HOME|TZ"
    r"|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE"
)


@dataclass(frozen=True)
class LoginItem:
    kind: str
    file: Path
    render: Callable[[Command, Mapping[str, str]], str]
    # Run once the file is written, and before it is removed. Neither stops a running server.
    enable: Sequence[Command] = ()
    disable: Sequence[Command] = ()


def login_item(platform: str = sys.platform) -> LoginItem:
    name = _name()
    if platform == "darwin":
        file = Path.home() / "Library" / "LaunchAgents" / f"{name}.plist"
        domain = f"gui/{os.getuid()}"
        return LoginItem(
            "launchd agent", file, _launchd_agent, [["launchctl", "bootstrap", domain, str(file)]]
        )
    if platform == "win32":
        programs = Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming") / "Microsoft/Windows"
        return LoginItem("Startup script", programs / "Start Menu/Programs/Startup" / f"{name}.cmd", _script)
    unit, systemctl = f"{name}.service", ["systemctl", "--user"]
    return LoginItem(
        "systemd user unit",
        Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user" / unit,
        _systemd_unit,
        enable=[[*systemctl, "daemon-reload"], [*systemctl, "enable", "--now", unit]],
        disable=[[*systemctl, "disable", unit]],
    )


def switch_on(item: LoginItem, command: Command) -> None:
    folders = {client.folder_variable for client in all_clients().values()}
    settings = {
        name: value for name, value in os.environ.items() if name in folders or _CARRIED.fullmatch(name)
    }
    settings = {name: value for name, value in settings.items() if name not in connection.SESSION_VARIABLES}
    settings["MEMORYAPP_HOME"] = str(home_folder())
    if not all(text.isprintable() for text in (*command, *settings, *settings.values())):
        raise Refusal(Code.INVALID, "A setting or a path holds a line break or control character.")
    was_on = item.file.exists()
    try:
        item.file.parent.mkdir(parents=True, exist_ok=True)
        # The settings can hold a model's key.
        write_private(item.file, item.render(command, settings))
    except OSError as error:
        raise Refusal(Code.UNAVAILABLE, f"Cannot write {item.file}: {error.strerror}.") from error
    # launchd refuses an agent that it has loaded already, and reads the new file at the next login.
    if (fault := _run(item.enable)) and not was_on:
        item.file.unlink()
        message = f"Nothing was changed, because {fault} `memoryapp open` starts the server when you need it."
        raise Refusal(Code.UNAVAILABLE, message)


def switch_off(item: LoginItem) -> None:
    # Without its file it can't start, whatever the system answers.
    _run(item.disable)
    item.file.unlink(missing_ok=True)


def _run(commands: Sequence[Command]) -> str:
    """What went wrong, if anything."""
    for command in commands:
        try:
            done = subprocess.run(command, capture_output=True, errors="replace", timeout=60, check=False)
        except (OSError, subprocess.TimeoutExpired):
            return f"{command[0]} can't be run here."
        if done.returncode:
            return f"{command[0]} failed: {one_line(done.stderr).rstrip('.')}."
    return ""


def _name() -> str:
    """Each home folder has an item of its own."""
    from platformdirs import user_data_path

    if home_folder() == user_data_path("memoryapp", appauthor=False):
        return "memoryapp"
    return f"memoryapp-{hashlib.sha256(bytes(home_folder())).hexdigest()[:8]}"


def _systemd_unit(command: Command, settings: Mapping[str, str]) -> str:
    def quoted(word: str) -> str:
        return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'

    lines = [
        "[Unit]",
        "Description=memoryapp, a memory for AI agents",
        "",
        "[Service]",
        f"ExecStart={' '.join(map(quoted, command))}",
        *(f"Environment={quoted(f'{name}={value}')}" for name, value in settings.items()),
        "Restart=on-failure",
        "RestartSec=5",
        "# A refusal, such as a busy port, would only be repeated.",
        "RestartPreventExitStatus=1",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def _launchd_agent(command: Command, settings: Mapping[str, str]) -> str:
    log = str(home_folder() / LOG_FILE)
    agent = {
        "Label": _name(),
        "ProgramArguments": list(command),
        "EnvironmentVariables": dict(settings),
        "RunAtLoad": True,
        "KeepAlive": {"Crashed": True},
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    return plistlib.dumps(agent).decode()


def _script(command: Command, settings: Mapping[str, str]) -> str:
    lines = [f'set "{name}={value}"' for name, value in settings.items()]
    lines.append(f'start "memoryapp" /min "{command[0]}" {subprocess.list2cmdline(command[1:])}')
    return "\r\n".join(["@echo off", "chcp 65001 >nul", *(line.replace("%", "%%") for line in lines), ""])
