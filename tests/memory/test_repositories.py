import json
from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.formats.memories.sources import read_path
from memoryapp.formats.repositories import plain_remote, remote_of
from memoryapp.memory.exporting import export_agents_section, export_json, export_markdown
from memoryapp.memory.importing.previews import draft_preview
from memoryapp.memory.importing.saving import save_import
from memoryapp.memory.locating import is_lost
from memoryapp.memory.merging import merge_projects
from memoryapp.memory.notes import delete_note, edit_note, restore_note
from memoryapp.memory.projects import (
    add_project,
    edit_project,
    find_project,
    project_for_path,
    remove_project,
)
from memoryapp.memory.undo import undo_change
from memoryapp.models import Project
from tests.support.logs import Claude, add_log
from tests.support.notes import USER, save
from tests.support.recall_sets import sent_for
from tests.support.refusals import refused
from tests.support.repositories import SHOP, git, make_repository

PLAIN = "git.example.test/acme/shop"


@pytest.fixture
def shop(memory, tmp_path):
    return project_for_path(memory=memory, path=str(make_repository(tmp_path / "shop", origin=SHOP)))


def found(memory, folder):
    return find_project(memory=memory, path=str(folder))


@pytest.mark.parametrize(
    "address",
    [
        SHOP,
        PLAIN,
        "https://git.example.test/Acme/Shop/",
        "https://me:s3cr/e@t@git.example.test:8443/acme/shop.git",
        "https://git.example.test/acme/shop.git?private_token=s3cret#main",
        "ssh://git@ssh.git.example.test:443/acme/shop.git",
        "git.example.test:/acme/shop",
        "git+ssh://git.example.test/acme//shop",
    ],
)
def test_a_remote_has_one_spelling(address):
    assert plain_remote(address) == PLAIN


@given(st.text("abc/:@#?%. ", max_size=12), st.text("abc/:@#?%.", max_size=12))
def test_no_password_survives(before, after):
    assert "hunter2" not in plain_remote(f"https://me:{before}hunter2{after}@git.example.test/acme/shop")


def test_a_clone_its_subfolders_and_its_worktrees_are_the_project(memory, shop, tmp_path):
    clone = make_repository(tmp_path / "copy", origin="https://x:s3cret@git.example.test/acme/shop")
    git(clone, "commit", "--allow-empty", "-m", "Start")
    git(clone, "worktree", "add", "../feature")
    git(tmp_path, "clone", shop.path, "local")
    namesake = make_repository(tmp_path / "other" / "shop", origin="git@git.example.test:rival/shop")

    assert [found(memory, tmp_path / each) for each in ("copy", "copy/src", "feature", "local")] == [shop] * 4
    assert found(memory, namesake) is None
    assert "s3cret" not in export_json(memory)


def test_of_several_remotes_only_origin_counts(memory, shop, tmp_path):
    other = "git@git.example.test:me/fork"

    assert found(memory, make_repository(tmp_path / "a", upstream=other, origin=SHOP)) == shop
    assert found(memory, make_repository(tmp_path / "b", company=SHOP)) == shop
    assert found(memory, make_repository(tmp_path / "c", upstream=SHOP, origin=other)) is None
    assert found(memory, make_repository(tmp_path / "d", one=SHOP, two=other)) is None


def test_a_part_of_a_repository_is_found_in_another_clone(memory, shop, tmp_path):
    part = add_project(memory=memory, path=f"{shop.path}/src")
    clone = make_repository(tmp_path / "copy", origin=SHOP)

    assert (found(memory, clone / "src" / "deep"), found(memory, clone / "docs")) == (part, shop)


def test_a_repository_below_a_project_is_apart_unless_the_user_says_so(memory, tmp_path):
    dotfiles = project_for_path(memory=memory, path=str(make_repository(tmp_path / "me")))
    blog = make_repository(tmp_path / "me" / "code" / "blog")

    assert (found(memory, blog), found(memory, blog.parent)) == (None, dotfiles)
    edit_project(project=dotfiles, includes_nested=True)
    assert found(memory, blog) == dotfiles


def test_an_older_project_learns_its_remote_when_a_clone_asks(memory, shop, tmp_path):
    Project.objects.update(remote="")

    assert found(memory, make_repository(tmp_path / "copy", origin=SHOP)) == shop
    assert Project.objects.get().remote == PLAIN


