"""The clients that we know, and what each needs in which of its files."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memoryapp.errors import Code, Refusal
from memoryapp.formats.clients.events import FILE_TOOLS
from memoryapp.formats.clients.files import ClientFile, OwnFile, SharedFile, is_mergeable, read_document
from memoryapp.formats.clients.merging import SERVER_NAME, Document, Setting, look_up
from memoryapp.formats.clients.program import HOOK_SECONDS, PRIVATE_HEADER, PRIVATE_VARIABLE

PLATFORM: str = sys.platform
TOKEN_HEADER = "X-Memoryapp-Token"
AUTO_MEMORY = "autoMemoryEnabled"
CODEX_WAIT = "mcp_optional_startup_grace_ms"


@dataclass(frozen=True)
class Route:
    """A gateway that the client's model calls go through."""

    url: str
    token: str
    # OpenCode has many providers, and one of them is routed.
    provider: str = ""


@dataclass(frozen=True)
class Setup:
    client: str
    program: Path
    memory_home: Path
    user_home: Path
    environment: Mapping[str, str]
    route: Route | None = None
    # Claude Code's own memory is switched off, which only the user may ask for.
    ends_auto_memory: bool = False

    def command(self, name: str) -> list[str]:
        """Clients start it with a bare environment, so it spells out both paths."""
        return [str(self.program), name, "--client", self.client, "--home", str(self.memory_home)]

    def stdio_server(self, *more: str) -> dict[str, Any]:
        program, *arguments = self.command("mcp")
        return {"command": program, "args": [*arguments, *more]}

    def folder(self, variable: str, default: str) -> Path:
        return Path(self.environment.get(variable) or self.user_home / default)


@dataclass(frozen=True)
class Client:
    key: str
    name: str
    # None where the client is set up in its own screens.
    files: Callable[[Setup], list[ClientFile]] | None
    next_step: str
    has_hooks: bool = False
    # The command that starts it, if it has one.
    program: str = ""
    # A private session must run in the process that we start: these arguments see to that, or prevent it.
    runs_alone: tuple[str, ...] = ()
    joins_a_server: tuple[str, ...] = ()

    def is_installed(self, setup: Setup) -> bool:
        folders = {file.path.parent for file in self.files(setup)} if self.files else set()
        on_path = self.program and shutil.which(self.program, path=setup.environment.get("PATH", ""))
        return bool(on_path) or any(folder.is_dir() for folder in folders - {setup.user_home})


def _hook_command(setup: Setup) -> dict[str, Any]:
    words = setup.command("hook")
    if PLATFORM != "win32":
        return {"command": shlex.join(words)}
    if setup.client == "codex":
        # It runs hooks in PowerShell, where a quoted path is only a string unless & calls it.
        return {"command": " ".join(["&", *map(_powershell_word, words)])}
    # Claude Code's shell is Git Bash or PowerShell, which quote differently. With `args` it uses neither.
    return {"command": words[0], "args": words[1:]}


def _powershell_word(word: str) -> str:
    """PowerShell takes curly quotes for straight ones."""
    return word if re.fullmatch(r"[a-z-]+", word) else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def _hooks(setup: Setup) -> list[Setting]:
    hooks = [{"type": "command", **_hook_command(setup), "timeout": HOOK_SECONDS}]
    groups: dict[str, dict[str, Any]] = {
        "SessionStart": {"hooks": hooks},
        "UserPromptSubmit": {"hooks": hooks},
        "PreToolUse": {"matcher": f"mcp__{SERVER_NAME}__.*", "hooks": hooks},
        "PostToolUse": {"matcher": "|".join(FILE_TOOLS[setup.client]), "hooks": hooks},
        "PostCompact": {"hooks": hooks},
        "Stop": {"hooks": hooks},
    }
    return [Setting(("hooks", event), group, in_list=True) for event, group in groups.items()]


def claude_folder(setup: Setup) -> Path:
    return setup.folder("CLAUDE_CONFIG_DIR", ".claude")


def auto_memory_is_on(setup: Setup) -> bool:
    return read_document(claude_folder(setup) / "settings.json").get(AUTO_MEMORY) is not False


def codex_trusts_hooks(setup: Setup) -> bool:
    """As far as its settings tell: Codex alone knows whether a hook has changed since it was trusted."""
    trusted = look_up(read_document(setup.folder("CODEX_HOME", ".codex") / "config.toml"), "hooks", "state")
    return isinstance(trusted, Mapping) and any("hooks.json" in key for key in trusted)


