import json

import pytest
from click.testing import CliRunner

from memoryapp.cli.group import memoryapp
from memoryapp.formats.file_patterns import matches_any
from memoryapp.memory.notes import edit_note
from memoryapp.memory.review.finding import current_items
from tests.support.imports import import_into
from tests.support.notes import USER
from tests.support.repositories import SHOP, make_repository


@pytest.fixture
def shop(tmp_path, memory):
    folder = make_repository(tmp_path / "shop")
    (folder / ".env").write_text("DATABASE_HOST=db.internal\n")
    (folder / "src" / "notes.md").write_text("- Orders ship on Mondays.\n")
    return folder


def preview(*arguments):
    done = CliRunner().invoke(memoryapp, ["import", *map(str, arguments), "--dry-run", "--json"])
    found = json.loads(done.stdout)
    return sorted(note["text"] for note in found["notes"]), " ".join(found["warnings"])


def test_a_repository_gives_only_its_instructions(shop):
    (shop / ".claude" / "rules").mkdir(parents=True)
    (shop / ".claude" / "rules" / "sql.md").write_text("- Name every column.\n")
    (shop / "CLAUDE.md").write_text("- Use pnpm.\n")

    texts, warnings = preview(shop)

    assert texts == ["Name every column.", "Use pnpm."]
    assert "only its instructions" in warnings
    assert preview(shop / "src")[0] == ["Orders ship on Mondays."]


def run(*arguments):
    done = CliRunner().invoke(memoryapp, ["import", *map(str, arguments)])
    assert done.exit_code == 0, done.output
    return done.output


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_a_repositorys_file_goes_to_its_project_unless_it_is_made_global(shop, memory):
    assert f"Project {shop}" in run(shop / "src" / "notes.md")
    assert "Global" in run(shop / "src" / "notes.md", "--global")
    assert set(memory.notes.values_list("project__path", flat=True)) == {str(shop), None}


def test_the_users_own_settings_are_no_project_though_they_are_in_git(tmp_path, memory):
    write(make_repository(tmp_path / ".claude"), {"CLAUDE.md": "## Tone\nBe brief."})
    run(tmp_path / ".claude" / "CLAUDE.md")
    assert memory.notes.get().project is None


