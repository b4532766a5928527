import html
import json
import re
import tomllib

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from memoryapp.accounts.tokens import create_token, revoke, token_holder
from memoryapp.clients.table import all_clients
from memoryapp.models import Role

HTMX = {"HX-Request": "true"}
ACTIONS = ["agent-edit", "agent-permission", "agent-learning", "agent-revoke"]


@pytest.fixture
def agent(memory):
    return create_token(memory=memory, name="Coder")[0]


def post(browser, route, *agent_id, **fields):
    return browser.post(reverse(route, args=agent_id), fields, headers=HTMX)


def shown(response, element_id):
    return html.unescape(re.search(rf'id="{element_id}"[^>]*>(.*?)</pre>', response.text, re.DOTALL)[1])


@pytest.mark.parametrize("key", [*all_clients(), ""])
def test_the_token_is_shown_once_in_the_clients_own_format(owner_client, key):
    response = post(owner_client, "agent-new", name="Laptop", client=key, role=Role.MAIN)

    token, snippet = shown(response, "new-token"), shown(response, "new-snippet")
    assert token_holder(token).client == key
    assert token in snippet
    assert "no-store" in response["Cache-Control"]
    assert token not in owner_client.get(reverse("agents"), {"client": key}).text
    if key == "codex":
        assert tomllib.loads(snippet)["mcp_servers"]["memoryapp"]["url"].endswith("/mcp")
    elif snippet.startswith("{"):
        assert [list(servers) for servers in json.loads(snippet).values()] == [["memoryapp"]]


def test_in_team_mode_the_set_up_names_the_server_and_none_of_its_paths(owner_client, settings, monkeypatch):
    settings.TEAM_MODE = True
    monkeypatch.setenv("MEMORYAPP_PUBLIC_URL", "https://memory.example")

    response = owner_client.get(reverse("agents"), {"client": "claude-desktop"})

    assert shown(response, "page-command") == "memoryapp connect claude-desktop --url https://memory.example"
    assert str(settings.HOME) not in response.text


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"name": "\u200b"}, "name"),
        ({"name": "x" * 65}, "at most 64"),
        ({"role": "admin"}, "valid choice"),
        ({"role": Role.OWNER, "client": "codex"}, "approve its own saves"),
    ],
)
def test_a_faulty_form_names_the_fault_and_makes_nothing(owner_client, memory, fields, reason):
    response = post(owner_client, "agent-new", **{"name": "Laptop", "role": Role.MAIN, **fields})

    assert re.search(f"field-error.*{reason}", response.text, re.DOTALL)
    assert memory.agents.count() == 1


def test_an_agents_token_cannot_be_made_an_owners(owner_client, agent):
    post(owner_client, "agent-edit", agent.pk, name="Coder", role=Role.OWNER)

    agent.refresh_from_db()
    assert agent.role == Role.MAIN


def test_a_standing_permission_ends_with_the_role(owner_client, agent):
    post(owner_client, "agent-permission", agent.pk, on="true")
    agent.refresh_from_db()
    assert agent.always_allow

    for role in (Role.TEAMMATE, Role.MAIN):
        post(owner_client, "agent-edit", agent.pk, name="Coder", role=role)

    agent.refresh_from_db()
    assert not agent.always_allow


def test_a_revoked_connection_and_the_built_in_chat_refuse_what_does_not_apply(owner_client, memory, agent):
    revoke(agent=agent)
    builtin = memory.agents.get(is_builtin=True)

    assert "was revoked" in post(owner_client, "agent-permission", agent.pk, on="true")["HX-Trigger"]
    assert "no token" in post(owner_client, "agent-revoke", builtin.pk)["HX-Trigger"]
    assert (
        "standing permission" in post(owner_client, "agent-edit", builtin.pk, name="x", role=Role.MAIN).text
    )


@pytest.mark.parametrize("route", ACTIONS)
def test_another_persons_connection_is_not_found(owner_client, outsider, route):
    theirs, _ = create_token(memory=outsider, name="Their laptop")

    assert post(owner_client, route, theirs.pk, on="true").status_code == 404
    assert "Their laptop" not in owner_client.get(reverse("agents")).text


@pytest.mark.parametrize("route", ACTIONS)
def test_changes_need_the_csrf_token(memory, agent, route):
    client = Client(enforce_csrf_checks=True)
    client.force_login(memory.user)

    assert post(client, route, agent.pk, on="true").status_code == 403


def test_the_query_count_does_not_grow_with_connections(owner_client, memory, django_assert_num_queries):
    with CaptureQueriesContext(connection) as few:
        owner_client.get(reverse("agents"))
    expected = len(few)
    for number in range(10):
        create_token(memory=memory, name=f"Agent {number}")

    with django_assert_num_queries(expected):
        owner_client.get(reverse("agents"))


def test_a_new_connection_is_no_client_until_one_is_chosen(owner_client):
    assert '<option value="" selected>A script' in owner_client.get(reverse("agent-new")).text


@pytest.mark.parametrize("client_key", all_clients())
def test_the_demo_points_no_client_at_itself(owner_client, settings, client_key):
    address = f"{reverse('agents')}?client={client_key}"
    assert (
        "YOUR_TOKEN" in owner_client.get(address).text or "MEMORYAPP_HOME" in owner_client.get(address).text
    )

    settings.IS_DEMO = True
    page = owner_client.get(address).text

    assert "a memory of your own" in page
    assert ("YOUR_TOKEN" in page, "MEMORYAPP_HOME" in page) == (False, False)
