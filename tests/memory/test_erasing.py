import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from memoryapp.context.calls import start_call
from memoryapp.context.records import append_record
from memoryapp.formats.memory_block import render
from memoryapp.memory.agents import writes
from memoryapp.memory.agents.proposals import allow_proposal
from memoryapp.memory.agents.types import Caller
from memoryapp.memory.categories import add_category
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.models import StoredReply
from memoryapp.models.ownership import rows_by_table
from tests.support.clearing import blotted, erase_all
from tests.support.notes import USER, save
from tests.support.recalling import recall
from tests.support.refusals import refused
from tests.support.requests import request_text
from tests.support.talk import Talk

FIRST = 'The "quokka" ferry\nleaves from pier nine, näher am Markt'
SECOND = "The quokka ferry now leaves from pier two"


def everything_stored(memory):
    return repr([list(rows.values()) for rows in rows_by_table(memory).values()])


def test_erasing_reaches_every_copy_but_the_chats_own_messages(memory, api):
    chat = memory.conversations.create(source="chat")
    caller = Caller(memory.agents.get(is_builtin=True), conversation=chat)
    note = allow_proposal(proposal=writes.remember(caller=caller, text=FIRST, send="always").proposal).note
    arguments = json.dumps({"text": FIRST})
    append_record(
        conversation=chat, kind="tool_call", text=arguments, data={"name": "remember", "input": arguments}
    )
    block = recall(memory=memory, message="ferry", conversation=chat).text
    messages = [
        {"role": "system", "content": f"Answer in Dutch\n{block}"},
        {"role": "user", "content": "Hello"},
    ]
    call = start_call(conversation=chat, api="openai", body={"model": "m", "messages": messages})
    api.patch(f"/notes/{note.pk}", {"text": SECOND}, **{"Idempotency-Key": "edit"})
    note.refresh_from_db()
    waiting = writes.forget(caller=caller, note=note).proposal
    delete_note(note=note, actor=USER)
    assert "quokka" in request_text(call)

    assert erase_notes(memory=memory, notes=[note]) == 1

    assert "quokka" not in everything_stored(memory)
    assert "Answer in Dutch" in request_text(call)
    waiting.refresh_from_db()
    assert not waiting.is_waiting


def test_erasing_leaves_messages_other_notes_and_other_people_alone(memory, outsider):
    notes = [save(memory, SECOND), save(memory, f"{SECOND}, on Sundays"), save(outsider, SECOND)]
    said = append_record(conversation=memory.conversations.create(source="chat"), kind="user", text=SECOND)
    theirs = append_record(
        conversation=outsider.conversations.create(source="chat"), kind="tool_result", text=SECOND
    )
    with refused("conflict", "Delete it first"):
        erase_notes(memory=memory, notes=notes[:1])
    delete_note(note=notes[0], actor=USER)

    erase_notes(memory=memory, notes=notes[:1])

    for row in (*notes[1:], said, theirs):
        row.refresh_from_db()
        assert SECOND in row.text


def test_erasing_all_takes_categories_proposals_and_what_was_deleted_before(memory):
    category = add_category(memory=memory, name="Quokka things", guidance="About the quokka")
    edit_note(note=save(memory, FIRST, category=category), actor=USER, text=SECOND)
    delete_note(note=save(memory, "An earlier quokka"), actor=USER)
    writes.remember(caller=Caller(memory.agents.get(is_builtin=True)), text="A proposed quokka")

    assert erase_all(memory=memory, actor=USER) == 2

    assert "quokka" not in everything_stored(memory).lower()
    assert memory.categories.get().is_profile


def test_no_byte_of_the_text_is_left_in_the_home_folder(app):
    app.start()
    notes = [
        app.api.post(
            "/notes", json={"text": f"Marker{number:03} " + "filler " * (number * 5), "send": "relevant"}
        ).json()
        for number in range(60)
    ]
    for note in notes[::20]:
        app.api.patch(f"/notes/{note['id']}", json={"text": f"{note['text']} edited"})
        app.api.post("/recall", json={"message": "filler", "conversation": "one"})
        assert app.api.delete(f"/notes/{note['id']}?erase=true").status_code == 204

    stored = b"".join(path.read_bytes() for path in app.home.rglob("*") if path.is_file())

    assert [number for number in range(60) if f"Marker{number:03}".encode() not in stored] == [0, 20, 40]


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("<note>test</note>", "<note>[erased]</note>"),
        ('{"text": "test"}', '{"text": "[erased]"}'),
        ("Run the test suite", "Run the test suite"),
        ("Saved “The quokka ferry now leaves…” today", "Saved “[erased]…” today"),
        ("The quokka ferry now leaves at noon", "The quokka ferry now leaves at noon"),
    ],
)
def test_what_counts_as_a_copy(text, scrubbed):
    assert blotted(text, of=["test", SECOND]) == scrubbed


@given(text=st.text(st.characters(codec="utf-8")), depth=st.integers(0, 2), ascii_only=st.booleans())
@example(text="in C:\\Users\\me", depth=0, ascii_only=False)
@example(text="\\s", depth=2, ascii_only=True)
@example(text="&#97;", depth=1, ascii_only=False)
def test_a_copy_is_found_however_it_was_quoted(text, depth, ascii_only):
    text = f"quokka {text} ferry"
    copy = text
    for _ in range(depth):
        copy = json.dumps(copy, ensure_ascii=ascii_only)

    assert "quokka" not in blotted(f"before {copy} after", of=[text])


def record_request_with(note, conversation):
    messages = [{"role": "system", "content": render([note])}, {"role": "user", "content": "Hello"}]
    return start_call(conversation=conversation, api="openai", body={"model": "m", "messages": messages})


def test_no_hash_is_left_that_would_confirm_a_guess(memory, api):
    api.post("/notes", {"text": SECOND}, **{"Idempotency-Key": "add"})
    note, chat = memory.notes.get(), memory.conversations.create(source="chat")
    record_request_with(note, chat)
    hashes = [
        note.text_key,
        chat.parts.get(text__contains="quokka").digest,
        StoredReply.objects.get().request_digest,
    ]
    delete_note(note=note, actor=USER)

    erase_notes(memory=memory, notes=[note])

    assert [found for found in hashes if found in everything_stored(memory)] == []


def test_a_client_that_sends_its_history_again_does_not_bring_the_text_back(memory):
    note, session = save(memory, SECOND), memory.conversations.create(source="gateway")
    record_request_with(note, session)
    delete_note(note=note, actor=USER)
    erase_notes(memory=memory, notes=[note])

    record_request_with(note, session)

    assert "quokka" not in everything_stored(memory)


def test_a_short_title_is_not_blotted_out_of_other_wording(memory):
    talk = Talk(memory)
    note = save(memory, SECOND, title="PostgreSQL")
    waiting = talk.remember("Loom runs on PostgreSQL 16.").proposal
    call = talk.record("tool_call", json.dumps({"title": note.title}))
    delete_note(note=note, actor=USER)

    erase_notes(memory=memory, notes=[note])

    call.refresh_from_db()
    assert call.text == '{"title": "[erased]"}'
    assert allow_proposal(proposal=waiting).note.text == "Loom runs on PostgreSQL 16."
