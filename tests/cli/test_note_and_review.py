import json

import pytest
from click.testing import CliRunner

from memoryapp.accounts.tokens import create_token
from memoryapp.cli.group import memoryapp
from memoryapp.memory.agents.types import Caller
from memoryapp.memory.notes import delete_note
from memoryapp.tools.running import run_tool
from tests.support.notes import USER, save
from tests.support.repositories import SHOP, make_repository
from tests.support.talk import Talk

pytestmark = pytest.mark.django_db(transaction=True)


def run(*arguments, typed=None, **env):
    return CliRunner().invoke(memoryapp, list(map(str, arguments)), input=typed, env=env)


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr("memoryapp.cli.commands.inbox.at_a_terminal", lambda: True)


def propose(memory, *texts):
    caller = Caller(create_token(memory=memory, name="Coder")[0])
    return [run_tool(caller=caller, name="remember", arguments={"text": text}).proposal for text in texts]


def test_a_note_is_added_listed_edited_and_deleted(memory, tmp_path, monkeypatch):
    monkeypatch.chdir(make_repository(tmp_path / "shop", origin=SHOP) / "src")
    run("note", "add", "Call me Skipper.")
    added = json.loads(
        run("note", "add", "-", "--project", ".", "--json", typed="Use tabs in 花园.\r\n").stdout
    )
    short = added["id"][:8]

    assert (added["text"], added["project"]) == ("Use tabs in 花园.", str(tmp_path / "shop"))
    assert run("note", "list", "--project", ".").stdout == f"{short}  [shop]  Use tabs in 花园.\n"
    assert json.loads(run("note", "list", "skipper", "--json").stdout)["count"] == 1
    assert "- Use tabs in 花园." in run("export", "--format", "agents").stdout
    assert "Skipper" not in run("export", "--project", ".").stdout
    assert run("note", "edit", short, "--off", "--use-when", "indenting").exit_code == 0
    assert "Switched off\nUse when  indenting" in run("note", "show", short).stdout
    run("note", "delete", short)
    assert memory.notes.recently_deleted().get().version == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "x" * 4_001, "--project", "/new"], "4,000"),
        (["add", "Hi", "--expires-on", "soon"], "not a date"),
        (["add", "Hi", "--category", "None such"], "category"),
        (["show", "zz"], "No note has the id"),
        (["list", "--project", "/nowhere"], "belongs to no project"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(memory, arguments, cause):
    done = run("note", *arguments)

    assert (done.exit_code, cause in done.stderr) == (1, True), done.stderr
    assert not memory.notes.exists()
    assert not memory.projects.exists()


def test_deciding_needs_a_terminal(memory):
    (proposal,) = propose(memory, "Use tabs.")

    for arguments in (["review"], ["allow", proposal.pk], ["deny", proposal.pk]):
        assert "needs a person at a terminal" in run("inbox", *arguments, typed="a\n").stderr
    assert memory.proposals.get().is_waiting
    assert "`memoryapp open inbox` starts it" in run("inbox").stderr


def test_review_edits_allows_denies_and_skips(memory, terminal):
    *_, last = propose(memory, "Use tabs.\x1b[2J", "Ship on Fridays.", "Drink tea.")

    done = run(
        "inbox", "review", typed="e\na\n\nd\ns\n", EDITOR="sh -c 'echo Use spaces. > \"$0\"'", VISUAL=None
    )

    assert "│ Use tabs.\ufffd[2J" in done.stdout
    assert done.stdout.endswith("1 proposal still waiting.\n")
    assert memory.notes.get().text == "Use spaces."
    assert [each.status for each in memory.proposals.reverse()] == ["allowed", "denied", "pending"]
    assert "Saved to memory" in run("inbox", "allow", last.pk.hex[:8]).stdout
    assert "already allowed" in run("inbox", "deny", last.pk).stderr


def test_review_shows_a_change_of_send(memory, terminal):
    Talk(memory).ask("Less often", "update_memory", id=str(save(memory, "Use tabs.").pk), send="relevant")
    assert "Send: Every message → When relevant" in run("inbox", "review", typed="a\n").stdout
    assert memory.notes.get().send == "relevant"


def test_a_note_with_a_use_when_line_starts_as_when_relevant(memory):
    run("note", "add", "Use tabs.", "--use-when", "indenting")
    assert memory.notes.get().send == "relevant"


def test_review_saves_a_new_note_when_the_one_to_replace_is_gone(memory, terminal):
    old = save(memory, "Use tabs.")
    Talk(memory).remember("Use spaces.", replaces=[str(old.pk)])
    delete_note(note=old, actor=USER)

    done = run("inbox", "review", typed="a\nn\n")

    assert "Caution: “Use tabs” has been deleted." in done.stdout
    assert memory.notes.live().get().text == "Use spaces."
