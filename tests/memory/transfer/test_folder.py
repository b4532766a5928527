import shutil
from datetime import timedelta

import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.errors import Code
from memoryapp.formats.memories.note_file import FIELDS, OPTIONAL_FIELDS, read_note_file, write_note_file
from memoryapp.memory.categories import add_category, edit_category
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.folder import (
    choose_folder,
    folder_of,
    remove_erased,
    stop_using_folder,
    sync_folder,
    syncing,
)
from memoryapp.memory.folder.disk import folder_lock
from memoryapp.memory.notes import delete_note, edit_note, restore_note
from memoryapp.memory.preferences import change_settings
from memoryapp.memory.projects import add_project
from memoryapp.text import one_line, storable
from tests.support.notes import USER, file_in, save
from tests.support.pages import Pages
from tests.support.refusals import refused


@pytest.fixture
def note(memory):
    save(memory, "Has a dog.")
    return save(memory, "Has a cat.", title="Pet")


@pytest.fixture
def folder(memory, note, tmp_path):
    choose_folder(memory=memory, path=str(tmp_path / "notes"))
    return tmp_path / "notes"


@pytest.fixture
def file(folder, note):
    return file_in(folder, note)


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr(syncing, "GRACE", timedelta(0))


def retype(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def history(note):
    return list(note.versions.order_by("number").values_list("text", "origin"))


def live(memory):
    return sorted(memory.notes.live().values_list("text", flat=True))


def unreadable(memory):
    return dict(folder_of(memory).unreadable.values_list("name", "reason"))


def test_changes_in_the_app_reach_the_files(memory, note, file):
    category = add_category(memory=memory, name="Pets")
    edit_note(note=note, actor=USER, text="Has two cats.", category=category)
    sync_folder(memory)
    edit_category(category=category, name="Animals")
    sync_folder(memory)
    assert file.read_text().endswith("\n\nHas two cats.\n")
    assert "category: Animals" in file.read_text()
    delete_note(note=note, actor=USER)
    sync_folder(memory)
    assert not file.exists()
    restore_note(note=note, actor=USER)
    sync_folder(memory)
    assert file.exists()


def test_a_quiet_pass_changes_nothing(memory, file):
    before = (folder_of(memory).memory.revision, file.stat().st_ino)
    sync_folder(memory)
    assert (folder_of(memory).memory.revision, file.stat().st_ino) == before


def test_an_outside_edit_becomes_a_version_and_the_file_is_left_as_saved(memory, note, file):
    project = add_project(memory=memory, name="Home")
    retype(file, "a cat", "a grey cat")
    retype(file, "project:", "project: home")
    saved = file.read_bytes()
    sync_folder(memory)
    sync_folder(memory)
    assert history(note) == [("Has a cat.", "page"), ("Has a grey cat.", "outside")]
    assert (project.notes.get(), file.read_bytes()) == (note, saved)


def test_a_new_file_becomes_a_note_and_keeps_its_name_and_other_fields(memory, folder):
    (folder / "trips").mkdir()
    file = folder / "trips" / "oslo.md"
    file.write_text("---\ntitle: Trip: Oslo in May\ntags:\n- travel\n---\nTake the train.\n", newline="\r\n")
    sync_folder(memory)
    note = memory.notes.get(title="Trip: Oslo in May")
    assert history(note) == [("Take the train.", "first_seen")]
    edit_note(note=note, actor=USER, text="Take the ferry.")
    sync_folder(memory)
    assert "tags:\n- travel\n---\n\nTake the ferry." in file.read_text()
    assert read_note_file(file.read_bytes())["title"] == "Trip: Oslo in May"
    assert len(list(folder.rglob("*.md"))) == 3


def test_a_removed_file_goes_to_recently_deleted_and_comes_back_with_it(memory, note, file, no_grace):
    content = file.read_bytes()
    file.unlink()
    sync_folder(memory)
    assert memory.notes.recently_deleted().get() == note
    file.write_bytes(content)
    sync_folder(memory)
    assert (live(memory), memory.notes.count()) == (["Has a cat.", "Has a dog."], 2)


def test_an_editor_that_saves_by_rename_makes_one_version(memory, note, file, monkeypatch):
    monkeypatch.setattr(syncing, "GRACE", timedelta(hours=1))
    backup, draft = file.rename(f"{file}~"), file.with_name(f".{file.name}.tmp")
    draft.write_text(backup.read_text().replace("a cat", "a lynx"))
    sync_folder(memory)
    assert not file.exists()
    draft.rename(file)
    sync_folder(memory)
    assert (history(note), memory.notes.count()) == ([("Has a cat.", "page"), ("Has a lynx.", "outside")], 2)


@pytest.mark.parametrize("text", ["a cat", "a lynx"])
def test_a_renamed_file_is_the_same_note(memory, note, file, no_grace, text):
    retype(file.rename(file.with_name("cat.md")), "a cat", text)
    sync_folder(memory)
    assert (note.versions.first().text, memory.notes.count(), file.exists()) == (f"Has {text}.", 2, False)


def test_a_copied_file_is_a_note_of_its_own_once_it_differs(memory, note, file):
    copy = shutil.copy(file, file.with_name("copy.md"))
    sync_folder(memory)
    assert "says the same" in unreadable(memory)["copy.md"]
    retype(copy, "a cat", "a hen")
    sync_folder(memory)
    assert (live(memory), unreadable(memory)) == (["Has a cat.", "Has a dog.", "Has a hen."], {})


def test_a_clash_keeps_both_as_versions(memory, note, file):
    edit_note(note=note, actor=USER, text="Has a tabby.", enabled=False)
    retype(file, "a cat", "a lynx")
    sync_folder(memory)
    assert [text for text, _ in history(note)] == ["Has a cat.", "Has a tabby.", "Has a lynx."]
    assert "enabled: false" in file.read_text()
    assert "Has a lynx." in file.read_text()


def test_an_edit_made_during_a_pass_is_not_overwritten(memory, note, file):
    edit_note(note=note, actor=USER, text="Has a tabby.")
    under_way = syncing._Pass(memory, folder_of(memory))
    retype(file, "a cat", "a lynx")
    under_way.run()
    sync_folder(memory)
    assert [text for text, _ in history(note)] == ["Has a cat.", "Has a tabby.", "Has a lynx."]


def test_an_edit_on_one_side_outlives_a_removal_on_the_other(memory, note, file, no_grace):
    edit_note(note=note, actor=USER, text="Has a tabby.")
    file.unlink()
    sync_folder(memory)
    delete_note(note=note, actor=USER)
    retype(file, "a tabby", "a lynx")
    sync_folder(memory)
    assert live(memory) == ["Has a dog.", "Has a lynx."]


@pytest.mark.parametrize("state", ["missing", "emptied"])
def test_a_folder_that_goes_away_deletes_nothing_and_catches_up(memory, note, folder, file, no_grace, state):
    away = folder.rename(folder.with_name("away"))
    if state == "emptied":
        folder.mkdir()
    edit_note(note=note, actor=USER, text="Has a tabby.")
    sync_folder(memory)
    assert (folder_of(memory).state, len(live(memory)), list(folder.glob("*"))) == (state, 2, [])
    away.replace(folder)
    sync_folder(memory)
    assert (folder_of(memory).state, "Has a tabby." in file.read_text()) == ("in_step", True)


def test_removing_every_file_deletes_nothing(memory, folder, no_grace):
    for file in folder.glob("*.md"):
        file.unlink()
    (folder / "new.md").write_text("Has a hen.")
    sync_folder(memory)
    assert (len(live(memory)), len(list(folder.glob("*.md")))) == (3, 3)


def test_choosing_a_missing_folder_again_refills_it(memory, folder):
    shutil.rmtree(folder)
    sync_folder(memory)
    choose_folder(memory=memory, path=str(folder))
    assert len(list(folder.glob("*.md"))) == 2


def test_old_files_do_not_undo_what_happened_while_the_folder_was_not_in_use(memory, note, folder):
    stop_using_folder(memory)
    edit_note(note=note, actor=USER, text="Has a tabby.")
    delete_note(note=memory.notes.get(text="Has a dog."), actor=USER)
    choose_folder(memory=memory, path=str(folder))
    assert live(memory) == ["Has a tabby."]
    assert ["Has a tabby." in file.read_text() for file in folder.glob("*.md")] == [True]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"x" * 70_000, "over 64 KB"),
        (b"x" * 4_001, "too long"),
        (b"---\ntitle: " + b"t" * 121 + b"\n---\nText", "title is too long"),
        (b"\0\1\2" * 50, "binary"),
        (b"", "no text"),
        (b"---\ntitle: Cut", "no closing"),
        (b"---\nkind: rumour\n---\nText", "'kind' must be"),
        (b"---\nproject: Nowhere\n---\nText", "No single project"),
        (b"---\ndate: 03/04/2025\n---\nText", "no single day"),
        (b"<<<<<<< ours\nA\n=======\nB\n>>>>>>> theirs\n", "merge"),
        (b"---\nsend: always\n---\n" + b"y" * 900, "budget"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_cannot_be_read_are_named_left_alone_and_not_sent(
    memory, note, folder, file, content, reason
):
    change_settings(memory=memory, budget=100)
    for path in (file, folder / "bad.md"):
        path.write_bytes(content)
    (folder / "good.md").write_text("Has a hen.")
    edit_note(note=note, actor=USER, text="Has a tabby.")
    sync_folder(memory)
    assert reason in unreadable(memory)["bad.md"]
    assert file.name in unreadable(memory)
    assert (live(memory), file.read_bytes()) == (["Has a dog.", "Has a hen.", "Has a tabby."], content)


def test_links_are_not_followed_and_titles_name_no_file(memory, folder, tmp_path):
    (tmp_path / "private.md").write_text("Not for the model.")
    (folder / "link.md").symlink_to(tmp_path / "private.md")
    note = save(memory, "Has a hen.", title="../../escape")
    sync_folder(memory)
    assert (list(unreadable(memory)), len(live(memory))) == (["link.md"], 3)
    assert (file_in(folder, note)).exists()


def test_erasing_removes_the_file_and_its_copies(
    memory, note, folder, file, django_capture_on_commit_callbacks
):
    shutil.copy(file, folder / "copy.md")
    file.rename(folder / "Has a cat..md")
    sync_folder(memory)
    with django_capture_on_commit_callbacks(execute=True):
        erase_notes(memory=memory, notes=[delete_note(note=note, actor=USER).note])
    assert [path.name for path in folder.glob("*.md") if "Has a cat" in path.read_text()] == []
    assert live(memory) == ["Has a dog."]


def test_erasing_does_not_wait_for_a_pass_that_may_be_waiting_for_it(memory, note, file):
    with FileLock(folder_lock().lock_file):
        remove_erased(memory=memory, note_ids=[note.pk])
    assert not file.exists()


def test_an_erased_notes_file_goes_when_its_folder_is_back(memory, note, folder, file):
    away = folder.rename(folder.with_name("away"))
    erase_notes(memory=memory, notes=[delete_note(note=note, actor=USER).note])
    remove_erased(memory=memory, note_ids=[note.pk])
    away.rename(folder)
    sync_folder(memory)
    assert (file.exists(), live(memory)) == (False, ["Has a dog."])


def test_unfit_folders_and_team_mode_are_refused(memory, tmp_path, settings):
    (tmp_path / "file").touch()
    for path, cause in [("notes", "full path"), ("/", "notes alone"), (f"{tmp_path}/file", "is a file")]:
        with refused(Code.INVALID, cause):
            choose_folder(memory=memory, path=path)
    settings.TEAM_MODE = True
    with refused(Code.FORBIDDEN):
        choose_folder(memory=memory, path=str(tmp_path))


@given(title=st.text(min_size=1).map(one_line), text=st.text(min_size=1))
def test_any_title_and_text_read_back_from_their_file(title, text):
    text = "A" + storable(text).replace("\r", "") + "Z" * 100
    values = dict.fromkeys(set(FIELDS) - set(OPTIONAL_FIELDS), "") | {
        "enabled": "true",
        "title": title,
        "text": text,
    }
    assert read_note_file(write_note_file(values).encode()) == values


def test_a_file_holds_use_when_and_patterns_only_while_the_note_does(memory, note, file):
    assert "use_when" not in file.read_text()
    retype(
        file,
        "kind:",
        "use_when: feeding pets\npaths:\n  - '*.{ts,tsx}'\n  - pets/**\nexpires_on: 2099-01-10\nkind:",
    )
    sync_folder(memory)
    note.refresh_from_db()
    assert (note.use_when, note.paths, str(note.expires_on)) == (
        "feeding pets",
        ["*.{ts,tsx}", "pets/**"],
        "2099-01-10",
    )
    edit_note(note=note, actor=USER, expires_on=None)
    sync_folder(memory)
    assert "expires_on" not in file.read_text()
    retype(file, "use_when: feeding pets\n", "")
    sync_folder(memory)
    note.refresh_from_db()
    assert (note.use_when, note.paths) == ("", ["*.{ts,tsx}", "pets/**"])


@pytest.mark.parametrize("removed_in", ["the app", "the folder"])
def test_a_restored_note_gets_its_file_back_with_name_and_fields(
    memory, folder, no_grace, owner_client, removed_in
):
    file = folder / "work" / "Deploy checklist.md"
    file.parent.mkdir()
    file.write_text("---\ntags:\n  - ops\naliases: [ship]\n---\nTag, then push.\n")
    sync_folder(memory)
    note = memory.notes.get(text="Tag, then push.")
    assert "work/Deploy checklist.md" in Pages(owner_client).get("note-delete", note.pk).text
    if removed_in == "the app":
        delete_note(note=note, actor=USER)
    else:
        shutil.rmtree(file.parent)
    sync_folder(memory)
    assert not file.exists()

    restore_note(note=note, actor=USER)
    sync_folder(memory)

    assert file.read_text().endswith("tags:\n  - ops\naliases: [ship]\n---\n\nTag, then push.\n")
    assert len(list(folder.rglob("*.md"))) == 3


def test_a_restored_note_does_not_take_the_file_of_another(memory, folder):
    (folder / "a.md").write_text("First.")
    sync_folder(memory)
    note = delete_note(note=memory.notes.get(text="First."), actor=USER).note
    sync_folder(memory)
    (folder / "a.md").write_text("Second.")
    restore_note(note=note, actor=USER)
    sync_folder(memory)
    assert ((folder / "a.md").read_text(), (file_in(folder, note)).exists()) == ("Second.", True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("---\nid", "id"),
        ("---\nid", "--\nid"),
        ("---\nid", "oops\n---\nid"),
        ("---\n", ""),
        ("enabled: true", "enabled = false"),
        ("enabled: true", "enabled false"),
        ("enabled: true", "enabled: false\nenabled: true"),
        ("enabled: true\nproject:", "project:\n  enabled: false"),
    ],
)
def test_damaged_front_matter_is_listed_and_not_sent(memory, note, file, old, new):
    retype(file, old, new)
    sync_folder(memory)
    assert (list(unreadable(memory)), history(note)) == ([file.name], [("Has a cat.", "page")])


