"""Whatever a field holds, the answer is a result or an error in the documented shape."""

import pytest

from memoryapp.api.rest.urls import api as rest
from tests.support.notes import save
from tests.support.talk import Talk

ODD = [None, "", " ", "\x00", "\ud800", "x" * 5_000, -1, 2**70, 1.5, True, [], {"a": {}}]


def fields_of(operation, schemas):
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    named = [choice["$ref"].rpartition("/")[2] for choice in body.get("anyOf", [body]) if "$ref" in choice]
    return [field for name in named for field in schemas[name].get("properties", ["memory"])]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["post", "patch"])
def test_no_odd_value_in_any_field_is_a_server_fault(memory, api, method):
    document = rest.get_openapi_schema(path_prefix="/")
    ids = {
        "note_id": save(memory, "Use tabs.").pk,
        "category_id": api.post("/categories", {"name": "Style"}).json()["id"],
        "project_id": api.post("/projects", {"name": "Kiln"}).json()["id"],
        "change_id": memory.changes.get().pk,
    }
    talk, tried = Talk(memory), 0
    talk.user("Hello")
    for path, operations in document["paths"].items():
        fields = fields_of(operations.get(method, {}), document["components"]["schemas"])
        for field in fields:
            for value in ODD:
                tried += 1
                needed = {name: f"Value {tried}" for name in ("text", "name", "message") if name in fields}
                if "proposal_id" in path:
                    ids["proposal_id"] = talk.call("remember", text=f"Unquoted {tried}").proposal.pk

                reply = getattr(api, method)(path.format(**ids), needed | {field: value})

                assert reply.status_code < 500, (path, field, value)
                assert reply.status_code < 300 or reply.json()["error"]["message"]
    assert tried > 100


@pytest.mark.parametrize("value", ["", "%00", "%ED%A0%80", "-1", "9" * 30, "x" * 5_000])
def test_no_odd_value_in_a_query_is_a_server_fault(memory, api, value):
    save(memory, "Use tabs.")
    for parameter in rest.get_openapi_schema(path_prefix="/")["paths"]["/notes"]["get"]["parameters"]:
        assert api.get(f"/notes?{parameter['name']}={value}").status_code in (200, 422), parameter["name"]
