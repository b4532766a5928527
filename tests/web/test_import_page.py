import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from memoryapp.memory.importing.previews import store_preview
from memoryapp.memory.importing.saving import save_import
from memoryapp.memory.projects import add_project
from memoryapp.memory.replacing import replace_notes
from tests.support.imports import REPLY, import_into, read, topic, zipped
from tests.support.notes import USER, save
from tests.support.pages import Form, Pages

HTMX = {"HX-Request": "true"}


def preview_of(memory, content=REPLY):
    return store_preview(memory=memory, reading=read(content), label="notes.txt")


def test_a_paste_is_previewed_and_saved_only_when_confirmed(owner_client, memory):
    page = owner_client.post(reverse("import"), {"text": REPLY}, follow=True)
    assert "Import 3 notes" in page.text
    assert "A placeholder" in page.text
    assert not memory.notes.exists()
    page = owner_client.post(reverse("import-save", args=[memory.import_previews.get().pk]), follow=True)
    assert "Imported 3 notes from Pasted text" in page.text
    assert (memory.notes.count(), memory.import_previews.count()) == (3, 0)


def test_several_uploads_are_each_read_in_their_own_format(owner_client, memory, settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    files = [
        SimpleUploadedFile("a.zip", zipped({"a.md": topic("Kiln", "Fires at dawn.")})),
        SimpleUploadedFile("b.json", "text;date\nLikes café;".encode("cp1252")),
    ]
    owner_client.post(reverse("import"), {"uploads": files})
    assert [row.text for row in memory.import_previews.get().rows.all()] == ["Fires at dawn.", "Likes café"]


@pytest.mark.parametrize(
    ("content", "text", "cause"),
    [
        (None, " ", "Paste some text"),
        (b"", "", "empty"),
        (b"%PDF-", "", "PDF"),
        (b"One", "Two", "one at a time"),
    ],
)
def test_bad_input_is_explained_and_the_form_is_left_as_it_is(owner_client, content, text, cause):
    files = [] if content is None else [SimpleUploadedFile("a.txt", content)]
    response = owner_client.post(reverse("import"), {"text": text, "uploads": files}, headers=HTMX)
    assert cause in response["HX-Trigger"]
    assert response["HX-Reswap"] == "none"


def test_a_files_text_stays_text(owner_client, memory):
    markup = "<img src=x onerror=alert(1)>"
    preview = preview_of(memory, [{"text": markup, "project": markup, "category": markup}, {"no": markup}])
    for view in ("notes", "skipped"):
        page = owner_client.get(reverse("import-preview", args=[preview.pk]), {"view": view})
        assert "&lt;img src=x" in page.text
        assert markup not in page.text


def test_a_long_preview_is_paged_in_a_fixed_number_of_queries(
    owner_client, memory, django_assert_max_num_queries
):
    preview = preview_of(memory, [f"Fact {number}." for number in range(260)])
    with django_assert_max_num_queries(20):
        page = owner_client.get(reverse("import-preview", args=[preview.pk]), {"page": 6})
    assert ("Fact 259." in page.text, "Fact 249." in page.text) == (True, False)
    assert "Import 260 notes" in page.text


def test_a_refused_edit_keeps_what_was_typed(owner_client, memory):
    row = preview_of(memory).rows.first()
    url = reverse("import-edit", args=[row.preview_id, row.pk])
    page = owner_client.post(url, {"text": "y" * 4_001, "kind": "fact"}, headers=HTMX)
    assert "too long" in page.text
    assert "y" * 4_001 in page.text


def test_another_persons_previews_imports_and_projects_are_out_of_reach(owner_client, memory, outsider):
    theirs, batch = preview_of(outsider), import_into(outsider, "Has a cat.").batch
    row, ours = theirs.rows.first(), preview_of(memory)
    assert owner_client.get(reverse("import-preview", args=[theirs.pk])).status_code == 404
    urls = [reverse(f"import-{name}", args=[theirs.pk]) for name in ("save", "discard", "tick-all", "dates")]
    urls += [reverse(f"import-{name}", args=[ours.pk, row.pk]) for name in ("edit", "split", "merge")]
    urls += [reverse("import-undo", args=[batch.pk])]
    assert {owner_client.post(url).status_code for url in urls} == {404}
    target = {"target": add_project(memory=outsider, name="Theirs").pk}
    response = owner_client.post(reverse("import-scope", args=[ours.pk, 0]), target, headers=HTMX)
    assert "no such project" in response["HX-Trigger"]


def test_importing_needs_a_sign_in_and_a_csrf_token(memory):
    assert Client().get(reverse("import")).status_code == 302
    client = Client(enforce_csrf_checks=True)
    client.force_login(memory.user)
    assert client.post(reverse("import"), {"text": REPLY}).status_code == 403


@pytest.mark.parametrize(("format", "ending"), [("markdown", '.md"'), ("json", '.json"')])
def test_an_export_is_a_download_of_ones_own_notes(owner_client, memory, outsider, format, ending):
    import_into(memory, "Likes café.")
    import_into(outsider, "Has a cat.")
    response = owner_client.get(reverse("export"), {"format": format})
    assert response["Content-Disposition"].endswith(ending)
    assert ("Likes café." in response.text, "Has a cat." in response.text) == (True, False)


def test_a_team_server_has_no_notes_folder(owner_client, settings, tmp_path):
    settings.TEAM_MODE = True
    assert owner_client.post(reverse("notes-folder"), {"path": tmp_path / "notes"}).status_code == 404
    assert not (tmp_path / "notes").exists()


def test_a_project_is_offered_for_agents_md_without_replaced_notes(owner_client, memory, outsider):
    project = add_project(memory=memory, name="Kiln")
    url = reverse("export-agents", args=[project.pk])
    assert "has no notes" in owner_client.get(url).text
    save(memory, "Call me Skipper.")
    old = save(memory, "Fire at cone five.", project=project)
    replace_notes(memory=memory, actor=USER, replaces=[old], text="Fire at <cone> six.")

    page = owner_client.get(url).text
    assert ("Fire at &lt;cone&gt; six." in page, "five" in page, "Skipper" in page) == (True, False, False)
    assert "2 notes as a dated list" in owner_client.get(reverse("export")).text
    theirs = add_project(memory=outsider, name="Loom")
    assert owner_client.get(reverse("export-agents", args=[theirs.pk])).status_code == 404


def test_an_uploaded_instruction_file_waits_for_its_project_in_an_empty_home(owner_client, memory, tmp_path):
    owner_client.post(reverse("import"), {"uploads": [SimpleUploadedFile("CLAUDE.md", b"## Money\nPence.")]})
    preview = memory.import_previews.get()
    assert "First choose where" in owner_client.get(reverse("import-preview", args=[preview.pk])).text
    owner_client.post(reverse("import-save", args=[preview.pk]), headers=HTMX)
    assert not memory.notes.exists()
    scope = reverse("import-scope", args=[preview.pk, 0])
    assert "not a full path" in str(owner_client.post(scope, {"folder": "shop"}, headers=HTMX).headers)
    owner_client.post(scope, {"folder": str(tmp_path)}, headers=HTMX)
    owner_client.post(reverse("import-choices", args=[preview.pk]), {"send": "relevant"}, headers=HTMX)
    owner_client.post(reverse("import-save", args=[preview.pk]), headers=HTMX)
    assert list(memory.notes.values_list("project__path", "send")) == [(str(tmp_path), "relevant")]


def test_a_rows_own_answer_outlasts_the_choice_for_the_file_and_is_imported(memory, owner_client):
    pages = Pages(owner_client)
    pages.post("import", text="- Use tabs\n- Back up first")
    preview = memory.import_previews.get()
    tabs, backup = preview.rows.all()
    pages.post("import-choices", preview.pk, send="relevant")

    for row, answer in [
        (tabs, {"when": "always"}),
        (backup, {"when": "command", "commands": "make migrate"}),
    ]:
        values = Form(pages.get("import-edit", preview.pk, row.pk).html).values
        pages.post("import-edit", preview.pk, row.pk, **values | answer)
    save_import(preview=memory.import_previews.get(), rows=list(preview.rows.all()))

    saved = memory.notes.order_by("text").values_list("send", "commands")
    assert list(saved) == [("relevant", ["make migrate"]), ("always", [])]
