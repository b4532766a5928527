"""The clients that get our tools, and have no hooks or logs that we read."""

from memoryapp.clients.base import Client
from memoryapp.clients.calls import has_block, last_said
from memoryapp.clients.files import ClientFile
from memoryapp.clients.setup import McpAccess, Setup, Snippet, servers_file, snippet_in_file
from memoryapp.formats.wire.blocks import Block, Kind


class Cursor(Client):
    key = "cursor"
    name = "Cursor"
    next_step = "Restart Cursor."

    def files(self, setup: Setup) -> list[ClientFile]:
        server = {"type": "stdio", **setup.stdio_server("--project", "${workspaceFolder}")}
        return [servers_file(setup.user_home / ".cursor" / "mcp.json", server)]

    def by_hand(self, access: McpAccess) -> Snippet:
        server = {"url": access.url, "headers": access.headers}
        return snippet_in_file("~/.cursor/mcp.json", "mcpServers", server)


class ClaudeDesktop(Client):
    key = "claude-desktop"
    name = "Claude Desktop"
    next_step = "Quit Claude Desktop and open it again."

    def files(self, setup: Setup) -> list[ClientFile]:
        folder = {
            "darwin": setup.user_home / "Library" / "Application Support",
            "win32": setup.folder("APPDATA", "AppData/Roaming"),
        }.get(setup.platform, setup.folder("XDG_CONFIG_HOME", ".config"))
        if setup.platform == "win32":
            # Windows gives the MSIX build a private folder in place of that one.
            packages = setup.folder("LOCALAPPDATA", "AppData/Local") / "Packages"
            in_use = packages.glob("Claude_*/LocalCache/Roaming/Claude")
            folder = next((used.parent for used in in_use), folder)
        return [servers_file(folder / "Claude" / "claude_desktop_config.json", setup.stdio_server())]

    def by_hand(self, access: McpAccess) -> Snippet:
        environment = {**access.environment, "MEMORYAPP_TOKEN": access.token}
        server = {"command": access.program, "args": ["mcp"], "env": environment}
        return snippet_in_file("claude_desktop_config.json", "mcpServers", server)


class OpenWebUI(Client):
    key = "open-webui"
    name = "Open WebUI"
    next_step = "Switch the memoryapp tool on in a chat."
    has_files = False
    chat_header = "x-openwebui-chat-id"

    def by_hand(self, access: McpAccess) -> Snippet:
        fields = f"Type    MCP (Streamable HTTP)\nURL     {access.url}\nBearer  {access.token}"
        return Snippet("In Open WebUI's admin settings, add this under External Tools", fields)

    def is_background_task(self, blocks: list[Block]) -> bool:
        """It asks for titles, tags and follow-ups in prompts that open this way."""
        said = last_said(blocks)
        is_task = said.startswith("### Task:") and "<context>" not in said
        return is_task and not has_block(blocks, Kind.ASSISTANT)


CURSOR, CLAUDE_DESKTOP, OPEN_WEBUI = Cursor(), ClaudeDesktop(), OpenWebUI()
