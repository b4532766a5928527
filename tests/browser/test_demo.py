import pytest
from playwright.sync_api import expect

from tests.support.app import App
from tests.support.browser import watched_page
from tests.support.demo import running_demo
from tests.support.logs import Claude, jsonl

pytestmark = pytest.mark.own_process


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".log"}


def test_the_demo_is_furnished_and_leaves_no_trace(browser, tmp_path):
    scratch, theirs = tmp_path / "tmp", tmp_path / "user"
    scratch.mkdir()
    app = App(theirs, MODE="team", DATABASE_URL=f"sqlite:///{theirs}/real.sqlite3")
    app.env |= {"TMPDIR": str(scratch), "CLAUDE_CONFIG_DIR": str(theirs / "claude")}
    (theirs / "claude/projects/kiln").mkdir(parents=True)
    (theirs / "claude/projects/kiln/real.jsonl").write_bytes(jsonl([Claude.user("Hello.")]))
    before = snapshot(theirs)

    with app, running_demo(app) as link, watched_page(browser) as page:
        main = page.get_by_role("main")
        page.goto(link)
        expect(main).to_contain_text("All of this is invented")
        expect(main).to_contain_text("Heights are whole millimetres")
        expect(main).to_contain_text("You keep saying")

        page.goto(f"{app.url}/inbox/")
        expect(main).to_contain_text("Staging deploys from the main branch.")
        expect(main).to_contain_text("Open pull requests as drafts.")

        page.goto(f"{app.url}/inspector/")
        assert str(theirs) not in page.content()
        page.get_by_role("link", name="The evening high tide").click()
        page.get_by_role("link", name="Trajectory", exact=True).click()
        for text in ("Stopped", "The agent did as the note asks", "Context compacted"):
            expect(main).to_contain_text(text)

    assert (snapshot(theirs), list(scratch.iterdir())) == (before, [])
