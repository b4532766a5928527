import json
import shutil

from playwright.sync_api import expect

from memoryapp.memory.folder import sync_folder
from memoryapp.memory.projects import add_project
from tests.support.browser import assert_accessible
from tests.support.imports import REPLY, topic, zipped
from tests.support.notes import save


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose(page, text, action):
    row = page.locator(".preview-row", has_text=text)
    row.get_by_role("button", name="More").click()
    row.get_by_role("menuitem", name=action).click()


def test_the_preview_shows_when_a_rule_applies(page, memory):
    page.goto("/memory/import/")
    rule = "---\ndescription: changing the API\nglobs: api/**/*.py, src/[a\n---\n## Never\n- Rush\n- Guess"
    page.get_by_label("Paste the reply").fill(rule)
    button(page, "Preview").click()
    row = page.locator(".preview-row", has_text="Guess")
    expect(row.get_by_role("definition")).to_have_text(["changing the API", "api/**/*.py"])
    expect(page.get_by_role("main").get_by_text("Left out: “src/[a”")).to_be_visible()
    assert_accessible(page)


def test_an_instruction_file_goes_to_a_new_project_and_later_updates_its_notes(page, memory, tmp_path):
    def upload(text):
        (tmp_path / "CLAUDE.md").write_text(f"# Shop\n## Tone\nBe brief.\n{text}")
        page.goto("/memory/import/")
        page.get_by_label("Or choose files").set_input_files(tmp_path / "CLAUDE.md")
        button(page, "Preview").click()

    upload("## Money\nUse pence.\n## Build\nRun make.")
    expect(button(page, "Import 3 notes")).to_be_disabled()
    page.get_by_label("Or to a repository").fill("shop")
    button(page, "Use folder").click()
    expect(page.get_by_role("main").get_by_text("not a full path")).to_be_visible()
    page.get_by_label("Or to a repository").fill(str(tmp_path))
    button(page, "Use folder").click()
    page.locator("#preview-send").select_option("relevant")
    button(page, "Import 3 notes").click()
    expect(page.get_by_text("Imported 3 notes from")).to_be_visible()

    upload("## Money\nUse cents.")
    page.get_by_label("Save to").select_option(str(memory.projects.get().pk))
    expect(page.get_by_label("Replace 1 note")).to_be_checked()
    assert_accessible(page)
    page.get_by_label("Replace 1 note").uncheck()
    button(page, "Import 1 note").click()
    expect(page.get_by_text("Imported 1 note from")).to_be_visible()
    assert sorted(memory.notes.live().values_list("text", "send")) == [
        (text, "relevant") for text in ("## Build\nRun make.", "## Money\nUse cents.", "## Tone\nBe brief.")
    ]


def test_paste_adjust_import_and_undo(page, memory):
    page.goto("/memory/import/")
    button(page, "Copy prompt").click()
    expect(page.locator(".toast")).to_contain_text("Copied.")
    assert "[YYYY-MM-DD] - " in page.evaluate("navigator.clipboard.readText()")
    assert_accessible(page)
    extra = "[03/04/2025] - Has a cat. Has a dog.\n[unknown] - The wifi password is tr0ub4dor&3\n```\nThat"
    page.get_by_label("Paste the reply").fill(REPLY.replace("```\nThat", extra))
    button(page, "Preview").click()

    expect(page.get_by_role("main").get_by_text("May hold a password")).to_be_visible()
    assert_accessible(page)
    wifi = page.get_by_role("checkbox", name="wifi password")
    wifi.uncheck()
    expect(button(page, "Import 4 notes")).to_be_visible()
    button(page, "Untick all").click()
    expect(button(page, "Import 0 notes")).to_be_disabled()
    button(page, "Tick all").click()
    expect(button(page, "Import 4 notes")).to_be_visible()
    expect(wifi).not_to_be_checked()
    button(page, "The day").click()
    expect(page.get_by_role("main").get_by_text("3 Apr 2025")).to_be_visible()
    choose(page, "Has a cat", "Split")
    button(page, "Split").click()
    expect(button(page, "Import 5 notes")).to_be_visible()
    choose(page, "Tidebook", "Merge with next")
    expect(button(page, "Import 4 notes")).to_be_visible()
    choose(page, "Vltava", "Edit")
    page.get_by_role("dialog").get_by_label("Text").fill("Rows on the Elbe.")
    button(page, "Save").click()
    expect(page.get_by_role("checkbox", name="Rows on the Elbe")).to_be_checked()
    button(page, "Import 4 notes").click()

    expect(page.get_by_role("main").get_by_text("Imported 4 notes from Pasted text")).to_be_visible()
    assert list(memory.notes.order_by("created_at").values_list("text", flat=True))[1:] == [
        "Rows on the Elbe.",
        "Tidebook: its logs are called [YYYY-MM-DD] - port.csv\nHas a cat.",
        "Has a dog.",
    ]
    button(page, "Undo").click()
    expect(page.get_by_role("main").get_by_text("This import was undone")).to_be_visible()
    assert not memory.notes.live().exists()


