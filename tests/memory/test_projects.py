import subprocess

import pytest

from memoryapp.memory.projects import (
    add_project,
    edit_project,
    find_project,
    project_for_path,
    remove_project,
)
from tests.support.notes import save
from tests.support.refusals import refused


@pytest.fixture
def repository(tmp_path):
    """A git repository, with a worktree called `feature` beside it."""
    root = tmp_path / "shop"
    (root / "src").mkdir(parents=True)
    git = ["git", "-C", root, "-c", "user.name=Test", "-c", "user.email=test@example.test"]
    for command in ("init -q", "commit -q --allow-empty -m Start", "worktree add -q ../feature"):
        subprocess.run([*git, *command.split()], check=True)
    return root


def test_different_folders_never_share_a_project(memory):
    paths = ["/a/shop/api", "/b/blog/api", "/tea-room", "/tea/room", "/花园", "/厨房", "/a/shop/api2"]

    names = [project_for_path(memory=memory, path=path).name for path in paths]

    assert names == ["api", "blog/api", "tea-room", "room", "花园", "厨房", "api2"]


def test_subfolders_links_and_worktrees_resolve_to_the_repository(memory, repository, tmp_path):
    (tmp_path / "link").symlink_to(repository)
    project = project_for_path(memory=memory, path=str(tmp_path / "feature" / "src"))
    add_project(memory=memory, path=str(tmp_path))

    assert project.path == str(repository)
    for path in ("shop/", "shop/src", "link/src", "feature", "feature/deep/er"):
        assert find_project(memory=memory, path=f"{tmp_path}/{path}") == project


def test_in_team_mode_a_path_is_only_text(memory, repository, tmp_path, settings):
    settings.TEAM_MODE = True
    project = add_project(memory=memory, path=str(repository))
    windows = add_project(memory=memory, path="C:\\work\\blog\\")

    assert find_project(memory=memory, path=str(tmp_path / "feature")) is None
    assert find_project(memory=memory, path=str(repository / "src")) == project
    assert find_project(memory=memory, path="C:\\work\\blog\\src") == windows


def test_a_removed_project_keeps_its_notes_and_returns_with_its_folder(memory):
    project = add_project(memory=memory, name="Kiln", path="/repos/kiln")
    note = save(memory, "Fire slowly", project=project)

    remove_project(project=project)
    assert find_project(memory=memory, path="/repos/kiln") is None
    assert (list(memory.notes.live()), list(memory.notes.sendable())) == ([note], [])
    with refused("conflict", "removed"):
        save(memory, "Glaze twice", project=project)

    assert project_for_path(memory=memory, path="/repos/kiln") == project
    assert list(memory.notes.sendable()) == [note]


def test_a_folder_or_a_bare_name_is_taken_once(memory):
    add_project(memory=memory, path="/repos/kiln")
    loom = add_project(memory=memory, name="Loom")

    with refused("duplicate", "kiln"):
        edit_project(project=loom, path="/repos/kiln/")
    with refused("duplicate"):
        add_project(memory=memory, name="LOOM")
    with refused("invalid"):
        add_project(memory=memory, name=" ")
