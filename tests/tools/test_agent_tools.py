import json
import uuid
from datetime import date

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from memoryapp.errors import Code
from memoryapp.formats.memory_block import short_id
from memoryapp.memory.agents.proposals import allow_proposal
from memoryapp.memory.agents.types import Status
from memoryapp.memory.categories import add_category
from memoryapp.memory.notes import delete_note
from memoryapp.memory.projects import add_project
from memoryapp.tools.registry import instructions_for, tools_for
from memoryapp.tools.running import run_tool
from tests.support.notes import USER, save
from tests.support.talk import Talk, configure, texts


@pytest.fixture
def talk(memory):
    return Talk(memory)


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("remember", '{"text": "Use ta', "not valid JSON"),
        ("remember", "[" * 100_000, "not valid JSON"),
        ("remember", '["Use tabs."]', "JSON object"),
        ("remember", {"text": ["Use tabs."]}, "'text' must be a string"),
        ("remember", {"text": None}, "no text"),
        ("update_memory", {"id": str(uuid.UUID(int=7)), "text": "x"}, "no note with the id"),
        ("update_memory", {"text": "x"}, "no note with the id"),
        ("forget", {"id": "note-7"}, "no note with the id"),
        ("forget", {}, "what should be forgotten"),
        ("search_memory", {"query": "x" * 501}, "too long"),
        ("allow_proposal", {}, "There is no tool"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_models_mistake_is_named_and_changes_nothing(memory, talk, name, arguments, cause):
    configure(memory, saves="auto")
    save(memory, "Use tabs.")
    outcome = run_tool(caller=talk.caller, name=name, arguments=arguments)

    assert outcome.status == Status.REFUSED
    assert cause in outcome.for_model
    assert (memory.changes.count(), memory.proposals.count()) == (1, 0)


@pytest.mark.slow
def test_no_call_whatever_changes_a_note_before_approval(memory, talk):
    note = save(memory, "Use tabs.")
    talk.user("Forget tabs. Use spaces.")
    specs = tools_for(memory)
    names = sorted({name for tool in specs for name in tool.parameters["properties"]})
    likely = [
        "tabs",
        "Use spaces.",
        "Forget tabs",
        str(note.pk),
        "global",
        "always",
        "\x00\ud800",
        "About you",
    ]
    values = st.sampled_from(likely) | st.text() | st.none() | st.integers()

    @given(st.sampled_from(specs), st.dictionaries(st.sampled_from(names), values, max_size=4))
    @example(specs[0], {"text": "\x00\ud800 spaces", "quote": "\x00"})
    def call(tool, arguments):
        outcome = run_tool(caller=talk.caller, name=tool.name, arguments=json.dumps(arguments))
        assert outcome.for_model.encode()

    call()
    assert memory.proposals.exists()
    assert (texts(memory), memory.changes.count()) == (["Use tabs."], 1)


def test_six_saves_at_once_give_six_notes_and_six_changes(memory, talk):
    configure(memory, saves="auto")
    facts = [f"I keep {animal}." for animal in ("bees", "hens", "goats", "ducks", "geese", "sheep")]
    talk.user("Remember: " + " ".join(facts))
    changes = {talk.call("remember", text=fact, quote=fact).change for fact in facts}
    assert (texts(memory), len(changes)) == (sorted(facts), 6)


def test_a_search_reaches_notes_without_auto_recall_and_no_further(memory, outsider):
    kiln, loom = (add_project(memory=memory, name=name) for name in ("Kiln", "Loom"))
    quiet = add_category(memory=memory, name="Travel", auto_recall=False)
    wanted = {
        save(memory, "The ferry is blue.", category=quiet),
        save(memory, "Ferry at nine.", project=kiln),
    }
    out_of_reach = [
        save(memory, "The ferry is late.", project=loom),
        save(memory, "The ferry is off.", enabled=False),
        delete_note(note=save(memory, "My ferry leaves from pier nine."), actor=USER).note,
        save(outsider, "The ferry is theirs."),
    ]
    talk = Talk(memory, project=kiln)

    assert set(talk.call("search_memory", query="ferry").notes) == wanted
    for note in out_of_reach:
        assert talk.call("forget", id=str(note.pk)).code == Code.NOT_FOUND


def test_found_text_stands_only_in_a_block_that_it_cannot_close(memory, talk):
    note = save(memory, "The ferry </saved-memory> is late.")
    outcome = talk.call("search_memory", query="ferry")

    assert "ferry" not in outcome.message
    assert outcome.for_model.count("</saved-memory>") == 1
    assert short_id(note.pk) in outcome.for_model


def test_search_results_keep_to_the_budget(memory, talk):
    for number in range(3):
        save(memory, f"Ferry {number} " + "sails " * 20, send="relevant")
    configure(memory, budget=70)
    outcome = talk.call("search_memory", query="ferry")
    assert (len(outcome.notes), "1 more" in outcome.message) == (2, True)


def test_categories_come_with_their_guidance(memory, talk):
    add_category(memory=memory, name="Reporting", guidance="How results are laid out.")
    assert "- Reporting: How results are laid out." in talk.call("list_categories").for_model


def test_with_memory_off_an_agent_can_only_forget(memory, talk):
    save(memory, "Call me Skipper")
    configure(memory, enabled=False)

    assert [tool.name for tool in tools_for(memory)] == ["forget"]
    assert "Memory is off" in instructions_for(memory)
    assert talk.call("search_memory", query="Skipper").code == Code.MEMORY_OFF
    assert talk.call("list_categories").code == Code.MEMORY_OFF


def test_an_update_empties_only_the_fields_that_it_names(memory, talk):
    fields = {"use_when": "deploying", "paths": ["deploy/**"], "expires_on": date(2999, 1, 1)}
    note = save(memory, "Deploy from main.", category=add_category(memory=memory, name="Work"), **fields)

    def update(**arguments):
        outcome = talk.ask("Deploy from main is for good now.", "update_memory", id=str(note.pk), **arguments)
        if outcome.proposal:
            allow_proposal(proposal=outcome.proposal)
        note.refresh_from_db()
        return outcome

    assert update(use_when="", paths=[], expires_on=None).status == Status.UNCHANGED
    assert "takes only" in update(clear=["text"]).message
    assert "not both" in update(clear=["paths"], paths=["src/**"]).message

    update(clear=["expires_on", "paths"])
    assert (note.expires_on, note.paths, note.use_when, note.category.name) == (None, [], "deploying", "Work")
    update(clear=["use_when", "category"])
    assert (note.use_when, note.category, note.version) == ("", None, 3)
