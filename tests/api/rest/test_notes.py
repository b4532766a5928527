import uuid

import pytest

from memoryapp.memory.preferences import change_settings
from tests.support.notes import save, text_of


def error_of(response):
    return response.status_code, response.json()["error"]["code"]


def test_text_is_all_that_a_note_needs_and_saving_it_again_changes_nothing(api):
    first, again = (
        api.post("/notes", {"text": text}) for text in ("Use grams. Not cups.", "use GRAMS.  not cups.")
    )

    assert (first.status_code, again.status_code) == (201, 200)
    assert again.json()["id"] == first.json()["id"]
    expected = {"title": "Use grams", "kind": "fact", "category": None, "project": None, "send": "always"}
    assert first.json().items() >= (expected | {"enabled": True, "source": "user", "version": 1}).items()


def test_a_note_goes_through_edit_delete_and_restore(api):
    api.post("/categories", {"name": "Methods"})
    note = api.post("/notes", {"text": "First", "category": "methods", "project": "/repos/kiln"}).json()
    address = f"/notes/{note['id']}"

    edited = api.patch(address, note | {"text": "Second"}).json()
    assert (edited["category"], edited["project"], edited["version"]) == ("Methods", "/repos/kiln", 2)
    assert error_of(api.patch(address, {"text": "Third", "version": 1})) == (409, "stale_version")
    assert api.patch(address, {"project": None}).json()["project"] is None

    assert api.delete(address).status_code == 204
    assert (api.get("/notes").json()["count"], api.get("/notes", deleted="true").json()["count"]) == (0, 1)
    assert api.post(f"{address}/restore").json()["text"] == "Second"
    assert api.post(f"{address}/restore", {"version": 1}).json()["text"] == "First"
    assert [item["version"] for item in api.get(f"{address}/versions").json()["items"]] == [6, 5, 4, 3, 2, 1]

    assert api.delete(f"{address}?erase=true").status_code == 204
    assert error_of(api.get(address)) == (404, "not_found")


def test_lists_filter_search_and_page(api):
    for number in range(5):
        api.post(
            "/notes", {"text": f"Ferry number {number}", "project": "/repos/kiln" if number < 2 else None}
        )
    api.post("/notes", {"text": "Unrelated", "category": "About you"})

    def count(**query):
        return api.get("/notes", **query).json()["count"]

    assert (count(), count(project="/repos/kiln/src"), count(project="/elsewhere")) == (6, 2, 0)
    assert (count(q="ferry"), count(q="ferry", scope="global"), count(category="about you")) == (5, 3, 1)
    page = api.get("/notes", limit=2, offset=1).json()
    assert [item["text"] for item in page["items"]] == ["Ferry number 4", "Ferry number 3"]


def test_a_refused_note_leaves_no_project_behind(api, memory):
    change_settings(memory=memory, budget=10)

    response = api.post("/notes", {"text": text_of(11), "project": "/repos/kiln"})

    assert error_of(response) == (409, "over_budget")
    assert not memory.projects.exists()


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "'text'"),
        ({"text": 5}, "'text'"),
        ({"text": " "}, "no text"),
        ({"text": "x" * 4_001}, "4,000"),
        ({"text": "x", "send": "never"}, "'send'"),
        ({"text": "x", "txet": "y"}, "'txet'"),
        ({"text": "x", "category": "Nowhere"}, "About you"),
        ({"text": "x", "project": "a\nb"}, "line break"),
        (["text"], "JSON object"),
    ],
)
def test_bad_input_names_its_cause(api, body, named):
    response = api.post("/notes", body)

    assert response.status_code == 422
    assert named in response.json()["error"]["message"]


def test_every_other_failure_has_the_same_shape(api, outsider):
    def raw(content):
        return api.client.post("/api/v1/notes", content, content_type="application/json")

    assert error_of(raw("{broken")) == error_of(raw("[" * 100_000)) == (422, "invalid")
    assert error_of(raw("x" * 5_000_000)) == (413, "too_large")
    assert error_of(api.get("/notes", limit=-1)) == (422, "invalid")
    assert error_of(api.send("PUT", "/notes")) == (405, "invalid")
    for address in (
        "/nowhere",
        "/notes/7",
        f"/notes/{uuid.uuid4()}",
        f"/notes/{save(outsider, 'Theirs').pk}",
    ):
        assert error_of(api.get(address)) == (404, "not_found")


def test_broken_characters_are_saved(api):
    assert api.post("/notes", {"text": "a\ud83db\x00c"}).json()["text"] == "a\ufffdb\ufffdc"
    assert api.get("/notes", q="\x00", project="\x00", category="\x00").status_code == 200


def test_a_retried_write_gets_its_first_answer(api, memory):
    key = {"Idempotency-Key": "one"}
    first = api.post("/notes", {"text": "Once"}, **key)
    api.delete(f"/notes/{first.json()['id']}")

    again = api.post("/notes", {"text": "Once"}, **key)

    assert (again.status_code, again.json()) == (201, first.json())
    assert not memory.notes.live().exists()
    assert error_of(api.post("/notes", {"text": "Other"}, **key)) == (409, "conflict")


def test_a_refusal_does_not_use_up_its_key(api):
    key = {"Idempotency-Key": "one"}
    assert api.post("/notes", {"text": ""}, **key).status_code == 422
    assert api.post("/notes", {"text": "Mended"}, **key).status_code == 201
