"""Which tools an MCP client is offered, and what their definitions cost."""

import asyncio
import json

import pytest
from mcp import Client

from memoryapp.accounts.tokens import create_token
from memoryapp.api.hooks.handling import answer_event
from memoryapp.api.mcp.server import Peer, build_server
from memoryapp.memory.preferences import change_settings
from memoryapp.text import estimate_tokens
from memoryapp.tools.registry import TOOLS
from tests.support.agents import hook_event

pytestmark = pytest.mark.django_db(transaction=True)
SAVING = {"remember", "update_memory", "review_memory", "list_categories", "read_history"}


def offered(token, **peer):
    async def ask():
        async with Client(build_server(lambda _: Peer(token, **peer))) as client:
            return {tool.name for tool in (await client.list_tools()).tools}

    return asyncio.run(ask())


def test_what_is_switched_off_is_not_offered(memory):
    agent, token = create_token(memory=memory, name="Coder")
    usual = offered(token)
    memory.agents.filter(pk=agent.pk).update(may_search_conversations=True)
    assert (offered(token), "search_conversations" in usual) == (TOOLS.keys(), False)
    reader = create_token(memory=memory, name="Reader", role="subagent")[1]
    assert offered(reader) == {"recall", "read_memory", "search_memory"}
    change_settings(memory=memory, saves="off")
    assert usual - offered(token) == SAVING
    change_settings(memory=memory, enabled=False)
    assert offered(token) == {"forget", "proposal_status"}


@pytest.mark.parametrize(("client", "keeps_recall"), [("codex", False), ("", True)])
def test_recall_is_not_offered_where_hooks_deliver(memory, client, keeps_recall):
    agent, token = create_token(memory=memory, name="Coder", client=client)
    assert offered(token, hooks_deliver=None) - offered(token, hooks_deliver=True) == {"recall"}
    answer_event(agent=agent, client="codex", body=hook_event("SessionStart").encode())
    assert ("recall" in offered(token, hooks_deliver=None)) == keeps_recall


def test_all_the_definitions_take_no_more_than_1600_tokens():
    specs = [tool.spec for tool in TOOLS.values()]
    sent = [{"name": s.name, "description": s.description, "input_schema": s.parameters} for s in specs]
    assert estimate_tokens(json.dumps(sent)) <= 1_600