def test_a_renamed_folder_is_followed_by_its_remote_or_else_reported(memory, shop, tmp_path):
    diary = project_for_path(memory=memory, path=str(make_repository(tmp_path / "diary")))
    (tmp_path / "shop").rename(tmp_path / "store")
    (tmp_path / "diary").rename(tmp_path / "journal")

    assert (is_lost(shop), is_lost(diary)) == (False, True)
    assert found(memory, tmp_path / "store" / "src") == shop
    assert Project.objects.get(pk=shop.pk).path == str(tmp_path / "store")
    assert not is_lost(edit_project(project=diary, path=str(tmp_path / "journal")))


def test_another_computer_is_known_by_its_remote_whatever_its_paths(memory, settings):
    settings.TEAM_MODE = True
    older = add_project(memory=memory, path="/workspace")

    assert find_project(memory=memory, path="/workspace", remote=SHOP) == older
    assert find_project(memory=memory, path="C:\\code\\shop", remote=PLAIN) == older
    blog = project_for_path(memory=memory, path="/workspace", remote="git.example.test/acme/blog")
    assert (blog.name, blog.path) == ("blog", "")
    assert find_project(memory=memory, path="/workspace", remote=blog.remote) == blog


def test_a_removed_project_returns_with_any_clone(memory, shop, tmp_path):
    remove_project(project=shop)

    assert project_for_path(memory=memory, path=str(make_repository(tmp_path / "copy", origin=SHOP))) == shop


def test_a_project_can_have_several_folders_each_taken_once(memory, shop, tmp_path):
    edit_project(project=shop, other_paths=[f"{tmp_path}/designs/", ""])

    assert found(memory, tmp_path / "designs" / "logo") == shop
    with refused("duplicate", "shop"):
        add_project(memory=memory, path=f"{tmp_path}/designs")
    with refused("invalid", "not a git remote"):
        edit_project(project=shop, remote="shop")


def test_two_projects_with_one_remote_merge(memory, shop, tmp_path):
    twin = add_project(memory=memory, path=str(make_repository(tmp_path / "copy", origin=SHOP)))
    for project, text in [(shop, "Use tabs."), (twin, "use tabs."), (twin, "Ship on Fridays.")]:
        save(memory, text, project=project)
    assert found(memory, twin.path) == twin

    merge_projects(source=twin, target=shop)

    assert {(note.text, note.project) for note in memory.notes.live()} == {
        ("Use tabs.", shop),
        ("Ship on Fridays.", shop),
    }
    assert memory.notes.recently_deleted().get().project == shop
    assert (found(memory, twin.path), list(memory.projects.current())) == (shop, [shop])
    with refused("conflict", "same git remote"):
        merge_projects(source=add_project(memory=memory, name="Blog"), target=shop)


def test_after_a_merge_nothing_leads_back_into_the_removed_project(memory, shop, tmp_path):
    twin = add_project(memory=memory, path=str(make_repository(tmp_path / "copy", origin=SHOP)))
    deleted, edited, undone = (save(memory, text, project=twin) for text in ("Tabs", "Yarn", "Jest"))
    delete_note(note=deleted, actor=USER)
    edit_note(note=edited, actor=USER, text="Bun")
    change = edit_note(note=undone, actor=USER, text="Mocha").change
    assert sent_for(memory, "", project=shop) == []

    merge_projects(source=twin, target=shop)

    assert sorted(sent_for(memory, "", project=shop)) == ["Bun", "Mocha"]
    restore_note(note=deleted, actor=USER)
    restore_note(note=edited, actor=USER, version=1)
    undo_change(change=change, actor=USER)
    assert sorted(sent_for(memory, "", project=shop)) == ["Jest", "Tabs", "Yarn"]


@pytest.mark.parametrize("export", [export_json, export_markdown])
@pytest.mark.parametrize("is_known", [True, False])
def test_an_export_finds_its_repository_on_another_computer(
    memory, outsider, shop, tmp_path, export, is_known
):
    save(memory, "Use tabs.", project=shop)
    save(memory, "Call me Skipper.")
    (tmp_path / "export").write_text(export(memory, shop))
    (tmp_path / "shop").rename(tmp_path / "elsewhere")
    if is_known:
        add_project(memory=outsider, path=str(tmp_path / "elsewhere"))

    preview, rows = draft_preview(
        memory=outsider, reading=read_path(tmp_path / "export", zone=UTC), label="export"
    )
    save_import(preview=preview, rows=rows)

    assert outsider.notes.get().project == found(outsider, tmp_path / "elsewhere") == outsider.projects.get()


