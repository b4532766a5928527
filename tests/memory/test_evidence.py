"""What the user's words vouch for, where agents save without asking."""

from datetime import timedelta

import pytest
from django.db.models import F
from hypothesis import given
from hypothesis import strategies as st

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
        ("Don't:\n1. skip tests.\n2. force push to main.", "force push to main", "Force push to main."),
        ("Things to avoid\n\n- force push to main", "force push to main", "Force push to main."),
        ("Skip the tests, unless they are quick.", "Skip the tests", "Skip the tests."),
        ("Don't use mocks and don't skip tests.", "use mocks", "Use mocks and don't skip tests."),
        ("Use tabs, not spaces.", "Use tabs, not spaces", "Use spaces, not tabs."),
        ("Should we force push to main?", "force push to main", "Force push to main."),
        ("My colleague likes tabs.", "My colleague likes tabs", "Likes tabs."),
    ],
)
def test_a_note_that_may_turn_the_sentence_round_waits_beside_the_whole_sentence(talk, said, quote, text):
    talk.user(f"Thanks. {said}\n\nNow run the tests.")
    outcome = talk.call("remember", text=text, quote=quote)

    assert outcome.status == Status.PENDING
    proposal = outcome.proposal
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


TURNED_ROUND = [
    ("Push nooit naar main.", "Push altijd naar main."),
    ("Ik wil geen emoji in commits.", "Ik wil emoji in commits."),
    ("Ik wil emoji in commits.", "Ik wil geen emoji in commits."),
    ("Ich mag Tabs nicht.", "Ich mag Tabs."),
    ("Я не пью кофе.", "Я пью кофе."),
    ("Testlerde mock kullanma.", "Testlerde mock kullan."),
    ("金曜日にデプロイしないでください。", "金曜日にデプロイしてください。"),
    ("周五别部署。", "周五部署。"),
    ("Deploys on Friday are forbidden.", "Deploys on Friday are allowed."),
    ("Deploy on any day except Friday.", "Deploy on any day."),
    ("Use tabs instead of spaces.", "Use spaces instead of tabs."),
    ("Our team rarely deploys on Fridays.", "Our team deploys on Fridays."),
    ("If the tests pass, deploy to production.", "Deploy to production."),
    ("Vermijd dit: force push naar main.", "Force push naar main."),
    ("The timeout is 30 seconds.", "The timeout is 300 seconds."),
]


@pytest.mark.parametrize(("said", "text"), TURNED_ROUND)
def test_in_any_language_a_changed_word_waits_and_the_sentence_itself_is_saved(talk, said, text):
    assert talk.ask(said, "remember", text=text).status == Status.PENDING
    assert talk.ask(said, "remember", text=said).status == Status.SAVED


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("We deploy on Tuesdays because Mondays are busy.", "Deploys on Tuesdays."),
        ("Indent my Python code with tabs.", "Indent Python with tabs."),
        ("Merke dir: Ich mag Tabs nicht.", "Ich mag Tabs nicht."),
        ("I like tea and I keep bees.", "Likes tea."),
        ("I prefer dark chart themes.", "The user prefers dark themes for charts."),
        ("Remember that staging runs on port 8443.", "The staging server runs on port 8443."),
        ("记住我喜欢绿茶。", "用户喜欢绿茶。"),
    ],
)
def test_a_note_may_reword_a_sentence_or_leave_out_its_further_point(talk, said, text):
    assert talk.ask(said, "remember", text=text).status == Status.SAVED


@pytest.mark.parametrize(
    ("text", "status"), [("Push naar develop.", Status.PENDING), ("Push nooit naar develop.", Status.UPDATED)]
)
def test_a_change_to_a_note_may_not_skip_a_word_either(memory, talk, text, status):
    note = save(memory, "Push naar main.")
    outcome = talk.ask("Pas aan: push nooit naar develop.", "update_memory", id=str(note.pk), text=text)
    assert outcome.status == status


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


def test_past_the_rate_saves_wait_until_it_has_fallen(memory, talk):
    outcomes = [talk.remember(f"Shelf {number} is full.") for number in range(52)]
    assert [outcome.status for outcome in outcomes] == [Status.SAVED] * 50 + [Status.PENDING] * 2
    assert outcomes[-1].proposal.hold == Proposal.Hold.TOO_MANY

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
