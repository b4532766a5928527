"""Set-up text to copy, for those who don't run `memoryapp connect`. It gives the tools, without hooks."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memoryapp.formats.clients.files import as_new_file
from memoryapp.formats.clients.merging import SERVER_NAME, Setting


@dataclass(frozen=True)
class Snippet:
    instruction: str
    text: str


def snippet_for(
    client: str, *, url: str, token: str, program: str, environment: Mapping[str, str]
) -> Snippet:
    """`program` and `environment` start `memoryapp mcp`, for a client that can't use HTTP."""
    url, bearer = f"{url}/mcp", f"Bearer {token}"
    headers = {"Authorization": bearer}
    match client:
        case "claude-code":
            add = ["claude", "mcp", "add", "--scope", "user", "--transport", "http", SERVER_NAME, url]
            options = [f"Authorization: {bearer}", "X-Memoryapp-Project: ${PWD}"]
            lines = [shlex.join(add), *(shlex.join(["--header", option]) for option in options)]
            return Snippet("Run this in a terminal", " \\\n  ".join(lines))
        case "codex":
            server = {"url": url, "default_tools_approval_mode": "approve", "http_headers": headers}
            return _in_file("~/.codex/config.toml", "mcp_servers", server)
        case "opencode":
            remote = {"type": "remote", "url": url, "oauth": False, "headers": headers}
            return _in_file("~/.config/opencode/opencode.json", "mcp", remote)
        case "cursor":
            return _in_file("~/.cursor/mcp.json", "mcpServers", {"url": url, "headers": headers})
        case "claude-desktop":
            local = {"command": program, "args": ["mcp"], "env": {**environment, "MEMORYAPP_TOKEN": token}}
            return _in_file("claude_desktop_config.json", "mcpServers", local)
        case "open-webui":
            fields = f"Type    MCP (Streamable HTTP)\nURL     {url}\nBearer  {token}"
            return Snippet("In Open WebUI's admin settings, add this under External Tools", fields)
    return Snippet("Give any MCP client this address and header", f"{url}\nAuthorization: {bearer}")


def _in_file(name: str, section: str, server: dict[str, Any]) -> Snippet:
    text = as_new_file(Path(name), [Setting((section, SERVER_NAME), server)])
    return Snippet(f"Add this to {name}", text.strip())
