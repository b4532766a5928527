import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from mcp.shared.exceptions import MCPError

from memoryapp.accounts.tokens import revoke
from memoryapp.api.mcp.asgi import BODY_BYTES
from memoryapp.memory.agents.proposals import allow_proposal, deny_proposal
from memoryapp.memory.projects import add_project
from memoryapp.models import Memory, Receipt, Role, Saves, Send
from tests.support.agents import GENERATIONS, over_http, proposal_id, text_of
from tests.support.logs import Claude, add_log
from tests.support.notes import save
from tests.support.site import wait_until

TOOLS = {
    "remember",
    "update_memory",
    "forget",
    "search_memory",
    "read_memory",
    "review_memory",
    "recall",
    "list_categories",
    "proposal_status",
    "read_history",
}
PING = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
TEA = {"text": "Drinks green tea.", "quote": "Remember that I drink green tea"}


def configure(memory, **settings):
    Memory.objects.filter(pk=memory.pk).update(**settings)


@pytest.mark.parametrize("generation", GENERATIONS)
def test_every_tool_works_in_both_protocol_generations(coder, memory, generation):
    configure(memory, saves=Saves.AUTO)

    async def use():
        async with over_http(coder.url, coder.token, generation) as client:
            assert (client.protocol_version == "2026-07-28") == (generation != "legacy")
            assert {tool.name for tool in (await client.list_tools()).tools} == TOOLS
            saved = await text_of(client, "remember", text="The kiln is fired on Mondays.")
            note_id = saved.rstrip(".").split()[-1]
            assert "Updated" in await text_of(
                client, "update_memory", id=note_id, text="The kiln is electric."
            )
            assert "The kiln is electric." in await text_of(client, "search_memory", query="kiln")
            assert "The kiln is electric." in await text_of(client, "recall", message="Is the kiln electric?")
            assert "About you" in await text_of(client, "list_categories")
            assert "Deleted" in await text_of(client, "forget", id=note_id)
            assert (
                await text_of(client, "recall", message="Is the kiln electric?") == "No saved note applies."
            )

    asyncio.run(use())

    assert memory.notes.recently_deleted().get().text == "The kiln is electric."


def test_a_save_waits_in_the_inbox_and_its_agent_can_learn_the_outcome(coder, connect, memory):
    waiting = coder.call("remember", **TEA)

    proposal = memory.proposals.get()
    assert f"Link: {coder.url}/inbox/{proposal.pk}/" in waiting
    assert not memory.notes.exists()
    assert "waits" in coder.call("proposal_status", id=proposal_id(waiting))
    allow_proposal(proposal=proposal)
    assert coder.call("proposal_status", id=proposal_id(waiting)).startswith("Saved to memory")
    assert connect().call("proposal_status", id=proposal_id(waiting)).startswith("error: ")
    assert coder.call("proposal_status", id="nonsense").startswith("error: ")


@pytest.mark.parametrize(("decide", "told"), [(allow_proposal, "Saved to memory"), (deny_proposal, "denied")])
def test_a_decision_made_while_the_call_is_open_is_its_answer(coder, memory, settings, decide, told):
    settings.MCP_WAIT_SECONDS = 50
    with ThreadPoolExecutor() as pool:
        call = pool.submit(coder.call, "remember", **TEA)
        decide(proposal=wait_until(memory.proposals.first))

        assert told in call.result()


def test_retried_calls_make_one_proposal(coder, memory):
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: coder.call("remember", **TEA), range(4)))

    assert {proposal_id(answer) for answer in answers} == {str(memory.proposals.get().pk)}


def test_a_retry_with_the_same_tool_use_id_gets_the_first_outcome(coder, memory):
    meta = {"claudecode/toolUseId": "toolu_1"}
    coder.call("remember", meta=meta, **TEA)
    allow_proposal(proposal=memory.proposals.get(), text="Drinks jasmine tea.")

    assert "Drinks jasmine tea." in coder.call("remember", meta=meta, **TEA)
    assert memory.proposals.count() == 1


@pytest.mark.parametrize(("tool", "why"), [("recall", "always"), ("search_memory", "searched")])
def test_what_is_returned_gets_a_receipt(coder, memory, tool, why):
    note = save(memory, "The ferry leaves from pier nine.")

    coder.call(tool, message="ferry", query="ferry")

    receipt = memory.receipts.get()
    assert (receipt.channel, receipt.agent) == (Receipt.Channel.MCP, coder.agent)
    assert [(sent["id"], sent["why"]) for sent in receipt.sent] == [(str(note.pk), why)]


