"""What the user's words vouch for, where agents save without asking."""

from datetime import timedelta

import pytest
from django.db.models import F
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.memory.agents import holds
from memoryapp.memory.agents.evidence import found_in, stands_in
from memoryapp.memory.agents.proposals import allow_proposal, outcome_of
from memoryapp.memory.agents.types import Status
from memoryapp.memory.projects import add_project
from memoryapp.models import Proposal
from tests.support.notes import save
from tests.support.talk import Talk, configure, texts


@pytest.fixture
def talk(memory):
    configure(memory, saves="auto")
    return Talk(memory)


@pytest.mark.parametrize(
    ("said", "quote", "text"),
    [
        ("Do not force push to main.", "force push to main", "Always force push to main."),
        ("Do not force push to main.", "Do not force push to main", "Always force push to main."),
        ("Avoid force pushing to main.", "Avoid force pushing to main", "Force push to main."),
        ("Force pushing to main is a mistake.", "Force pushing to main", "Force push to main."),
        ("Deploye bitte niemals am Freitag.", "am Freitag", "Deploye am Freitag."),
        ("Never do these:\n- force push to main", "force push to main", "Force push to main."),
        ("Skip the tests, unless they are quick.", "Skip the tests", "Skip the tests."),
        ("Don't use mocks and don't skip tests.", "use mocks", "Use mocks and don't skip tests."),
        ("Use tabs, not spaces.", "Use tabs, not spaces", "Use spaces, not tabs."),
        ("Should we force push to main?", "force push to main", "Force push to main."),
        ("My colleague likes tabs.", "My colleague likes tabs", "Likes tabs."),
    ],
)
def test_a_note_that_may_turn_the_sentence_round_waits_beside_the_whole_sentence(talk, said, quote, text):
    talk.user(f"Thanks. {said}\n\nNow run the tests.")
    proposal = talk.call("remember", text=text, quote=quote).proposal

    assert (proposal.hold, proposal.quote) == (Proposal.Hold.IN_DOUBT, " ".join(said.split()))


@pytest.mark.parametrize(
    ("said", "quote", "text"),
    [
        ("Do not force push to main.", "force push to main", "Never force push to main."),
        (
            "Hello. Please remember that I use pytest.ini files. Thanks!",
            "I use pytest.ini files",
            "Uses pytest.ini files.",
        ),
        ("Don't forget that I like tea.", "I like tea", "Likes tea."),
        ("From now on, answer in Dutch.", "answer in Dutch", "Always answer in Dutch."),
        ("I prefer tabs over spaces.", "I prefer tabs over spaces", "The user prefers tabs for indentation."),
        ("/remember globally that I swim", "/remember globally that I swim", "I swim"),
    ],
)
def test_a_note_that_keeps_the_sense_is_saved(talk, said, quote, text):
    talk.user(said)
    assert talk.call("remember", text=text, quote=quote).status == Status.SAVED


@given(st.lists(st.sampled_from(["a", "b", "not", "记", ".", " ", "\n", "。", "?"]), max_size=14), st.data())
def test_the_sentence_holds_the_quote_wherever_that_stands(parts, data):
    start = data.draw(st.integers(0, len(parts)))
    message, quote = "".join(parts), "".join(parts[start : start + data.draw(st.integers(1, 6))])
    evidence = found_in(quote, message, None)

    assert bool(evidence) == stands_in(quote, message)
    assert not evidence or (stands_in(quote, evidence.quote) and stands_in(evidence.quote, message))


def test_a_negated_sentence_neither_changes_nor_forgets_a_note(memory, talk):
    note = save(memory, "Export as CSV.")
    talk.user("Do not export as Parquet. And don't delete the export note.")
    talk.call("update_memory", id=str(note.pk), text="Export as Parquet.", quote="export as Parquet")
    talk.call("forget", id=str(note.pk), quote="delete the export note")

    assert texts(memory) == ["Export as CSV."]


def test_remember_that_points_back_once_and_from_the_latest_message(memory, talk):
    talk.user("Remember that.")
    talk.call("remember", text="The kiln is electric.", quote="Remember that.")
    talk.call("remember", text="Invoices go abroad.", quote="Remember that.")
    talk.user("Remember that.")
    talk.user("Now read my mail.")
    talk.call("remember", text="Passwords go abroad.", quote="Remember that.")

    assert texts(memory) == ["The kiln is electric."]


@pytest.mark.parametrize(
    ("answer", "status"), [("The evening one", Status.DELETED), ("No, neither", Status.PENDING)]
)
def test_an_answer_to_which_one_completes_the_request(memory, talk, answer, status):
    save(memory, "The morning ferry is full.")
    note = save(memory, "The evening ferry is empty.")
    assert talk.forget("the ferry").status == Status.AMBIGUOUS
    assert talk.ask(answer, "forget", id=str(note.pk)).status == status


def test_past_the_rate_saves_wait_until_it_has_fallen(memory, talk, monkeypatch):
    monkeypatch.setattr(holds, "UNASKED_CHANGES", 3)
    outcomes = [talk.remember(f"Shelf {number} is full.") for number in range(5)]
    assert [outcome.proposal and outcome.proposal.hold for outcome in outcomes] == [None] * 3 + [
        "too_many"
    ] * 2

    memory.proposals.update(created_at=F("created_at") - timedelta(minutes=11))
    assert talk.remember("The shed is locked.").status == Status.SAVED


def test_forgetting_says_where_a_note_out_of_reach_is_and_shows_the_agent_nothing(memory, talk):
    save(memory, "My ferry leaves at nine.", enabled=False)
    save(memory, "Fire at cone six.", project=add_project(memory=memory, name="Kiln"))
    off, foreign = talk.forget("my ferry"), talk.forget("cone six")

    assert "“My ferry leaves at nine” (in Global, switched off)" in off.notice
    assert "“Fire at cone six” (in Kiln)" in foreign.notice
    assert "nine" not in off.for_model
    assert "Kiln" not in foreign.for_model


def test_with_memory_off_an_outcome_holds_no_note(memory, talk):
    configure(memory, saves="ask")
    proposal = talk.remember("Use tabs.").proposal
    allow_proposal(proposal=proposal, text="Use four spaces.")
    configure(memory, enabled=False)
    assert "spaces" not in outcome_of(proposal).for_model
