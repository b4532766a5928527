"""Rules that hold for every address of the Memory page."""

import pytest
from django.test import Client

from memoryapp.memory.categories import add_category
from memoryapp.memory.notes import edit_note
from memoryapp.memory.projects import add_project
from memoryapp.web.memory import urls
from tests.support.clearing import clear_scope
from tests.support.notes import USER, save
from tests.support.pages import Pages

MARKUP = '"><img src=x>{{7}}'


def addresses(memory):
    """Every address, filled in with rows whose every field holds markup."""
    project = add_project(memory=memory, name=MARKUP, path=f"/{MARKUP}")
    category = add_category(memory=memory, name=MARKUP, guidance=MARKUP)
    save(memory, f"Deleted {MARKUP}", project=project)
    batch = clear_scope(memory=memory, project=project, actor=USER)
    note = save(memory, MARKUP, title=MARKUP, project=project, category=category)
    edit_note(note=note, actor=USER, text=f"{MARKUP} again {MARKUP}")
    source = add_project(memory=memory, name=f"Other {MARKUP}")
    rows = {"note": note, "category": category, "project": project, "batch": batch, "source": source}
    rows["receipt"] = memory.receipts.create(channel="api")
    found = [f"?project={project.pk}", f"?category={category.pk}", "?show=deleted", f"?q={MARKUP}"]
    for pattern in urls.urlpatterns:
        for inner in getattr(pattern, "url_patterns", [None]):
            route = f"{pattern.pattern}{inner.pattern if inner else ''}".replace("<int:number>", "1")
            for name, row in rows.items():
                route = route.replace(f"<uuid:{name}_id>", str(row.pk))
            found.append(route)
    return [f"/memory/{route}" for route in found]


@pytest.fixture
def own_addresses(memory):
    return addresses(memory)


def test_markup_in_any_field_stays_text(pages, memory, own_addresses):
    note = memory.notes.live().get()
    replies = [pages.get(address) for address in own_addresses]
    replies += [
        pages.post("try-message", message=MARKUP, query={"project": note.project_id}),
        pages.post("note-draft", text=MARKUP, project=note.project_id, enabled="on"),
        pages.post("note-new", text=MARKUP * 300, title=MARKUP),
        pages.post("selection-move", note=[note.pk]),
        pages.post("selection-delete", note=[note.pk]),
    ]

    assert sum(MARKUP in reply.text for reply in replies) > 15
    assert [reply.html for reply in replies if any(tag["tag"] == "img" for tag in reply.tags)] == []


def test_reading_changes_nothing(pages, memory, own_addresses):
    memory.refresh_from_db()
    revision = memory.revision

    assert {pages.get(address).status for address in own_addresses} == {200, 405}

    memory.refresh_from_db()
    assert memory.revision == revision


def test_another_persons_rows_are_not_found(pages, outsider):
    foreign = [address for address in addresses(outsider) if address.count("-") >= 4 and "?" not in address]

    assert len(foreign) == 23
    for address in foreign:
        assert {pages.get(address).status, pages.post(address).status} in ({404}, {404, 405}), address


def test_every_post_needs_the_csrf_token(memory, own_addresses):
    client = Client(enforce_csrf_checks=True)
    client.force_login(memory.user)

    assert {Pages(client).post(address).status for address in own_addresses} == {403}


def test_signed_out_visitors_are_sent_to_sign_in(client, own_addresses):
    assert all(client.get(address).url.startswith("/sign-in/") for address in own_addresses)