def test_a_header_names_the_project(coder, memory, repository):
    save(memory, "Deploy on Fridays.", project=add_project(memory=memory, path=str(repository)))
    inside = {"X-Memoryapp-Project": quote(str(repository / "src"))}

    assert "Fridays" in coder.call("recall", headers=inside, message="hello")
    assert "Fridays" not in coder.call("recall", message="hello")


def test_codex_names_its_session_and_its_sub_agents_itself(coder, memory):
    nested = {"sessionId": "abc", "x-codex-turn-metadata": {"parent_thread_id": "abc"}}

    assert "can only read" in coder.call("remember", meta=nested, **TEA)
    coder.call("remember", meta={"sessionId": "abc"}, **TEA)
    assert memory.proposals.get().conversation.external_id == "abc"


def test_an_owner_token_gets_no_way_round_approval(connect, memory):
    assert "waits" in connect(role=Role.OWNER).call("remember", **TEA)
    assert not memory.notes.exists()


def test_a_scheduled_run_only_reads(connect, memory):
    save(memory, "Call me Skipper.")
    scheduled = connect(role=Role.SCHEDULED)

    assert scheduled.call("remember", **TEA).startswith("error: Not done. Sub-agents")
    assert "Skipper" in scheduled.call("recall", message="hello")


def test_memory_off_gives_no_note_and_says_why(coder, memory):
    save(memory, "Call me Skipper.")
    configure(memory, enabled=False)

    for tool in ("recall", "search_memory", "remember"):
        answer = coder.call(tool, message="Skipper", query="Skipper", **TEA)
        assert answer.startswith("error: Not done. Memory is off.")
        assert "Skipper" not in answer


def test_another_persons_notes_are_out_of_reach(connect, memory, outsider):
    note = save(memory, "The ferry leaves from pier nine.", send=Send.ALWAYS)
    stranger = connect(memory=outsider)

    assert "pier" not in stranger.call("recall", message="ferry") + stranger.call(
        "search_memory", query="ferry"
    )
    assert stranger.call("forget", id=str(note.pk)).startswith("error: ")


@pytest.mark.parametrize(
    ("tool", "arguments", "reason"),
    [
        ("remember", {"text": 7}, "'text' must be a string"),
        ("remember", {"text": "x" * 4_001}, "4,000"),
        ("recall", {}, "'message' must be a string"),
        ("recall", {"message": "x" * 200_001}, "200,000"),
    ],
)
def test_a_models_mistake_is_a_tool_error_that_it_can_read(coder, tool, arguments, reason):
    answer = coder.call(tool, **arguments)

    assert answer.startswith("error: ")
    assert reason in answer


def test_an_unknown_tool_is_a_protocol_error(coder):
    async def call():
        async with over_http(coder.url, coder.token) as client:
            with pytest.raises(MCPError, match="There is no tool"):
                await client.call_tool("approve", {})

    asyncio.run(call())


def test_broken_text_is_saved_as_it_can_be(coder, memory):
    coder.call("remember", text="A NUL \x00 inside.")

    assert memory.proposals.get().text == "A NUL \ufffd inside."


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (PING, {"Authorization": ""}, 401),
        (PING, {"Authorization": "Bearer mapp_wrong"}, 401),
        (PING, {"Origin": "https://elsewhere.example"}, 403),
        (PING, {"Origin": "http://127.0.0.1:1"}, 403),
        (PING, {"Host": "elsewhere.example"}, 403),
        (" " * (BODY_BYTES + 1), {}, 413),
        ("{not json", {}, 400),
    ],
    ids=["no token", "wrong token", "origin", "other port", "host", "oversized", "not json"],
)
def test_a_bad_request_gets_a_json_rpc_error(coder, body, headers, status):
    response = coder.post("/mcp", body, Accept="application/json, text/event-stream", **headers)

    assert response.status_code == status
    assert response.json()["jsonrpc"] == "2.0"
    assert response.json()["error"]["message"]


def test_a_revoked_token_stops_at_once(coder):
    accept = {"Accept": "application/json, text/event-stream", "Origin": coder.url}
    assert coder.post("/mcp", PING, **accept).json()["result"] == {}

    revoke(agent=coder.agent)

    response = coder.post("/mcp", PING, **accept)
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_an_agent_searches_conversations_once_its_owner_allows_it(coder, memory, owner_client):
    add_project(memory=memory, name="Kiln", path="/srv/kiln")
    add_log(memory, [Claude.user("We fire at cone six", cwd="/srv/kiln")])
    search = {"headers": {"X-Memoryapp-Project": "/srv/kiln"}, "query": "Which cone?"}
    assert "has not allowed" in coder.call("search_conversations", **search)
    owner_client.post(f"/agents/{coder.agent.pk}/searching/", {"on": "true"})
    assert "We fire at cone six</past-conversation>" in coder.call("search_conversations", **search)
