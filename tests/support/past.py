"""Past sessions in a repository, and a live one in which the user calls the skill."""

import re
from datetime import UTC, datetime, timedelta
from itertools import count
from uuid import uuid4

from memoryapp.accounts.tokens import create_token
from memoryapp.api.hooks.handling import answer_event
from memoryapp.api.mcp.tools import Call, run_call
from tests.support.agents import hook_event
from tests.support.logs import Claude, add_log

_minutes = count()


def _later():
    return (datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=next(_minutes))).isoformat()


def past_lines(folder, *messages, answer="Done."):
    """A log's lines, each later than any made before."""
    lines, session = [], str(uuid4())
    for message in messages:
        for line in (Claude.user(message), Claude.reply(uuid4().hex, 100, answer, stop="end_turn")):
            lines.append(line | {"sessionId": session, "cwd": str(folder), "timestamp": _later()})
    return lines


def add_past(memory, folder, *messages, **options):
    return add_log(memory, past_lines(folder, *messages, **options)).conversation


def add_fork(memory, lines):
    """As Claude Code writes one: a line with the time of forking, and then the copies with their own."""
    session = str(uuid4())
    start = {"type": "queue-operation", "operation": "dequeue", "timestamp": _later()}
    return add_log(memory, [line | {"sessionId": session} for line in (start, *lines)]).conversation


class Session:
    """Claude Code's hooks and tool calls, without a server."""

    def __init__(self, memory, folder, prompt="/memoryapp-learn", *, agent=None):
        self.agent = agent or create_token(memory=memory, name="Claude Code", client="claude-code")[0]
        self.folder, self.id = str(folder), str(uuid4())
        if prompt:
            self.hook("UserPromptSubmit", prompt=prompt)

    def hook(self, name, **fields):
        event = hook_event(name, self.id, cwd=self.folder, **fields).encode()
        return answer_event(agent=self.agent, client="claude-code", body=event).output.decode()

    def result(self, tool, *, agent_id=None, **arguments):
        use = uuid4().hex
        name = f"mcp__memoryapp__{tool}"
        self.hook("PreToolUse", tool_name=name, tool_input=arguments, tool_use_id=use, agent_id=agent_id)
        return run_call(self.agent, Call(tool, arguments, folder=self.folder, tool_use_id=use))

    def call(self, tool, **arguments):
        return self.result(tool, **arguments).text

    def pages(self):
        pages = [self.call("read_history")]
        while following := re.search(r"^Next, call read_history with page (\d+)", pages[-1], re.M):
            pages.append(self.call("read_history", page=int(following[1])))
        return pages

    def read_to_the_end(self):
        pages = self.pages()
        assert "now count as read" in self.call("read_history", page=len(pages) + 1)
        return "\n".join(pages)

    def propose(self, text, *quotes, **fields):
        return self.call("remember", text=text, quote=quotes[0], quotes=list(quotes), **fields)
