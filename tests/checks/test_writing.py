"""Writing, proposing and trying a check, by each route."""

import json

import pytest
from click.testing import CliRunner

from memoryapp.checks.previews import summary_with_trial
from memoryapp.cli.group import memoryapp
from memoryapp.clients.forms import approval_form
from memoryapp.formats.agents_section import write_section
from memoryapp.formats.check_wording import check_of, check_sentence, no_check, quoted_commands
from memoryapp.formats.memories.entries import ParsedNote
from memoryapp.memory.agents.plain_text import cautions_of
from memoryapp.memory.agents.plans import plan_for
from memoryapp.memory.agents.proposals import allow_proposal
from memoryapp.memory.agents.types import Status
from memoryapp.memory.replacing import replace_notes
from memoryapp.memory.review.fixing import split
from memoryapp.models import Proposal
from tests.checks.test_trial import log_of
from tests.support.imports import import_into
from tests.support.logs import add_log
from tests.support.notes import USER, save
from tests.support.pages import Pages
from tests.support.rest import Rest
from tests.support.talk import Talk, configure

COMMIT = {"commands": ["git commit"], "run_first": ["make check"], "on_match": "block"}
NPM = no_check() | {"commands": ["npm"]}
TRIED = "It matches 2 commands in 1 conversation, and would have stopped 1."


@pytest.fixture
def history(memory):
    add_log(memory, log_of(["say", "edit", "git commit -m a", "make check", "git commit -m b"]))


@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        ({}, ""),
        ({"commands": ["npm", "npx"], "on_match": "block"}, "Before `npm` or `npx`: block."),
        ({"commands": ["gh pr", "!gh pr --draft"]}, "Before `gh pr` (but not `gh pr --draft`): remind."),
        (COMMIT | {"on_match": "remind"}, "Before `git commit`, run `make check`. If not: remind."),
    ],
)
def test_a_check_is_worded_as_a_sentence_in_agents_md_too(fields, sentence):
    note = ParsedNote("A rule.", **fields)

    assert check_sentence(note) == sentence
    assert (f"Check: {sentence}" in write_section([note])) == bool(sentence)


def test_only_quoted_commands_are_suggested():
    text = "Run `make check` on `a.py`, not `a | b`, `X` or `rm *`.\n```sh\n./lint.sh -q\nmake check\n```"

    assert quoted_commands(text) == ["make check", "./lint.sh -q"]


@pytest.mark.parametrize("saves", ["auto", "ask"])
def test_whatever_touches_a_check_waits_under_every_setting(memory, saves):
    configure(memory, saves=saves)
    memory.agents.update(always_allow=True)
    talk = Talk(memory)
    assert talk.remember("Use tabs.").status == Status.SAVED

    proposal = talk.remember("Never use npm here.", commands=["npm"], kind="preference").proposal
    assert (proposal.hold, proposal.send) == (Proposal.Hold.CHECK, "relevant")
    note = allow_proposal(proposal=proposal).note

    for tool, arguments in [
        ("update_memory", {"on_match": "block"}),
        ("update_memory", {"clear": ["commands"]}),
        ("forget", {}),
    ]:
        outcome = talk.ask("Forget that note about npm.", tool, id=str(note.pk), **arguments)
        assert (outcome.status, outcome.proposal.hold) == (Status.PENDING, Proposal.Hold.CHECK)


def test_a_check_that_cannot_work_is_refused_when_it_is_proposed(memory):
    outcome = Talk(memory).remember("Fetch first.", commands=["git"], run_first=["git fetch"])

    assert "`git` would stop `git fetch`" in outcome.message
    assert not memory.proposals.exists()


def test_a_check_is_not_lost_to_a_note_or_a_proposal_with_the_same_text(memory):
    talk, note = Talk(memory), save(memory, "Check first.")
    allow_proposal(proposal=talk.remember("Check first.", **COMMIT).proposal)
    note.refresh_from_db()
    assert check_of(note) == COMMIT

    waiting = talk.remember("Never npm.").proposal
    assert talk.remember("Never npm.", commands=["npm"]).proposal == waiting
    waiting.refresh_from_db()
    assert (check_of(waiting), waiting.hold) == (NPM, Proposal.Hold.CHECK)