@pytest.mark.parametrize("line", ["enabled:false", "enabled :false", "Enabled: No"])
def test_a_field_is_understood_however_it_is_spaced(memory, folder, file, line):
    retype(file, "enabled: true", line)
    (folder / "new.md").write_text(f"---\n{line}\n---\nHas a hen.")
    sync_folder(memory)
    assert sorted(memory.notes.filter(enabled=False).values_list("text", flat=True)) == [
        "Has a cat.",
        "Has a hen.",
    ]


@pytest.mark.parametrize(
    "text", ["Note: keep it short\n---\nMore.", "Intro\n\n---\n\ntitle: is a column", "date: ISO only"]
)
def test_text_that_only_resembles_front_matter_is_text(text):
    assert read_note_file(text.encode()) == {"text": text}


def test_a_title_drawn_from_the_text_follows_an_edit_of_the_file(memory, folder):
    note = save(memory, "Lives in Berlin.")
    sync_folder(memory)
    file = file_in(folder, note)
    stale = file.read_text()
    # An editor that has not reloaded saves the first title again.
    for path, city in [(file, "Oslo"), (file, "Riga"), (folder / "copy.md", "Tartu")]:
        path.write_text(stale.replace("Berlin.", f"{city}."))
        sync_folder(memory)
        assert memory.notes.get(text=f"Lives in {city}.").title == f"Lives in {city}"
    assert "Berlin" not in file.read_text()