def _claude_code(setup: Setup) -> list[ClientFile]:
    def settings(document: Document) -> list[Setting]:
        # Saves are approved in memoryapp, so the client need not ask as well.
        found = [*_hooks(setup), Setting(("permissions", "allow"), f"mcp__{SERVER_NAME}", in_list=True)]
        if setup.ends_auto_memory:
            found.append(Setting((AUTO_MEMORY,), False))
        if setup.route:
            # A header of our own leaves the user's key or subscription login in place.
            headers = str(look_up(document, "env", "ANTHROPIC_CUSTOM_HEADERS") or "").splitlines()
            headers = [line for line in headers if not line.startswith(TOKEN_HEADER)]
            headers.append(f"{TOKEN_HEADER}: {setup.route.token}")
            found += [
                Setting(("env", "ANTHROPIC_BASE_URL"), setup.route.url),
                Setting(("env", "ANTHROPIC_CUSTOM_HEADERS"), "\n".join(headers)),
                Setting(("env", "CLAUDE_CODE_GATEWAY_HINT_HEADERS"), "1"),
            ]
        return found

    server = {"type": "stdio", **setup.stdio_server(), "alwaysLoad": True}
    return [
        _servers_file(setup.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json", server),
        SharedFile(claude_folder(setup) / "settings.json", settings),
    ]


def _codex(setup: Setup) -> list[ClientFile]:
    def settings(document: Document) -> list[Setting]:
        server = {
            **setup.stdio_server(),
            # Codex passes a server no variable that is not named.
            "env_vars": [PRIVATE_VARIABLE],
            "startup_timeout_sec": 60,
            "default_tools_approval_mode": "approve",
        }
        found = [Setting(("mcp_servers", SERVER_NAME), server)]
        # By default the first request leaves before a Python server is up, and so without its tools.
        # Marking ours as required would also wait, but would stop Codex whenever ours failed.
        if CODEX_WAIT not in document:
            found.append(Setting((CODEX_WAIT,), 30_000))
        if setup.route:
            # The new provider signs in as the present one does.
            name = str(document.get("model_provider", "openai"))
            present = look_up(document, "model_providers", name)
            # Its other built-in providers, such as Ollama, need no sign-in.
            provider: dict[str, Any] = {"requires_openai_auth": name in ("openai", SERVER_NAME)}
            if hasattr(present, "unwrap"):
                provider = present.unwrap()
            provider |= {
                "name": SERVER_NAME,
                "base_url": f"{setup.route.url}/v1",
                "wire_api": "responses",
                "http_headers": {**provider.get("http_headers", {}), TOKEN_HEADER: setup.route.token},
                "env_http_headers": {
                    **provider.get("env_http_headers", {}),
                    PRIVATE_HEADER: PRIVATE_VARIABLE,
                },
            }
            provider.pop("supports_websockets", None)
            found += [
                Setting(("model_providers", SERVER_NAME), provider),
                Setting(("model_provider",), SERVER_NAME),
            ]
        return found

    folder = setup.folder("CODEX_HOME", ".codex")
    return [
        SharedFile(folder / "config.toml", settings),
        SharedFile(folder / "hooks.json", lambda _: _hooks(setup)),
    ]


def _opencode(setup: Setup) -> list[ClientFile]:
    def settings(document: Document) -> list[Setting]:
        server = {"type": "local", "command": setup.command("mcp"), "timeout": 60_000}
        found = [Setting(("mcp", SERVER_NAME), server)]
        if setup.route:
            provider = setup.route.provider or str(document.get("model", "")).partition("/")[0]
            if not provider:
                raise Refusal(
                    Code.INVALID, "Name the OpenCode provider to route, such as --provider anthropic."
                )
            options = ("provider", provider, "options")
            found += [
                Setting((*options, "baseURL"), f"{setup.route.url}/v1"),
                Setting((*options, "headers", TOKEN_HEADER), setup.route.token),
            ]
        return found

    folder = setup.folder("XDG_CONFIG_HOME", ".config") / "opencode"
    # OpenCode reads both files. It allows comments in them, which rewriting one would lose.
    name = "opencode.json" if is_mergeable(folder / "opencode.json") else "config.json"
    plugin = Path(__file__).with_name("opencode_plugin.js").read_text(encoding="utf-8")
    plugin = plugin.replace('["memoryapp", "hook"]', json.dumps(setup.command("hook")))
    return [SharedFile(folder / name, settings), OwnFile(folder / "plugins" / "memoryapp.js", plugin)]


def _cursor(setup: Setup) -> list[ClientFile]:
    server = {"type": "stdio", **setup.stdio_server("--project", "${workspaceFolder}")}
    return [_servers_file(setup.user_home / ".cursor" / "mcp.json", server)]


def _claude_desktop(setup: Setup) -> list[ClientFile]:
    folder = {
        "darwin": setup.user_home / "Library" / "Application Support",
        "win32": setup.folder("APPDATA", "AppData/Roaming"),
    }.get(PLATFORM, setup.folder("XDG_CONFIG_HOME", ".config"))
    if PLATFORM == "win32":
        # Windows gives the MSIX build a private folder in place of that one.
        packages = setup.folder("LOCALAPPDATA", "AppData/Local") / "Packages"
        folder = next((used.parent for used in packages.glob("Claude_*/LocalCache/Roaming/Claude")), folder)
    return [_servers_file(folder / "Claude" / "claude_desktop_config.json", setup.stdio_server())]


def _servers_file(path: Path, server: dict[str, Any]) -> SharedFile:
    return SharedFile(path, lambda _: [Setting(("mcpServers", SERVER_NAME), server)])


CLIENTS = {
    client.key: client
    for client in [
        Client(
            "claude-code",
            "Claude Code",
            _claude_code,
            "Start a new Claude Code session.",
            True,
            "claude",
            joins_a_server=("--bg", "--background", "attach"),
        ),
        Client(
            "codex",
            "Codex",
            _codex,
            "Start Codex and trust the new hooks under /hooks. Until then it skips them without a word.",
            True,
            "codex",
            runs_alone=("--no-daemon",),
            joins_a_server=("--remote",),
        ),
        Client(
            "opencode",
            "OpenCode",
            _opencode,
            "Restart OpenCode.",
            True,
            "opencode",
            joins_a_server=("attach", "--attach"),
        ),
        Client("cursor", "Cursor", _cursor, "Restart Cursor."),
        Client("claude-desktop", "Claude Desktop", _claude_desktop, "Quit Claude Desktop and open it again."),
        Client("open-webui", "Open WebUI", None, "Switch the memoryapp tool on in a chat."),
    ]
}
