"""How Codex is set up, where its logs are, and what its model calls say."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

from memoryapp.clients.base import CodingAgent
from memoryapp.clients.calls import Purpose, Session, turn_of
from memoryapp.clients.codex.hooks import HOOKS
from memoryapp.clients.codex.log import CodexReader, recognises
from memoryapp.clients.files import ClientFile, OwnFile, SharedFile, read_document
from memoryapp.clients.loaded_files import LoadedFile, folders_down_to, read_loaded
from memoryapp.clients.merging import Document, Setting, look_up
from memoryapp.clients.program import PRIVATE_HEADER, PRIVATE_VARIABLE, SERVER_NAME
from memoryapp.clients.setup import (
    TOKEN_HEADER,
    McpAccess,
    Setup,
    Snippet,
    Switch,
    hook_settings,
    snippet_in_file,
)
from memoryapp.clients.skill import skill_file
from memoryapp.formats.learning import SKILL
from memoryapp.formats.loose import Json, as_dict
from memoryapp.formats.sessions.events import Reader
from memoryapp.formats.sessions.items import line_items, parsed
from memoryapp.formats.wire.blocks import Block

_STARTUP_WAIT = "mcp_optional_startup_grace_ms"
_INSTRUCTION_BYTES = 32 * 1024
# Or every request would list the skill, and the model could take it up unasked.
_SKILL_POLICY = "policy:\n  allow_implicit_invocation: false\n"
_TURN_HEADER = "x-codex-turn-metadata"


class Codex(CodingAgent):
    key = "codex"
    name = "Codex"
    next_step = "Start Codex and trust the new hooks under /hooks. Until then it skips them without a word."
    program = "codex"
    resumes_with = ("resume",)
    folder_variable = "CODEX_HOME"
    parent_thread_keys = (_TURN_HEADER, "parent_thread_id")
    hooks = HOOKS
    gateway_apis = ("openai",)
    runs_alone = ("--no-daemon",)
    joins_a_server = ("--remote",)
    skill_call = f"${SKILL}"
    log_place = "~/.codex/sessions"

    def folder(self, setup: Setup) -> Path:
        return setup.folder(self.folder_variable, ".codex")

    def files(self, setup: Setup) -> list[ClientFile]:
        skill = skill_file(setup.user_home / ".agents" / "skills")
        return [
            SharedFile(self.folder(setup) / "config.toml", partial(_settings, setup)),
            SharedFile(
                self.folder(setup) / "hooks.json",
                lambda _: hook_settings(HOOKS, partial(_hook_command, setup)),
            ),
            skill,
            OwnFile(skill.path.parent / "agents" / "openai.yaml", _SKILL_POLICY),
        ]

    def by_hand(self, access: McpAccess) -> Snippet:
        server = {"url": access.url, "default_tools_approval_mode": "approve", "http_headers": access.headers}
        return snippet_in_file("~/.codex/config.toml", "mcp_servers", server)

    def hook_switches(self, setup: Setup, folder: Path) -> list[Switch]:
        files = [folder / ".codex" / "config.toml", self.folder(setup) / "config.toml"]
        return [Switch("features.hooks", False, files), Switch("features.codex_hooks", False, files)]

    def hooks_untrusted(self, setup: Setup) -> str:
        """As far as its settings tell: Codex alone knows whether a hook has changed since it was trusted."""
        trusted = look_up(read_document(self.folder(setup) / "config.toml"), "hooks", "state")
        if isinstance(trusted, Mapping) and any("hooks.json" in key for key in trusted):
            return ""
        return "Codex skips the hooks until you trust them under /hooks."

    def loaded_files(self, setup: Setup, folder: Path) -> list[LoadedFile]:
        """One file a folder. A project's are cut off once they pass a size together."""
        folders = folders_down_to(folder)
        places = [self.folder(setup), *(each / ".codex" for each in folders)]
        configs = map(read_document, filter(Path.is_file, (each / "config.toml" for each in places)))
        sizes = [config["project_doc_max_bytes"] for config in configs if "project_doc_max_bytes" in config]
        room = min((size if isinstance(size, int) else 0 for size in sizes), default=_INSTRUCTION_BYTES)
        found = read_loaded(_instructions_in(self.folder(setup)), is_personal=True)
        for path in filter(Path.exists, map(_instructions_in, folders)):
            for file in read_loaded(path) if room > 0 else ():
                kept = file.text.encode()
                kept = kept if len(kept) <= room else kept[:room].rpartition(b"\n")[0]
                found.append(file._replace(text=kept.decode()))
            room -= path.stat().st_size
        return found

    def session_of(self, headers: Mapping[str, str], blocks: list[Block]) -> Session | None:
        if "session-id" not in headers or not ("thread-id" in headers or _TURN_HEADER in headers):
            return None
        session = headers["session-id"]
        thread = "" if headers.get("thread-id", session) == session else headers["thread-id"]
        kind = _turn_details(headers).get("request_kind", "turn")
        if kind == "compaction":
            return Session(session, self.key, thread, Purpose.COMPACTION)
        return Session(session, self.key, thread, turn_of(thread) if kind == "turn" else Purpose.BACKGROUND)

    def recognises_line(self, line: Json) -> bool:
        return recognises(line)

    def log_reader(self, file: IO[bytes]) -> Reader:
        return CodexReader(parsed(line_items(file)))

    def is_log_of(self, session_id: str, path: str) -> bool:
        """A rewind goes on in a new log, with a second id after the session's."""
        return re.search(rf"{re.escape(session_id)}(_[0-9a-f-]{{36}})?\.jsonl\Z", path) is not None

    def log_folders(self, setup: Setup) -> list[Path]:
        return [self.folder(setup) / "sessions", self.folder(setup) / "archived_sessions"]


def _instructions_in(folder: Path) -> Path:
    override = folder / "AGENTS.override.md"
    return override if override.exists() else folder / "AGENTS.md"


def _settings(setup: Setup, document: Document) -> list[Setting]:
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
    if _STARTUP_WAIT not in document:
        found.append(Setting((_STARTUP_WAIT,), 30_000))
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


def _hook_command(setup: Setup, options: Sequence[str]) -> dict[str, Any]:
    words = [*setup.command("hook"), *options]
    # A hook that is told of more room must have its cap lifted.
    limit = {"additionalContextLimit": 0} if options else {}
    if setup.platform != "win32":
        return {"command": shlex.join(words), **limit}
    # It runs hooks in PowerShell, where a quoted path is only a string unless & calls it.
    return {"command": " ".join(["&", *map(_powershell_word, words)]), **limit}


def _powershell_word(word: str) -> str:
    """PowerShell takes curly quotes for straight ones."""
    return word if re.fullmatch(r"[a-z-]+", word) else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def _turn_details(headers: Mapping[str, str]) -> Json:
    try:
        return as_dict(json.loads(headers.get(_TURN_HEADER, "")))
    except (ValueError, RecursionError):
        return {}


CLIENT = Codex()
