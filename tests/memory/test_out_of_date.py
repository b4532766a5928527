"""Review finds the notes that name a path which the repository has lost, and raises no false alarm."""

import shutil

import pytest

from memoryapp.memory.notes import edit_note
from memoryapp.memory.projects import add_project
from memoryapp.memory.review.finding import current_items, look_further, open_items
from tests.support.notes import USER, save
from tests.support.pages import Pages
from tests.support.repositories import git

FILES = ["src/old.py", "src/kept.py", "docs/guide.md", "setup.cfg", "app/[id]/page.tsx"]


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", "Change")


def remove(folder, *paths):
    git(folder, "--literal-pathspecs", "rm", "-r", *paths)
    commit(folder)


@pytest.fixture
def checkout(tmp_path):
    folder = (tmp_path / "shop").resolve()
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    git(folder, "init", "--initial-branch", "main")
    commit(folder)
    return folder


@pytest.fixture
def note_in(memory, checkout):
    def note_in(text, folder=checkout, **fields):
        project = memory.projects.filter(path=folder).first() or add_project(memory=memory, path=str(folder))
        return save(memory, text.format(checkout=checkout), project=project, **fields)

    return note_in


def out_of_date(memory):
    return [item.note for item in current_items(memory) if item.reason == "out_of_date"]


def test_only_a_path_that_was_there_and_has_gone_counts(memory, checkout, note_in):
    stale = ["Start at `src/old.py`.", "See src/old.py:12, first", "Read [this](./docs/guide.md#top)"]
    stale += ["All is in docs/", "Flags: setup.cfg.", "Open {checkout}/src/old.py", "In app/[id]/page.tsx"]
    sound = ["Start at src/kept.py", "Use either and/or both, e.g. I/O", "Only src/*.py and docs/**"]
    sound += ["At https://example.test/src/old.py", "example.test/docs/guide.md", "Not /src/old.py"]
    sound += ["../src/old.py is theirs", "~/docs/guide.md", "Make src/new.py", "Write docs", "src/old.py/x"]
    notes = [note_in(text) for text in (*stale, *sound)]
    notes.insert(0, note_in("Careful here", paths=["src/old.py"]))
    note_in("Patterns", paths=["docs/", "src/*.py", "!src/old.py"])
    save(memory, "A global note about src/old.py")
    assert out_of_date(memory) == []

    remove(checkout, "src/old.py", "docs", "setup.cfg", "app")
    git(checkout, "gc", "--quiet")

    assert set(out_of_date(memory)) == set(notes[: len(stale) + 1])


def test_the_background_finds_it_for_a_note_that_comes_later(memory, checkout, note_in):
    remove(checkout, "src/old.py")
    look_further(memory)
    note = note_in("Start at src/old.py")
    look_further(memory)

    assert [item.note for item in open_items(memory)] == [note]


def test_a_project_below_the_top_reads_paths_from_its_own_folder(memory, checkout, note_in):
    note = note_in("Start at ./old.py", folder=checkout / "src")
    remove(checkout, "src/old.py")

    assert out_of_date(memory) == [note]


def on_another_branch(checkout, settings):
    git(checkout, "switch", "-c", "tidy")
    remove(checkout, "src/old.py")


def on_a_branch_that_still_has_it(checkout, settings):
    git(checkout, "branch", "earlier")
    remove(checkout, "src/old.py")
    git(checkout, "switch", "earlier")


def with_another_default_branch(checkout, settings):
    git(checkout, "update-ref", "refs/remotes/origin/next", "HEAD")
    git(checkout, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/next")
    remove(checkout, "src/old.py")


def not_committed(checkout, settings):
    (checkout / "src/old.py").unlink()


def unmounted(checkout, settings):
    shutil.rmtree(checkout)
    checkout.mkdir()


def damaged(checkout, settings):
    remove(checkout, "src/old.py")
    for file in (checkout / ".git/objects").glob("??/*"):
        file.chmod(0o600)
        file.write_text("torn")


def in_a_team(checkout, settings):
    remove(checkout, "src/old.py")
    settings.TEAM_MODE = True


@pytest.mark.parametrize(
    "happen",
    [
        on_another_branch,
        on_a_branch_that_still_has_it,
        with_another_default_branch,
        not_committed,
        unmounted,
        damaged,
        in_a_team,
    ],
)
def test_no_false_alarm(memory, checkout, note_in, settings, happen):
    note_in("Start at src/old.py")
    happen(checkout, settings)

    assert out_of_date(memory) == []


def test_the_path_is_named_and_still_true_lasts_until_the_text_changes(
    memory, owner_client, checkout, note_in
):
    pages, note = Pages(owner_client), note_in("Compare src/kept.py with src/old.py")
    remove(checkout, "src/old.py")
    for text in (pages.get("review").text, pages.get("note", note.pk).text):
        assert "src/old.py was in the checkout" in text
    assert "Edit e Delete d Still true" in pages.get("review").text

    pages.post("review-dismiss", current_items(memory).get().pk)
    away = checkout.rename(checkout.with_name("away"))
    current_items(memory)
    away.rename(checkout)
    edit_note(note=note, actor=USER, kind="lesson")
    assert out_of_date(memory) == []

    edit_note(note=note, actor=USER, text="Never bring src/old.py back")
    assert out_of_date(memory) == [note]
