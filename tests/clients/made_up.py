"""Wren, a made-up coding agent whose events, answers, settings and log are like no real client's."""

from memoryapp.clients.base import CodingAgent
from memoryapp.clients.files import SharedFile
from memoryapp.clients.hooks import HookEvent, Hooks
from memoryapp.clients.merging import Setting
from memoryapp.formats.sessions.events import Called, Header, Said
from memoryapp.formats.sessions.items import line_items, parsed
from memoryapp.formats.wire.blocks import Block, Kind, Usage


class WrenHooks(Hooks):
    probe = b'{"on": "ping"}'

    def read_event(self, fields):
        chat = fields.get("chat", {})
        name = {"asked": "UserPromptSubmit"}.get(fields["on"], fields["on"])
        return HookEvent(
            name, chat.get("id", ""), log_path=chat.get("diary", ""), text=fields.get("words", "")
        )

    def adding_context(self, event, text):
        return f"ADD {text}".encode()

    def denying(self, event, reason):
        return f"STOP {reason}".encode()


class WrenReader:
    def __init__(self, lines):
        self.header, self.state = Header(session_id=next(lines)["wren"]), {}

    def read(self, line):
        if "asked" in line:
            return [Said(Block(Kind.USER, line["asked"]))]
        usage = Usage(input_tokens=line["read"], output_tokens=line["wrote"])
        return [Said(Block(Kind.ASSISTANT, line["sang"])), Called(usage, model="song-1")]

    def time_of(self, line):
        return None

    def folder_of(self, line):
        return ""


class Wren(CodingAgent):
    key = "wren"
    name = "Wren"
    next_step = "Wake Wren."
    hooks = WrenHooks()
    log_place = "~/.wren"

    def files(self, setup):
        settings = [Setting(("memoryapp", name), setup.command(name)) for name in ("hook", "mcp")]
        return [SharedFile(setup.user_home / ".wren" / "nest.json", lambda _: settings)]

    def is_log_of(self, session_id, path):
        return path.endswith(f"{session_id}.diary")

    def recognises_line(self, line):
        return "wren" in line

    def log_reader(self, file):
        return WrenReader(parsed(line_items(file)))


CLIENT, HOOKS = Wren(), Wren.hooks
