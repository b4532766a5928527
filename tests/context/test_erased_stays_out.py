"""A client keeps what it was sent, and offers it again after the note was erased."""

import pytest

from memoryapp.context.records import conversation_for
from memoryapp.formats.memory_block import Index, Title, render
from memoryapp.memory.agents import writes
from memoryapp.memory.agents.proposals import allow_proposal
from memoryapp.memory.agents.types import Caller
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note
from tests.support.leaks import everything_stored
from tests.support.logs import Claude, add_log
from tests.support.notes import USER, save
from tests.support.past import add_fork
from tests.support.requests import assistant, exchange, system, user

pytestmark = pytest.mark.django_db
WORD = "zanzibar"
TEXT = f'The "{WORD}" ferry leaves from pier nine at dawn.'


def erase(memory, note):
    erase_notes(memory=memory, notes=[delete_note(note=note, actor=USER).note])
    assert WORD not in everything_stored()


def erase_what_was_saved_in(memory, lines):
    caller = Caller(memory.agents.create(name="Coder"), conversation=add_log(memory, lines).conversation)
    erase(memory, allow_proposal(proposal=writes.remember(caller=caller, text=TEXT).proposal).note)


def sent(block):
    return Claude.line("attachment", attachment={"type": "hook_additional_context", "content": [block]})


def remembering(text, call_id):
    use = {"type": "tool_use", "id": call_id, "name": "mcp__memoryapp__remember", "input": {"text": text}}
    return Claude.reply(f"reply-{call_id}", 10, [use])


@pytest.mark.parametrize("how", ["added later", "forked", "rewritten"])
@pytest.mark.parametrize("form", ["whole", "listed"])
def test_a_log_does_not_bring_back_a_note_that_was_sent(memory, how, form):
    notes = [save(memory, TEXT), save(memory, "Tabs are kept.")]
    titles = [Title(note.pk, note.text, "") for note in notes]
    block = render(notes) if form == "whole" else render([], index=Index(titles))
    lines = [Claude.user("When?"), sent(block), Claude.reply("first", 10)]
    how == "added later" or add_log(memory, lines)
    erase(memory, notes[0])

    if how == "forked":
        conversation = add_fork(memory, lines)
    else:
        conversation = add_log(memory, [Claude.user("Hello."), *lines]).conversation

    assert WORD not in everything_stored()
    [injection] = conversation.records.filter(kind="injection")
    assert ("[erased]" in injection.text, "Tabs are kept." in injection.text) == (True, True)


def test_a_fork_does_not_bring_back_the_call_that_saved_it(memory):
    calls = [remembering(TEXT, "toolu_01XbT4kQ9m"), remembering("Tabs are kept.", "toolu_01Lw7RcZ2p")]
    lines = [Claude.user("Note both."), *calls]
    erase_what_was_saved_in(memory, lines)

    calls = add_fork(memory, lines).records.filter(kind="tool_call")

    assert WORD not in everything_stored()
    assert [("[erased]" in each.text, "Tabs" in each.text) for each in calls] == [
        (True, False),
        (False, True),
    ]


@pytest.mark.parametrize("call_id", ["call_0", "functions.mcp__memoryapp__remember:0"])
def test_another_sessions_call_stays_whole_where_a_model_only_counts_its_calls(memory, call_id):
    erase_what_was_saved_in(memory, [Claude.user("Note it."), remembering(TEXT, call_id)])

    other = add_fork(memory, [Claude.user("And this."), remembering("Tabs are kept.", call_id)])

    for rows in (other.records, other.parts):
        assert "Tabs are kept." in rows.get(kind="tool_call").text


def test_reading_a_log_again_does_not_restore_its_summary_or_title(memory):
    title = Claude.line("custom-title", customTitle=TEXT)
    lines = [
        Claude.user("When?"),
        Claude.reply("first", 10),
        *Claude.compaction(10, f"So far: {TEXT}"),
        title,
    ]
    assert add_log(memory, lines).conversation.title == TEXT
    erase(memory, save(memory, TEXT))

    add_log(memory, [lines[0] | {"version": "2"}, *lines[1:]])

    assert WORD not in everything_stored()


def test_a_history_that_the_gateway_is_sent_does_not_bring_it_back(memory):
    note = save(memory, TEXT)
    history = [system(f"Be brief.\n{render([note])}"), user(f"{render([note])}\nWhen?")]
    erase(memory, note)
    session = conversation_for(memory=memory, external_id="fork", source="gateway")

    exchange(session, history, "At dawn.")
    exchange(session, [*history, assistant("At dawn."), user("Where?")], "There.")

    assert WORD not in everything_stored()
    assert session.records.filter(kind="system_prompt").count() == 1
