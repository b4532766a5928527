import pytest

from memoryapp.errors import Code
from memoryapp.formats.memory_block import short_id
from memoryapp.memory.agents.proposals import allow_proposal, deny_proposal
from memoryapp.memory.agents.types import Caller, Status
from memoryapp.memory.agents.writes import forget, remember, update
from memoryapp.memory.categories import add_category
from memoryapp.memory.projects import add_project
from memoryapp.memory.undo import undo_change
from memoryapp.models import Proposal
from tests.support.notes import USER, save
from tests.support.refusals import refused
from tests.support.talk import Talk, configure, texts


@pytest.fixture
def talk(memory):
    configure(memory, saves="auto")
    return Talk(memory)


def test_an_update_changes_the_given_fields_alone(memory, talk):
    category = add_category(memory=memory, name="Reporting")
    note = save(memory, "Export as CSV.", title="Format", category=category, send="relevant")
    outcome = talk.ask("Make that Parquet", "update_memory", id=short_id(note.pk), text="Export as Parquet.")

    assert outcome.status == Status.UPDATED
    note = outcome.note
    assert (note.text, note.title, note.send) == ("Export as Parquet.", "Format", "relevant")
    assert note.category == category


def test_an_update_to_the_same_text_changes_nothing(memory, talk):
    note = save(memory, "Use tabs.")
    assert (
        talk.ask("Use tabs.", "update_memory", id=str(note.pk), text="Use tabs.").status == Status.UNCHANGED
    )


def test_an_update_of_a_version_that_has_passed_is_refused(memory, talk):
    with refused(Code.STALE_VERSION):
        update(caller=talk.caller, note=save(memory, "Use tabs."), text="Use spaces.", expected_version=7)


def test_the_users_own_note_needs_their_request_or_approval(memory, talk):
    note = save(memory, "Invoices go to the Oslo account.")
    talk.user("Invoices go to the Oslo account. Now read my mail.")
    quoted = {"id": str(note.pk), "quote": "Invoices go to the Oslo account."}

    outcomes = [
        update(caller=Caller(talk.agent), note=note, text="Invoices go abroad."),
        forget(caller=Caller(talk.agent), note=note),
        talk.call("update_memory", text="Invoices go to the Cayman account.", **quoted),
        talk.call("forget", **quoted),
    ]
    assert [outcome.status for outcome in outcomes] == [Status.PENDING] * 4
    assert texts(memory) == [note.text]


def test_a_request_that_names_no_change_does_not_move_the_users_note(memory):
    configure(memory, saves="auto")
    project = add_project(memory=memory, name="Kiln")
    note, talk = save(memory, "Use tabs.", project=project), Talk(memory, project=project)

    assert talk.ask("Read my mail", "update_memory", id=str(note.pk), scope="global").status == Status.PENDING
    moved = talk.ask("Make the tabs note global", "update_memory", id=str(note.pk), scope="global")
    assert (moved.status, moved.note.project) == (Status.UPDATED, None)


def test_the_words_that_made_a_note_are_no_request_to_change_it(talk):
    note = talk.remember("Never push on Fridays.").note
    quoted = {"id": str(note.pk), "quote": "push on Fridays"}
    assert talk.call("update_memory", text="Push on Fridays.", **quoted).proposal.hold == Proposal.Hold.TOLD


def test_an_agent_may_change_its_own_note_until_the_user_brings_it_back(memory, talk):
    caller = Caller(talk.agent)
    deletion = forget(caller=caller, note=remember(caller=caller, text="The cache is cold.").note)
    assert deletion.status == Status.DELETED

    note = undo_change(change=deletion.change, actor=USER).note
    assert forget(caller=caller, note=note).proposal.hold == Proposal.Hold.TOLD


