"""Nobody reads or changes another's memory. Routes and tools come from the registries, so new ones count."""

import asyncio
import json
import re
from copy import deepcopy
from urllib.parse import urlencode

import pytest
from django.conf import settings
from django.db import connection, reset_queries, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from memoryapp.accounts.people import add_member
from memoryapp.accounts.tenants import create_tenant
from memoryapp.accounts.tokens import create_token
from memoryapp.api.rest.urls import api as rest_api
from memoryapp.memory.preferences import change_settings
from memoryapp.models.ownership import rows_by_table
from memoryapp.tools.registry import TOOLS
from tests.support.agents import OutsideAgent, over_http, text_of
from tests.support.furnished import addresses, furnish, ids_by_table, routes
from tests.support.team import join, signed_in

SECRET = "Zebrafinch"
VISITORS = ["stranger", "colleague", "admin", "other tenant"]


@pytest.fixture
def private(member, admin, model_server):
    furnish(member, model_server, SECRET)
    return member


def memory_of(visitor, private):
    if visitor == "colleague":
        return join(private.tenant, "colleague@example.test")
    if visitor == "admin":
        return private.tenant.memories.get(user__username="admin@example.test")
    if visitor == "other tenant":
        return add_member(user=private.user, tenant=create_tenant(name="Sales"), is_admin=True)
    return private if visitor == "owner" else None


def snapshot(memory):
    memory.refresh_from_db()
    own = {name: value for name, value in vars(memory).items() if name not in ("_state", "revision")}
    return own, [list(rows.order_by("pk").values()) for rows in rows_by_table(memory).values()]


def foreign_fields(ids):
    """Every field name that the templates use, given one of the owner's ids where it takes one."""
    markup = "".join(path.read_text() for path in settings.TEMPLATES[0]["DIRS"][0].rglob("*.html"))
    names = {*re.findall(r'\bname="(\w+)"', markup), "project", "category", "note"}
    tables = {"earlier": "conversation", "replace": "note", "scope": "project"}
    chosen = {name: ids.get(tables.get(name, name.removesuffix("_id").removesuffix("s"))) for name in names}
    return {name: pks[0] for name, pks in chosen.items() if pks} | {
        "text": "Ferry",
        "message": "Ferry",
        "q": "Ferry",
    }


def page_requests(ids):
    form = urlencode(foreign_fields(ids))
    for route, converters in routes():
        for address in addresses(route, converters, ids):
            yield "GET", address, "", ""
            yield "GET", f"{address}?{form}", "", ""
            yield "POST", address, form, "application/x-www-form-urlencoded"


def rest_requests(ids):
    places = {"project_id": str(ids["project"][0]), "category_id": str(ids["category"][0])}
    bodies = [{}, {"name": "N"}, {"text": "Ferry"}, {"text": "Ferry", **places}, {"message": "Ferry"}]
    bodies.append({"message": "Ferry", "project_id": places["project_id"]})
    for path, operations in rest_api.get_openapi_schema(path_prefix="/api/v1/")["paths"].items():
        route = path.replace("{", "<").replace("}", ">")
        for address in addresses(route, dict.fromkeys(re.findall(r"<(\w+)>", route)), ids):
            for method in map(str.upper, operations):
                if method in ("POST", "PATCH"):
                    yield from ((method, address, json.dumps(body), "application/json") for body in bodies)
                else:
                    for query in ("", "deleted=true&erase=true", urlencode(places)):
                        yield method, f"{address}?{query}", "", ""


def walk(client, requests, private):
    """The requests that showed the secret, and those that changed the memory. Each is rolled back."""
    before, cookies, read, changed, failed = snapshot(private), client.cookies, [], [], []
    client.raise_request_exception = False
    for method, address, body, content_type in requests:
        client.cookies = deepcopy(cookies)
        reset_queries()
        with transaction.atomic():
            with CaptureQueriesContext(connection) as queries:
                response = client.generic(method, address, body, content_type, headers={"HX-Request": "true"})
            if response.status_code >= 500:
                failed.append((method, address, repr(response.exc_info)))
            # Another's stream counts as read if it opens at all.
            if (
                response.resolver_match.kwargs
                if response.streaming
                else SECRET in f"{response.text}{response.headers}"
            ):
                read.append((method, address))
            writes = any(not query["sql"].startswith("SELECT") for query in queries)
            if writes and snapshot(private) != before:
                changed.append((method, address))
            transaction.set_rollback(True)
    assert failed == []
    return read, changed


@pytest.mark.slow
@pytest.mark.parametrize("visitor", [*VISITORS, "owner"])
def test_every_page_and_rest_operation(private, visitor, monkeypatch):
    # Streams give their connection back, which would end this test's transaction.
    monkeypatch.setattr(connection, "close", lambda: None)
    memory, ids = memory_of(visitor, private), ids_by_table(private)
    token = create_token(memory=memory, name="Script", role="owner")[1] if memory else "none"
    script = Client(headers={"Authorization": f"Bearer {token}"})
    script.get("/api/v1/settings")

    by_page = walk(signed_in(memory) if memory else Client(), page_requests(ids), private)
    by_rest = walk(script, rest_requests(ids), private)

    if visitor == "owner":
        # The walk can see reads and changes, so its silence for the others means something.
        assert min(map(len, [*by_page, *by_rest])) >= 10
    else:
        assert (by_page, by_rest) == (([], []), ([], []))


def test_every_page_refuses_a_post_without_its_csrf_token(private):
    client, ids = signed_in(private, enforce_csrf_checks=True), ids_by_table(private)

    replies = {route: client.post(next(addresses(route, converters, ids))) for route, converters in routes()}

    assert [route for route, reply in replies.items() if reply.status_code != 403] == []


@pytest.mark.parametrize("visitor", [*VISITORS[1:], "owner"])
def test_every_mcp_tool_hook_and_gateway(private, site, visitor):
    memory = memory_of(visitor, private)
    change_settings(memory=memory, saves="auto")
    agent = OutsideAgent(site, *create_token(memory=memory, name="Visitor"))
    ids, before = ids_by_table(private), snapshot(private)

    async def call_every_tool():
        async with over_http(site, agent.token) as client:
            return [
                await text_of(client, tool.name, **dict.fromkeys(names, str(value)))
                for tool in (each.spec for each in TOOLS.values())
                for names in (
                    {*tool.parameters.get("required", [])} | {"id", "text"},
                    tool.parameters["properties"],
                )
                for value in ("Ferry", *ids["note"], *ids["proposal"])
            ]

    said = "".join(asyncio.run(call_every_tool()))
    said += agent.context(prompt="Ferry", cwd=f"/repos/{SECRET}", session_id=str(ids["conversation"][0]))
    gateway = agent.post("/gateway/private/v1/chat/completions", "{}", **{"X-Memoryapp-Token": agent.token})

    seen = (SECRET in said, gateway.status_code != 404, snapshot(private) != before)
    assert seen == (visitor == "owner",) * 3


def test_mcp_hooks_and_the_gateway_are_closed_to_strangers(private, site):
    stranger = OutsideAgent(site, None, "none")

    for path in ("/mcp", "/hooks/claude-code", "/gateway/private/v1/chat/completions"):
        assert stranger.post(path, "{}").status_code == 401