def test_conflicted_copies_are_offered_for_erasing_and_bring_nothing_back(
    memory, note, folder, file, owner_client
):
    pages, content = Pages(owner_client), file.read_text()
    (folder / "a (conflicted copy).md").write_text(content)
    (folder / "b (conflicted copy).md").write_text(content.replace("a cat", "one cat"))
    (folder / "c.md").write_text("Has a cat.")
    sync_folder(memory)
    delete_note(note=note, actor=USER)
    for _ in range(3):
        sync_folder(memory)
    assert live(memory) == ["Has a dog.", "Has one cat."]

    dialog = pages.get("note-erase", note.pk)
    assert ("The file c.md" in dialog.text, "Has one cat." in dialog.text) == (True, True)
    pages.post("note-erase", note.pk, also=[tag["value"] for tag in dialog.tags if tag.get("name") == "also"])
    sync_folder(memory)

    assert (live(memory), len(list(folder.glob("*.md"))), unreadable(memory)) == (["Has a dog."], 1, {})


def test_a_folder_in_a_git_repository_gets_a_warning_first(memory, note, tmp_path, owner_client):
    (tmp_path / ".git").mkdir()
    pages, path = Pages(owner_client), tmp_path / "docs" / "notes"

    warning = pages.post("notes-folder", path=path)
    assert ("git repository" in warning.text, "2 notes now" in warning.text, path.exists()) == (
        True,
        True,
        False,
    )

    pages.post("notes-folder", path=path, anyway=warning.value_of("anyway"))
    assert len(list(path.glob("*.md"))) == 2


def test_a_file_is_named_after_its_note_and_stays_inside_the_folder(memory, folder):
    titles = {
        "Commit messages": "commit-messages",
        "../../AGENTS.md": "agentsmd",
        "?!": "note",
        "猫" * 120: "猫" * 48,
    }
    notes = [save(memory, f"Text {number}", title=title) for number, title in enumerate(titles)]
    sync_folder(memory)

    for note in notes:
        assert (folder / f"{titles[note.title]}-{note.pk.hex[:8]}.md").exists()


def test_deleting_a_files_category_line_takes_the_note_out_of_it(memory, note, file):
    edit_note(note=note, actor=USER, category=add_category(memory=memory, name="Pets"))
    sync_folder(memory)

    retype(file, "category: Pets\n", "")
    sync_folder(memory)

    assert memory.notes.get(pk=note.pk).category is None