def test_nested_files_apply_to_their_folder_and_copilots_are_read(shop, memory):
    names = ["AGENTS.md", ".github/copilot-instructions.md", "app/[id]/AGENTS.md", "vendor/x/AGENTS.md"]
    write(shop, {name: f"- Rule {number}." for number, name in enumerate(names)})
    write(make_repository(shop / "other"), {"AGENTS.md": "- Another repository's."})
    (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    run(shop / names[2])
    run(shop)
    assert list(memory.notes.order_by("text").values_list("text", "send", "paths")) == [
        ("Rule 0.", "always", []),
        ("Rule 1.", "always", []),
        ("Rule 2.", "relevant", ["app/\\[id]/**"]),
    ]
    assert matches_any(memory.notes.get(text="Rule 2.").paths, ["app/[id]/page.tsx"])


def test_imports_are_followed_once_and_only_to_documents_in_the_repository(shop, tmp_path):
    (tmp_path / "diary.md").write_text("Not for the shop.")
    (shop / "link.md").symlink_to(tmp_path / "diary.md")
    pointers = "@docs/rules.md\n@../diary.md\n@link.md\n@~/x.md\n@gone.md\n@.env\n"
    rules = "## Money\nUse pence, says @ada, not `@src/notes.md`.\n@../CLAUDE.md"
    write(shop, {"CLAUDE.md": pointers, "docs/rules.md": rules})
    found = json.loads(run(shop / "CLAUDE.md", "--dry-run", "--json"))
    assert [note["text"] for note in found["notes"]] == [rules.rpartition("\n")[0]]
    assert {item["text"]: item["reason"][:13] for item in found["skipped"]} == {
        "@../CLAUDE.md": "It is already",
        "@../diary.md": "It is outside",
        "@link.md": "It is outside",
        "@~/x.md": "It is outside",
        "@gone.md": "There is no s",
        "@.env": "It is not nam",
    }


@pytest.mark.parametrize(
    ("size", "options", "send"),
    [
        (3, [], "always"),
        (3, ["--send", "relevant"], "relevant"),
        (9, [], "relevant"),
        (9, ["--send", "always"], "always"),
    ],
)
def test_one_send_covers_a_file(shop, memory, size, options, send):
    write(shop, {"CLAUDE.md": "".join(f"## Rule on {n}\n{'Be kind. ' * 300}\n" for n in range(size))})
    run(shop / "CLAUDE.md", *options)
    assert list(memory.notes.values_list("send", flat=True)) == [send] * size


def test_a_changed_file_updates_its_sections_from_any_clone_and_can_be_undone(tmp_path, memory):
    def sections(**texts):
        return {"CLAUDE.md": "".join(f"## {name}\n{text}\n" for name, text in texts.items())}

    def state():
        return sorted(memory.notes.live().values_list("text", "version", "send"))

    one, other = (make_repository(tmp_path / name, origin=SHOP) for name in "ab")
    write(one, sections(Build="Make.", Gone="Soon.", Mine="Old.", Same="So."))
    run(one / "CLAUDE.md", "--send", "relevant")
    edit_note(note=memory.notes.get(title="Mine"), actor=USER, text="Corrected.")
    before = state()
    assert "Added 0 notes" in run(one / "CLAUDE.md")
    assert state() == before

    write(other, sections(Build="Just.", Mine="New.", New="Hello.", Same="So."))
    assert "both here and in the file" in run(other / "CLAUDE.md")
    assert state() == [
        ("## Build\nJust.", 2, "relevant"),
        ("## Mine\nNew.", 1, "relevant"),
        ("## New\nHello.", 1, "relevant"),
        ("## Same\nSo.", 1, "relevant"),
        ("Corrected.", 2, "relevant"),
    ]
    assert "4 changes taken back" in run("--undo")
    assert [text for text, *_ in state()] == [text for text, *_ in before]


def test_two_repositories_global_files_do_not_update_each_other(tmp_path, memory):
    for name in "ab":
        write(make_repository(tmp_path / name), {"CLAUDE.md": f"## Build\nMake {name}.\n## Tone\nBe brief."})
        run(tmp_path / name / "CLAUDE.md", "--global")
    assert memory.notes.live().count() == 3


@pytest.mark.parametrize("was_global", [False, True])
def test_the_pieces_that_an_earlier_release_made_of_a_file_are_replaced(shop, memory, was_global):
    pieces = [
        "Shop > Never: Rush",
        "Shop > Never: Guess",
        "Build:\nRun make.",
        "Never: Since dropped",
        "Never: Mine",
    ]
    place = {} if was_global else {"project_path": str(shop)}
    memory.batches.filter(pk=import_into(memory, pieces, **place).batch.pk).update(label="CLAUDE.md")
    import_into(memory, ["Hobby: rush"], **place)
    memory.notes.update(import_file="")
    edit_note(note=memory.notes.get(text="Never: Mine"), actor=USER, text="Corrected.")
    write(shop, {"CLAUDE.md": "# Shop\n## Never\n- Rush\n- Guess\n## Build\nRun make."})
    output = run(shop / "CLAUDE.md")
    if was_global:
        assert (memory.notes.live().count(), "--replace" in output) == (8, True)
        run(shop / "CLAUDE.md", "--replace")
    assert sorted(memory.notes.live().values_list("text", flat=True)) == [
        "## Build\nRun make.",
        "## Never\n- Rush\n- Guess",
        "Corrected.",
        "Hobby: rush",
    ]


def test_review_pairs_no_notes_of_one_file_until_one_is_edited(shop, memory):
    write(
        shop,
        {"CLAUDE.md": "".join(f"## Server\nThe staging server is called {n}\n" for n in ("falcon", "heron"))},
    )
    run(shop / "CLAUDE.md")
    assert not current_items(memory).exists()
    note = memory.notes.get(text__endswith="heron")
    edit_note(note=note, actor=USER, text=note.text.replace("heron", "crane"))
    assert current_items(memory).get().reason == "alike"


def test_code_and_settings_in_a_folder_are_left_out_by_name(shop):
    (shop / "src" / "cart.py").write_text("# Totals are in cents.\nimport math\n")
    (shop / "src" / "launch.sh").write_text("npm run start\n")
    done = CliRunner().invoke(memoryapp, ["import", str(shop), "--dry-run"])

    assert preview(shop)[0] == ["Orders ship on Mondays."]
    assert all(name in done.output for name in (".env", "cart.py", "launch.sh"))
    assert preview(shop / "src" / "launch.sh")[0] == ["npm run start"]