def test_a_check_is_handed_on_whole_and_its_end_is_announced(memory):
    old, npm = save(memory, "Old.", send="always", **COMMIT), save(memory, "No npm.", **NPM)
    plan = plan_for(Talk(memory).remember("New.", commands=["npm"]).proposal, replace=old)
    assert (check_of(plan.note), plan.note.send) == (NPM, "relevant")
    assert f"The check of “Old” would end: {check_sentence(old)}" in cautions_of(plan)

    push = save(memory, "Push.", **COMMIT | {"commands": ["git push"]})
    merged = replace_notes(memory=memory, actor=USER, replaces=[old, npm, push], text="All.").note
    assert check_of(merged) == COMMIT | {"commands": ["git commit", "git push"]}

    last = replace_notes(memory=memory, actor=USER, replaces=[merged], text="Last.", commands=["npm"]).note
    assert (check_of(last), last.send) == (NPM, "relevant")


def test_one_part_of_a_split_note_keeps_the_check(memory):
    note = save(memory, "Be brief. Run make check. Use tabs.", **COMMIT)

    parts = split(note=note, text="Be brief.\n\nRun make check.\n\nUse tabs.", send="", actor=USER)

    assert [check_of(part.note) for part in parts] == [no_check(), COMMIT, no_check()]


def test_an_imported_check_starts_as_when_relevant(memory):
    import_into(memory, [{"text": "Never npm.", "kind": "preference", "commands": ["npm"]}])

    assert memory.notes.values_list("commands", "send").get() == (["npm"], "relevant")


@pytest.mark.parametrize("commands", [["!npm"], ["npm", "!npm ls | wc"]])
def test_an_import_keeps_the_note_and_leaves_out_all_of_a_faulty_check(memory, commands):
    import_into(memory, [{"text": "Never npm.", "commands": commands, "on_match": "block"}])

    assert check_of(memory.notes.get()) == no_check()


def test_the_command_adds_tries_and_clears_a_check(memory, history):
    def run(*words):
        return CliRunner().invoke(memoryapp, ["note", *words], catch_exceptions=False).stdout

    check = ["--command", "git commit", "--run-first", "make check", "--on-match", "block"]
    note = json.loads(run("add", "Check first.", *check, "--json"))
    assert note.items() >= (COMMIT | {"send": "relevant"}).items()
    assert TRIED in run("try", note["id"])

    run("edit", note["id"], "--command", "")
    assert check_of(memory.notes.get()) == no_check()


def test_only_the_owner_tries_a_check_over_rest(memory, api, history):
    trial = api.post("/checks/try", COMMIT).json()

    assert (trial["matched"], trial["stopped"], trial["conversations"]) == (2, 1, 1)
    assert [each["command"] for each in trial["examples"]] == ["git commit -m b", "git commit -m a"]
    assert Rest(memory, role="main").post("/checks/try", COMMIT).status_code == 403
    assert "not one plain command" in api.post("/checks/try", {"commands": ["a | b"]}).text
    assert api.post("/checks/try", COMMIT | {"project": "/nowhere"}).status_code == 404


def test_both_prompts_show_the_sentence_and_the_trial_and_the_page_takes_edits(memory, owner_client, history):
    pages = Pages(owner_client)
    proposal = Talk(memory).remember("Check before a commit.", use_when="committing", **COMMIT).proposal
    summary = summary_with_trial(plan_for(proposal))
    assert {("Check", check_sentence(proposal)), ("Tried", TRIED)} <= set(summary.details)
    assert approval_form(summary, field="decision", question={"type": "string"}, narrow=True)

    typed = {"commands": "git commit\r\n", "run_first": "make check", "on_match": "remind"}
    assert (
        "unless make check has run since its last edit. Every try is stopped."
        in pages.get("proposal", proposal.pk).text
    )
    assert TRIED in pages.post("note-trial", **typed).text
    pages.post("proposal-decide", proposal.pk, decision="allow", **typed)
    assert check_of(memory.notes.get()) == COMMIT | {"on_match": "remind"}


def test_the_editor_names_a_checks_fault_and_saves_nothing(memory, owner_client):
    typed = {"text": "A rule.", "title": "Rule", "kind": "fact", "commands": "!npm"}

    for route in ("note-trial", "note-new"):
        assert "These are all exceptions" in Pages(owner_client).post(route, **typed).text
    assert not memory.notes.exists()
