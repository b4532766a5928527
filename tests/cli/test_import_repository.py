import json

import pytest
from click.testing import CliRunner

from memoryapp.cli.group import memoryapp
from tests.support.repositories import make_repository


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


def test_a_repositorys_file_does_not_turn_global_unsaid(shop, tmp_path):
    file = shop / "src" / "notes.md"
    assert f"--project {shop}" in preview(file)[1]
    assert "Global" not in preview(file, "--project", shop)[1]
    assert "Global" not in preview(file.rename(tmp_path / "notes.md"))[1]


def test_code_and_settings_in_a_folder_are_left_out_by_name(shop):
    (shop / "src" / "cart.py").write_text("# Totals are in cents.\nimport math\n")
    (shop / "src" / "launch.sh").write_text("npm run start\n")
    done = CliRunner().invoke(memoryapp, ["import", str(shop), "--dry-run"])

    assert preview(shop)[0] == ["Orders ship on Mondays."]
    assert all(name in done.output for name in (".env", "cart.py", "launch.sh"))
    assert preview(shop / "src" / "launch.sh")[0] == ["npm run start"]
