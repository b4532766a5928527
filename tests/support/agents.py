"""Talking to the app as outside agents do: hook events, and MCP through the SDK's client."""

import asyncio
import json
import re
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.app import COMMAND
from tests.support.site import LOOPBACK

GENERATIONS = ["2026-07-28", "legacy"]


def hook_event(name, session_id="session-1", **fields):
    return json.dumps({"hook_event_name": name, "session_id": session_id, **fields})


def hook_output(printed):
    return json.loads(printed).get("hookSpecificOutput", {}) if printed else {}


def proposal_id(text):
    return re.search(r"Proposal id: (\S+)", text)[1]


@asynccontextmanager
async def over_http(url, token, mode="auto", headers=None, **options):
    headers = {"Authorization": f"Bearer {token}", **(headers or {})}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, **LOOPBACK) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode, **options) as client,
    ):
        yield client


def over_stdio(app, *arguments, mode="auto", cwd=None, **options):
    server = StdioServerParameters(
        command=COMMAND, args=["mcp", *arguments], env=app.env, cwd=cwd or app.folder
    )
    return Client(server, mode=mode, **options)


async def text_of(client, tool, meta=None, **arguments):
    """The tool's answer, with a refusal marked by a leading "error: "."""
    result = await client.call_tool(tool, arguments, meta=meta)
    return ("error: " if result.is_error else "") + result.content[0].text


class OutsideAgent:
    """One token's hooks and MCP calls, over HTTP."""

    def __init__(self, url, agent, token):
        self.url, self.agent, self.token = url, agent, token

    def post(self, path, content, **headers):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json", **headers}
        return httpx2.post(self.url + path, content=content, headers=headers, timeout=60, **LOOPBACK)

    def hook(self, name, client="claude-code", **fields):
        return hook_output(self.printed(client, hook_event(name, **fields)))

    def printed(self, client, event, **headers):
        """What the hook command would print. Like it, this confirms an answer that has a ticket."""
        response = self.post(f"/hooks/{client}", event, **headers)
        assert response.status_code == 200, response.text
        answer = json.loads(response.text or "{}")
        if "ticket" not in answer:
            return response.text
        self.post(f"/hooks/{client}/taken", answer["ticket"], **headers).raise_for_status()
        return answer["output"]

    def context(self, name="UserPromptSubmit", **fields):
        return self.hook(name, **fields).get("additionalContext", "")

    def call(self, tool, headers=None, **arguments):
        async def call():
            async with over_http(self.url, self.token, "2026-07-28", headers) as client:
                return await text_of(client, tool, **arguments)

        return asyncio.run(call())
