"""How OpenCode is set up, where its logs are, and what its model calls say."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from memoryapp.clients.base import CodingAgent
from memoryapp.clients.calls import Purpose, Session, has_block, turn_of
from memoryapp.clients.files import ClientFile, OwnFile, SharedFile, is_mergeable
from memoryapp.clients.loaded_files import LoadedFile, folders_down_to, read_loaded
from memoryapp.clients.merging import Document, Setting
from memoryapp.clients.opencode.export import SESSION_ITEM, document_items
from memoryapp.clients.opencode.hooks import HOOKS
from memoryapp.clients.opencode.log import OpenCodeReader, recognises
from memoryapp.clients.program import SERVER_NAME
from memoryapp.clients.setup import (
    TOKEN_HEADER,
    McpAccess,
    Setup,
    Snippet,
    snippet_in_file,
)
from memoryapp.clients.skill import skill_file
from memoryapp.errors import Code, Refusal
from memoryapp.formats.encoding import open_text
from memoryapp.formats.learning import SKILL
from memoryapp.formats.sessions.events import Reader
from memoryapp.formats.sessions.items import LogItem, parsed
from memoryapp.formats.wire.blocks import Block, Kind

_DOCUMENT_START = re.compile(r'[^{]{0,200}\{\s*"(?:info"\s*:\s*\{|messages"\s*:\s*\[)')
_OPENING_LENGTH = 300


class OpenCode(CodingAgent):
    key = "opencode"
    name = "OpenCode"
    next_step = "Restart OpenCode."
    program = "opencode"
    resumes_with = ("--session",)
    hooks = HOOKS
    gateway_apis = ("anthropic", "openai")
    joins_a_server = ("attach", "--attach")
    skill_call = f"/{SKILL}"
    log_place = "opencode export SESSION_ID > session.json"
    logs_reasoning_apart = True
    rereads_files = True
    sub_agent_result = ("task", r'(?m)^(?:<task id="|task_id: )([\w-]+)')

    def folder(self, setup: Setup) -> Path:
        return setup.folder("XDG_CONFIG_HOME", ".config") / "opencode"

    def files(self, setup: Setup) -> list[ClientFile]:
        folder = self.folder(setup)
        # OpenCode reads both files. It allows comments in them, which rewriting one would lose.
        name = "opencode.json" if is_mergeable(folder / "opencode.json") else "config.json"
        plugin = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
        plugin = plugin.replace('["memoryapp", "hook"]', json.dumps(setup.command("hook")))
        return [
            SharedFile(folder / name, partial(_settings, setup)),
            OwnFile(folder / "plugins" / "memoryapp.js", plugin),
            skill_file(folder / "skills"),
        ]

    def sees_commands(self, setup: Setup) -> bool:
        plugins = [
            file.path for file in self.files(setup) if file.path.suffix == ".js" and file.path.is_file()
        ]
        return any(b'"bash"' in plugin.read_bytes() for plugin in plugins)

    def by_hand(self, access: McpAccess) -> Snippet:
        server = {"type": "remote", "url": access.url, "oauth": False, "headers": access.headers}
        return snippet_in_file("~/.config/opencode/opencode.json", "mcp", server)

    def loaded_files(self, setup: Setup, folder: Path) -> list[LoadedFile]:
        """It may fall back on CLAUDE.md, but a variable that we can't see switches that off."""
        found = [file for each in folders_down_to(folder) for file in read_loaded(each / "AGENTS.md")]
        return read_loaded(self.folder(setup) / "AGENTS.md", is_personal=True) + found

    def session_of(self, headers: Mapping[str, str], blocks: list[Block]) -> Session | None:
        if "x-opencode-session-id" not in headers:
            return None
        own, parent = headers["x-opencode-session-id"], headers.get("x-opencode-parent-session-id")
        thread = own if parent else ""
        purpose = turn_of(thread)
        # Its helpers share the session's id. They have no tools, and system prompts of their own.
        if not has_block(blocks, Kind.TOOL_DEFINITION):
            prompt = next((block.text for block in blocks if block.kind == Kind.SYSTEM_PROMPT), "")
            if "title generator" in prompt[:_OPENING_LENGTH]:
                purpose = Purpose.BACKGROUND
            elif "summar" in prompt[:_OPENING_LENGTH]:
                purpose = Purpose.COMPACTION
        return Session(parent or own, self.key, thread, purpose, names_only_parent=bool(thread))

    def recognises_file(self, file: IO[bytes]) -> bool:
        with open_text(file) as text:
            is_document = _DOCUMENT_START.match(text.read(1_000))
        return bool(is_document) and any(map(recognises, parsed(islice(document_items(file), 10))))

    def log_items(self, file: IO[bytes]) -> Iterator[LogItem]:
        # The session's own details change with every message, so only the reader's header takes them.
        return (item for item in document_items(file) if not item.text.startswith(SESSION_ITEM))

    def log_reader(self, file: IO[bytes]) -> Reader:
        return OpenCodeReader(parsed(document_items(file)))


def _settings(setup: Setup, document: Document) -> list[Setting]:
    server = {"type": "local", "command": setup.command("mcp"), "timeout": 60_000}
    found = [Setting(("mcp", SERVER_NAME), server)]
    if setup.route:
        provider = setup.route.provider or str(document.get("model", "")).partition("/")[0]
        if not provider:
            raise Refusal(Code.INVALID, "Name the OpenCode provider to route, such as --provider anthropic.")
        options = ("provider", provider, "options")
        found += [
            Setting((*options, "baseURL"), f"{setup.route.url}/v1"),
            Setting((*options, "headers", TOKEN_HEADER), setup.route.token),
        ]
    return found


CLIENT = OpenCode()
