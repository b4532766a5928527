"""How Claude Code is set up, where its logs are, and what its model calls say."""

import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

from memoryapp.clients.base import CodingAgent
from memoryapp.clients.calls import Purpose, Session, has_block, last_said, turn_of
from memoryapp.clients.claude_code.hooks import HOOKS
from memoryapp.clients.claude_code.loaded_files import loaded_files
from memoryapp.clients.claude_code.log import ClaudeCodeReader, recognises
from memoryapp.clients.files import ClientFile, SharedFile, read_document
from memoryapp.clients.loaded_files import LoadedFile, folders_down_to
from memoryapp.clients.merging import Document, Setting, look_up
from memoryapp.clients.program import SERVER_NAME
from memoryapp.clients.setup import (
    TOKEN_HEADER,
    McpAccess,
    OwnMemory,
    Setup,
    Snippet,
    Switch,
    hook_settings,
    servers_file,
)
from memoryapp.clients.skill import skill_file
from memoryapp.formats.learning import SKILL
from memoryapp.formats.loose import Json
from memoryapp.formats.sessions.events import Reader
from memoryapp.formats.sessions.items import line_items, parsed
from memoryapp.formats.wire.blocks import Block, Kind

_AUTO_MEMORY = "autoMemoryEnabled"
_SETTINGS_FILES = ("settings.local.json", "settings.json")
_MANAGED_FOLDERS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}
_REQUEST_CLASSES = {
    "main": Purpose.MAIN,
    "subagent": Purpose.SUBAGENT,
    "workflow": Purpose.SUBAGENT,
    "compaction": Purpose.COMPACTION,
    "auxiliary": Purpose.BACKGROUND,
}


class ClaudeCode(CodingAgent):
    key = "claude-code"
    name = "Claude Code"
    next_step = "Start a new Claude Code session."
    program = "claude"
    resumes_with = ("--resume",)
    folder_variable = "CLAUDE_CONFIG_DIR"
    project_variable = "CLAUDE_PROJECT_DIR"
    tool_use_keys = ("claudecode/toolUseId",)
    has_narrow_forms = True
    hooks = HOOKS
    gateway_apis = ("anthropic",)
    joins_a_server = ("--bg", "--background", "attach")
    skill_call = f"/{SKILL}"
    log_place = "~/.claude/projects"
    had_passes_unread = True

    def folder(self, setup: Setup) -> Path:
        return setup.folder(self.folder_variable, ".claude")

    def files(self, setup: Setup) -> list[ClientFile]:
        server = {"type": "stdio", **setup.stdio_server(), "alwaysLoad": True}
        return [
            servers_file(setup.folder(self.folder_variable, "") / ".claude.json", server),
            SharedFile(self.folder(setup) / "settings.json", partial(_settings, setup)),
            skill_file(self.folder(setup) / "skills"),
        ]

    def by_hand(self, access: McpAccess) -> Snippet:
        add = ["claude", "mcp", "add", "--scope", "user", "--transport", "http", SERVER_NAME, access.url]
        options = [f"Authorization: {access.bearer}", "X-Memoryapp-Project: ${PWD}"]
        lines = [shlex.join(add), *(shlex.join(["--header", option]) for option in options)]
        return Snippet("Run this in a terminal", " \\\n  ".join(lines))

    def own_memory(self, setup: Setup) -> OwnMemory:
        """It keeps a folder of Markdown for each project, beside its session logs."""
        file = self.folder(setup) / "settings.json"
        is_on = read_document(file).get(_AUTO_MEMORY) is not False
        return OwnMemory(is_on, file, _AUTO_MEMORY, self.folder(setup) / "projects", "*/memory/**/*.md")

    def hook_switches(self, setup: Setup, folder: Path) -> list[Switch]:
        managed = Path(_MANAGED_FOLDERS.get(setup.platform, "/etc/claude-code"), "managed-settings.json")
        local = [folder / ".claude" / name for name in _SETTINGS_FILES]
        return [
            Switch("allowManagedHooksOnly", True, [managed]),
            Switch("disableAllHooks", True, [managed, *local, self.folder(setup) / "settings.json"]),
        ]

    def loaded_files(self, setup: Setup, folder: Path) -> list[LoadedFile]:
        local = [each / ".claude" for each in folders_down_to(folder)]
        settings = [each / name for each in (self.folder(setup), *local) for name in _SETTINGS_FILES]
        if any(read_document(file).get("claudeMdExcludes") for file in settings if file.is_file()):
            return []
        return loaded_files(folder, own_folder=self.folder(setup))

    def gives_files_to(self, subagent_kind: str) -> bool:
        """Explore and Plan go without, and a user's own kinds may."""
        return subagent_kind == "general-purpose"

    def session_of(self, headers: Mapping[str, str], blocks: list[Block]) -> Session | None:
        if "x-claude-code-session-id" not in headers:
            return None
        thread = headers.get("x-claude-code-agent-id", "")
        # The class comes only with CLAUDE_CODE_GATEWAY_HINT_HEADERS.
        if hinted := _REQUEST_CLASSES.get(headers.get("x-claude-code-request-class", "")):
            purpose = hinted
        elif "Your task is to create a detailed summary of" in last_said(blocks):
            purpose = Purpose.COMPACTION
        elif thread or has_block(blocks, Kind.TOOL_DEFINITION):
            purpose = turn_of(thread)
        else:
            purpose = Purpose.BACKGROUND
        return Session(headers["x-claude-code-session-id"], self.key, thread, purpose)

    def recognises_line(self, line: Json) -> bool:
        return recognises(line)

    def log_reader(self, file: IO[bytes]) -> Reader:
        return ClaudeCodeReader(parsed(line_items(file)))

    def log_folders(self, setup: Setup) -> list[Path]:
        return [self.folder(setup) / "projects"]

    def subagent_logs(self, log: Path) -> list[Path]:
        return sorted(log.with_suffix("").glob("subagents/**/*.jsonl"))


def _settings(setup: Setup, document: Document) -> list[Setting]:
    # Saves are approved in memoryapp, so the client need not ask as well.
    found = [
        *hook_settings(HOOKS, partial(_hook_command, setup)),
        Setting(("permissions", "allow"), f"mcp__{SERVER_NAME}", in_list=True),
    ]
    if setup.ends_own_memory:
        found.append(Setting((_AUTO_MEMORY,), False))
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


def _hook_command(setup: Setup, options: Sequence[str]) -> dict[str, Any]:
    words = [*setup.command("hook"), *options]
    if setup.platform != "win32":
        return {"command": shlex.join(words)}
    # Its shell is Git Bash or PowerShell, which quote differently. With `args` it uses neither.
    return {"command": words[0], "args": words[1:]}


CLIENT = ClaudeCode()
