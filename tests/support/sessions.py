"""A coding agent's session, driven through the hook's handlers in this process."""

import json
from itertools import count

from memoryapp.accounts.tokens import create_token
from memoryapp.api.hooks.delivery import confirm
from memoryapp.api.hooks.handling import answer_event
from memoryapp.models import Agent
from tests.support.agents import hook_event

_ids = count()


class HookedSession:
    def __init__(self, memory, folder="/work/shop", client="claude-code", **fields):
        self.agent, _ = create_token(memory=memory, name=f"Coder {next(_ids)}")
        self.client = client
        self.fields = {"session_id": f"session-{next(_ids)}", "cwd": str(folder), **fields}

    def answer(self, name, **fields):
        """Not yet confirmed, as when the hook is killed."""
        agent = Agent.objects.select_related("memory").get(pk=self.agent.pk)
        return answer_event(
            agent=agent, client=self.client, body=hook_event(name, **self.fields | fields).encode()
        )

    def send(self, name, **fields):
        answer = self.answer(name, **fields)
        if answer.delivery:
            confirm(answer.delivery)
        return json.loads(answer.output or "{}")

    def say(self, prompt="Go on", **fields):
        return self.send("UserPromptSubmit", prompt=prompt, **fields)

    def edit(self, path="src/a.py", **fields):
        self.send("PostToolUse", tool_name="Edit", tool_input={"file_path": path}, **fields)

    def run(self, line, *, then="PostToolUse", **fields):
        """The reason for which it was stopped, or "" once it has run."""
        call = {
            "tool_name": "Bash",
            "tool_input": {"command": line},
            "tool_use_id": f"use-{next(_ids)}",
        } | fields
        output = self.send("PreToolUse", **call).get("hookSpecificOutput")
        if output:
            assert output["permissionDecision"] == "deny"
            return output["permissionDecisionReason"]
        if then:
            self.send(then, **call)
        return ""
