"""With saves automatic, every field of a change needs the user's word."""

import pytest

from memoryapp.errors import Code
from memoryapp.memory.agents.plans import plan_for
from memoryapp.memory.agents.proposals import allow_proposal
from memoryapp.memory.agents.types import Status
from memoryapp.memory.agents.writes import update
from memoryapp.memory.categories import add_category
from memoryapp.memory.changes import Actor
from memoryapp.memory.notes import edit_note
from memoryapp.memory.projects import add_project
from memoryapp.models import Tenant
from tests.support.notes import save
from tests.support.refusals import refused
from tests.support.talk import Talk, configure

RULE, PUSH, RETRIES = "Never force push to main", "Please push this to main", "The retry budget is 3"


@pytest.fixture
def talk(memory):
    configure(memory, saves="auto")
    add_category(memory=memory, name="Git")
    return Talk(memory, project=add_project(memory=memory, name="Kiln"))


@pytest.mark.parametrize(
    "change",
    [
        {"expires_on": "2020-01-01"},
        {"title": "Always force push to main"},
        {"title": "Push this to main"},
        {"send": "relevant"},
        {"scope": "project"},
        {"category": "Git"},
        {"paths": ["nothing/**"]},
        {"use_when": "push to main"},
        {"text": "Force push to main"},
        {"text": "Never force push"},
    ],
    ids=str,
)
def test_words_in_common_are_no_request_to_change_a_note(memory, talk, change):
    note = save(memory, RULE)
    assert talk.ask(PUSH, "update_memory", id=str(note.pk), **change).status == Status.PENDING


def test_nor_to_switch_it_off(memory, talk):
    note = save(memory, RULE)
    talk.user(PUSH)
    assert update(caller=talk.caller, note=note, quote=PUSH, enabled=False).status == Status.PENDING


@pytest.mark.parametrize(
    ("old", "fields"),
    [
        (RULE, {}),
        ("Push to main on Fridays", {"expires_on": "2020-01-01"}),
        ("Push to dev", {"send": "relevant"}),
    ],
)
def test_nor_to_silence_it_with_a_successor(memory, talk, old, fields):
    named = {"replaces": [str(save(memory, old).pk)], "scope": "global"}
    assert talk.ask(PUSH, "remember", text="Push this to main", **named, **fields).status == Status.PENDING


@pytest.mark.parametrize(
    ("said", "change", "status"),
    [
        ("Move that note to Git", {"category": "Git"}, Status.UPDATED),
        ("Send that note only when relevant", {"send": "relevant"}, Status.UPDATED),
        ("Don't move that note to Git", {"category": "Git"}, Status.PENDING),
        ("Move that note to Git", {"category": "Git", "expires_on": "2020-01-01"}, Status.PENDING),
    ],
)
def test_a_request_covers_what_it_names(memory, talk, said, change, status):
    assert talk.ask(said, "update_memory", id=str(save(memory, RULE).pk), **change).status == status


@pytest.mark.parametrize(
    ("text", "title", "status"),
    [
        (RULE, "Always force push to main", Status.PENDING),
        (RULE, "Force push to main", Status.PENDING),
        ("Use tabs", "Use spaces", Status.PENDING),
        ("Use tabs", "Never use tabs", Status.PENDING),
        ("Prefers tabs over spaces", "Spaces over tabs", Status.PENDING),
        (RULE, "No force push", Status.SAVED),
        (RULE, "Force push policy", Status.SAVED),
        ("Use tabs", "Indentation", Status.SAVED),
        ("Use pnpm, never npm", "Use pnpm", Status.SAVED),
    ],
)
def test_a_title_must_not_contradict_its_text(talk, text, title, status):
    assert talk.remember(text, title=title).status == status


def test_what_looks_like_a_figure_waits_with_a_label(memory, talk, owner_client):
    configure(memory, keep_figures_out=True)
    held, unquoted = talk.remember(RETRIES), talk.call("remember", text="Churn was 7%", quote="never said")
    for outcome in (held, unquoted):
        assert "may hold a figure" in owner_client.get(f"/inbox/{outcome.proposal.pk}/").text
    assert allow_proposal(proposal=held.proposal).note.text == RETRIES


def test_it_is_refused_only_where_an_admin_enforces_that(memory, talk):
    configure(memory, keep_figures_out=True)
    waiting = talk.remember("Churn was 7%").proposal
    Tenant.objects.update(enforce_figures_rule=True)
    memory.refresh_from_db()
    assert Talk(memory).remember(RETRIES).code == Code.FIGURES
    assert memory.proposals.count() == 1
    with refused(Code.FIGURES):
        allow_proposal(proposal=waiting)


@pytest.mark.parametrize(
    ("said", "tool", "change"),
    [
        ("Remember the release is on 2099-01-01", "update_memory", {"expires_on": "2099-01-01"}),
        ("Remember to lint when relevant", "update_memory", {"send": "relevant"}),
        ("The office is closed", "update_memory", {"text": "The office is closed"}),
        ("The office is closed", "remember", {"text": "The office is closed", "scope": "global"}),
        ("Delete the old make cache", "forget", {}),
    ],
)
def test_a_sentence_about_something_else_changes_no_note_of_the_users(memory, talk, said, tool, change):
    note = str(save(memory, "Run make check first").pk)
    named = {"replaces": [note], "send": "always"} if tool == "remember" else {"id": note}
    assert talk.ask(said, tool, **named, **change).status == Status.PENDING


def test_a_replaced_note_that_changed_since_it_was_shown_is_not_replaced(memory, talk):
    old = save(memory, "Use npm here")
    proposal = (
        talk.call("remember", text="Use yarn here", quote="Never said").proposal or memory.proposals.get()
    )
    shown = plan_for(proposal, replace=old)
    edit_note(note=old, actor=Actor(), paths=["web/**"])
    old.refresh_from_db()
    assert (shown.is_as_shown(shown.key), plan_for(proposal, replace=old).is_as_shown(shown.key)) == (
        True,
        False,
    )


def test_a_tag_left_open_or_a_secret_in_guidance_is_refused_and_nothing_is_cut(memory):
    with refused("invalid", "not closed"):
        save(memory, "Wrap admin routes in <Private> so that guests are sent away")
    with refused("secret", "guidance"):
        add_category(memory=memory, name="Keys", guidance="Use ghp_" + "a1B2" * 9)