def test_upload_on_a_phone_with_a_bad_file_first_and_a_project_to_map(phone, memory):
    project = add_project(memory=memory, name="Kiln")
    phone.goto("/memory/import/")

    def upload(content):
        file = {"name": "memory.zip", "mimeType": "application/zip", "buffer": content}
        phone.get_by_label("Or choose files").set_input_files(file)
        button(phone, "Preview").click()

    archive = zipped({"-srv-pottery-kiln/memory/a.md": topic("Firing", "Fires at dawn.")})
    upload(archive[:-20])
    expect(phone.get_by_role("alert").filter(has_text="cut off")).to_be_visible()
    upload(archive)
    expect(phone.get_by_role("main").get_by_text("has no folder")).to_be_visible()
    phone.locator("#scope-0").select_option(label="Kiln")
    expect(phone.get_by_role("main").get_by_text("has no folder")).to_be_hidden()
    assert phone.evaluate("document.documentElement.scrollWidth <= innerWidth")
    button(phone, "Import 1 note").click()
    expect(phone.get_by_role("main").get_by_text("Imported 1 note from memory.zip")).to_be_visible()
    assert memory.notes.get().project == project


def test_export_downloads_a_file(page, memory):
    save(memory, "Has a cat.")
    page.goto("/memory/export/")
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download JSON").click()
    assert json.loads(download.value.path().read_bytes())["notes"][0]["text"] == "Has a cat."


def test_the_folder_tab_shows_unreadable_files_and_a_missing_folder_as_they_happen(page, memory, tmp_path):
    save(memory, "Has a cat.")
    folder = tmp_path / "notes"
    page.goto("/settings/folder/")
    for path, outcome in [("notes", "Give the folder's full path"), (str(folder), "In step: 1 note")]:
        page.get_by_role("textbox", name="Folder").fill(path)
        button(page, "Use this folder").click()
        expect(page.get_by_role("main").get_by_text(outcome)).to_be_visible()
    (folder / "huge.md").write_text("x" * 70_000)
    sync_folder(memory)
    expect(page.get_by_role("region", name="Files that could not be read")).to_contain_text("over 64 KB")
    assert_accessible(page)
    shutil.rmtree(folder)
    sync_folder(memory)
    button(page, "Write the notes again").click()
    expect(page.get_by_role("main").get_by_text("In step: 1 note")).to_be_visible()
    button(page, "Stop using it").click()
    button(page.get_by_role("dialog"), "Stop using it").click()
    expect(button(page, "Use this folder")).to_be_visible()
    assert len(list(folder.glob("*.md"))) == 1


def test_a_chosen_folder_keeps_its_projects_apart_and_leaves_logs_behind(page, memory, tmp_path):
    for slug, text in (("-a-shop-api", "Ships on Fridays."), ("-b-blog-api", "Ships on Mondays.")):
        (tmp_path / slug / "memory").mkdir(parents=True)
        (tmp_path / slug / "memory" / "shipping.md").write_text(topic("Shipping", text))
    (tmp_path / "-a-shop-api" / "session.jsonl").write_text("{}")
    page.goto("/memory/import/")

    with page.expect_file_chooser() as chooser:
        button(page, "Choose a folder").click()
    chooser.value.set_files(tmp_path)
    expect(
        page.get_by_role("main").get_by_text("Markdown files: 2. Other files, left out: 1.")
    ).to_be_visible()
    button(page, "Preview").click()
    button(page, "Import 2 notes").click()

    expect(page.get_by_role("main").get_by_text("Imported 2 notes")).to_be_visible()
    assert len({note.project_id for note in memory.notes.all()} - {None}) == 2


def test_a_folder_can_be_dropped(page, tmp_path):
    (tmp_path / "trips").mkdir()
    (tmp_path / "trips" / "oslo.md").write_text(topic("Oslo", "Book the ferry."))
    page.goto("/memory/import/")
    box = page.get_by_label("Paste the reply").bounding_box()
    drag = {
        "x": box["x"] + 20,
        "y": box["y"] + 20,
        "data": {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1},
    }

    browser = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, **drag})
    expect(page.get_by_role("main").get_by_text("Markdown files: 1.")).to_be_visible()
    button(page, "Preview").click()

    expect(button(page, "Import 1 note")).to_be_visible()