def test_a_projects_export_holds_nothing_of_the_others(memory, shop):
    save(memory, "Use tabs.\nNever spaces.", project=shop, kind="preference", paths=["*.py"])
    save(memory, "An old rule.", project=shop, enabled=False)
    save(memory, "Post weekly.", project=add_project(memory=memory, name="Blog"))

    assert [each["name"] for each in json.loads(export_json(memory, shop))["projects"]] == ["shop"]
    assert export_agents_section(shop) == (
        "## Project notes\n\n### Conventions\n\n- Use tabs.\n  Never spaces.\n  Files: `*.py`.\n"
    )


def test_the_page_offers_to_re_point_and_to_merge(memory, owner_client, shop, tmp_path):
    twin = add_project(memory=memory, path=str(make_repository(tmp_path / "copy", origin=SHOP)))
    lost = add_project(memory=memory, path=str(tmp_path / "gone"))
    merge_url = f"/memory/projects/{shop.pk}/merge/{twin.pk}/"

    assert "Change folder" in owner_client.get(f"/memory/?project={lost.pk}").text
    assert merge_url in owner_client.get(f"/memory/?project={shop.pk}").text
    owner_client.post(merge_url)
    fields = {
        "name": "Shop",
        "path": shop.path,
        "remote": "",
        "other_paths": "/a\r\n/b",
        "includes_nested": "on",
    }
    owner_client.post(f"/memory/projects/{shop.pk}/edit/", fields)

    edited = memory.projects.current().get(remote=PLAIN)
    assert (edited.other_paths, edited.includes_nested, edited.recording) == (["/a", "/b"], True, False)


@pytest.mark.parametrize(
    ("address", "remote"),
    [
        ("git@git.example.test-work:acme/shop.git", PLAIN),
        ("ssh://git@work:22/acme/shop", PLAIN),
        ("work.git.example.test:acme/shop", PLAIN),
        ("https://work/acme/shop", "work/acme/shop"),
        ("git@worse:acme/shop", "worse/acme/shop"),
        # Only routed elsewhere.
        (SHOP, PLAIN),
    ],
)
def test_an_ssh_alias_is_the_host_behind_it(tmp_path, monkeypatch, address, remote):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh" / "config").write_text(
        "Include config *.conf\nMatch exec false\n HostName other.test\n"
        "Host git.example.test\n HostName 10.0.0.5"
    )
    (tmp_path / ".ssh" / "a.conf").write_text("Host *-work wor* !worse\n  hostname=git.example.test # ours")
    assert remote_of(make_repository(tmp_path / "shop", origin=address)) == remote


def test_a_renamed_remote_is_followed_and_the_former_one_still_counts(memory, shop, tmp_path):
    renamed = "git@git.example.test:newco/shop.git"
    git(tmp_path / "shop", "remote", "set-url", "origin", renamed)
    assert found(memory, make_repository(tmp_path / "new", origin=renamed)) == shop
    assert found(memory, make_repository(tmp_path / "old", origin=SHOP)) == shop
    assert Project.objects.get().remote == "git.example.test/newco/shop"


def test_recorded_sessions_count_as_one_repository_and_join_its_project(memory, api, tmp_path):
    def usage():
        return sorted((row["name"], row["calls"]) for row in api.get("/usage", by="project").json()["items"])

    one, clone = (make_repository(tmp_path / name, origin=SHOP) for name in "ab")
    nested = make_repository(one / "nested")
    for number, folder in enumerate([one, one / "src", one / "since-deleted", clone, nested]):
        place = {"sessionId": f"s{number}", "cwd": str(folder)}
        add_log(memory, [Claude.user("Fix the till", **place), Claude.reply(f"r{number}", 100, **place)])
    assert usage() == [(str(one), 4), (str(nested), 1)]

    project = project_for_path(memory=memory, path=str(one))
    assert (project.conversations.count(), usage()) == (4, [(str(nested), 1), ("a", 4)])
    assert api.get("/search", q="till", project=str(one)).json()["items"]