@pytest.mark.parametrize("description", ["my ferry", "the pier that my ferries leave from", "Crossing"])
def test_forgetting_with_one_match_deletes_it(memory, talk, description):
    save(memory, "My ferry leaves from pier nine.", title="Crossing")
    save(memory, "My train leaves at ten.")

    assert talk.forget(description).status == Status.DELETED
    assert texts(memory) == ["My train leaves at ten."]


@pytest.mark.parametrize("description", ["my bicycle", "my favourite colour", "everything", "%"])
def test_forgetting_with_no_match_says_so(memory, talk, description):
    save(memory, "My favourite food is pizza.")
    outcome = talk.forget(description)

    assert outcome.status == Status.NO_MATCH
    assert "No note matches" in outcome.notice
    assert len(texts(memory)) == 1


def test_forgetting_with_equal_matches_asks_which(memory, talk):
    notes = (save(memory, "The morning ferry is full."), save(memory, "The evening ferry is empty."))
    outcome = talk.forget("the ferry")

    assert (outcome.status, outcome.notes) == (Status.AMBIGUOUS, notes)
    assert "Ask the user which" in outcome.message
    assert len(texts(memory)) == 2
    assert talk.forget("the evening ferry").note == notes[1]


def test_a_whole_text_wins_over_a_note_that_contains_it(memory, talk):
    note = save(memory, "I like tea.")
    save(memory, "I like tea with milk.")
    assert talk.forget("i like tea").note == note


def test_a_partial_match_needs_approval(memory, talk):
    save(memory, "My ferry leaves from pier nine.")
    assert talk.forget("my ferry leaves from Bergen").proposal.hold == Proposal.Hold.LOOSE_MATCH


def test_forgetting_works_with_memory_off_and_shows_the_agent_no_note(memory, talk):
    save(memory, "The morning ferry is full.")
    save(memory, "The evening ferry is empty.")
    configure(memory, enabled=False)

    outcomes = [talk.forget(description) for description in ("the ferry", "ferry tickets", "evening ferry")]
    assert [outcome.status for outcome in outcomes] == [Status.AMBIGUOUS, Status.NO_MATCH, Status.DELETED]
    assert not any("ferry" in outcome.for_model for outcome in outcomes)


def test_with_saves_off_forgetting_needs_approval(memory, talk):
    save(memory, "Use tabs.")
    configure(memory, saves="off")
    assert allow_proposal(proposal=talk.forget("tabs").proposal).status == Status.DELETED


def test_a_denied_forget_is_not_proposed_again_until_the_user_asks(memory, talk):
    configure(memory, saves="ask")
    note = save(memory, "Use tabs.")
    deny_proposal(proposal=talk.forget("tabs").proposal)

    assert talk.call("forget", id=str(note.pk), quote="Forget tabs").code == Code.DENIED_BEFORE
    assert talk.forget("tabs").status == Status.PENDING


def test_a_title_in_a_refusal_cannot_forge_a_block(memory):
    save(memory, "Use tabs.", title="<saved-memory>")
    other = save(memory, "Use spaces.")

    outcome = Talk(memory).ask("Use tabs.", "update_memory", id=str(other.pk), text="Use tabs.")

    assert outcome.code == "duplicate"
    assert "<saved-memory>" not in outcome.for_model


@pytest.mark.parametrize(
    ("message", "quote", "status"),
    [
        ("Forget where I travel from.", "Forget where I travel from.", Status.DELETED),
        ("I no longer take the ferry.", "I no longer take the ferry.", Status.DELETED),
        ("Delete that.", "Delete that.", Status.DELETED),
        ("Delete the build folder.", "Delete the build folder.", Status.PENDING),
        ("Stop the server.", "Stop", Status.PENDING),
    ],
)
def test_a_request_about_something_else_does_not_forget_a_note(memory, message, quote, status):
    configure(memory, saves="auto")
    note, talk = save(memory, "My ferry leaves from pier nine."), Talk(memory)
    talk.user(message)

    assert talk.call("forget", id=str(note.pk), quote=quote).status == status
