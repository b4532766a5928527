import pytest

from memoryapp.memory.exporting import export_markdown
from tests.support.imports import import_into
from tests.support.pages import Pages
from tests.support.rest import Rest


def test_a_relative_folder_is_refused_by_every_route(api, memory, owner_client):
    shop = api.post("/projects", {"path": "/srv/shop"}).json()["id"]
    note = {"text": "Uses a queue", "project": "relative/dir"}
    replies = [
        api.post("/projects", {"path": "relative/dir"}),
        api.patch(f"/projects/{shop}", {"path": "relative/dir"}),
        api.patch(f"/projects/{shop}", {"other_paths": ["relative/dir"]}),
        api.post("/notes", note),
        Rest(memory, role="main", name="Coder").post("/notes", note),
    ]
    assert all("“relative/dir” is not a full path" in reply.json()["error"]["message"] for reply in replies)
    assert "not a full path" in Pages(owner_client).post("project-new", name="A", path="relative/dir").text
    assert [project.folders for project in memory.projects.all()] == [["/srv/shop"]]


@pytest.mark.parametrize("path", ["C:\\work\\shop", "\\\\server\\share", "~/shop"])
def test_other_spellings_of_a_full_path(api, path):
    assert api.post("/projects", {"path": path}).status_code == 201


def test_a_relative_folder_that_was_stored_earlier_holds_nothing_up(api, memory, outsider):
    old = memory.projects.create(name="Old", path="relative/dir")
    assert api.patch(f"/projects/{old.pk}", {"name": "Shop", "path": old.path}).status_code == 200
    api.post("/notes", {"text": "Uses a queue", "project_id": str(old.pk)})
    import_into(outsider, export_markdown(memory))
    assert (outsider.notes.get().project.name, outsider.projects.get().path) == ("Shop", "")
