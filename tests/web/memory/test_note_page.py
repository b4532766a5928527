import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryapp.context.records import append_record
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note, edit_note
from tests.support.notes import USER, save, text_of
from tests.support.recalling import recall
from tests.support.sessions import HookedSession


def in_a_new_conversation(memory, message, **options):
    conversation = memory.conversations.create(source="chat", title=f"About {message}")
    append_record(conversation=conversation, kind="user", text=message)
    return recall(memory=memory, message=message, conversation=conversation, **options).receipt


def test_it_counts_conversations_and_its_rows_add_up_to_what_the_list_sorts_by(pages, api, memory):
    note = save(memory, "Tenmoku glaze needs cone ten", title="Tenmoku", send="relevant")
    unused, standing = save(memory, text_of(50), send="relevant"), save(memory, "Be brief")
    first = in_a_new_conversation(memory, "tenmoku glaze")
    recall(memory=memory, message="tenmoku glaze", conversation=first.conversation)
    in_a_new_conversation(memory, "tenmoku cone")
    in_a_new_conversation(memory, "ferries", index=True)

    shown = pages.get("note", note.pk)

    assert "Conversations it was sent in2 Listed in the index1 Opened by the agent0" in shown.text
    assert (shown.text.count("Sent 7"), "Cost so far~14" in shown.text) == (2, True)
    assert f"/receipts/{first.pk}/" in shown.html
    use = api.get(f"/notes/{note.pk}/use").json()
    assert use == {"sent": 2, "listed": 1, "opened": 0, "tokens": 14, "stops": 0}
    first.delete()
    assert "no longer on record 7 Cost so far~14" in pages.get("note", note.pk).text
    assert "~14 tokens so far" in pages.get("memory", sort="cost").text
    assert pages.get("memory", sort="cost").note_ids[1:] == [str(note.pk), str(standing.pk)]
    assert pages.get("memory", sort="least_used").note_ids == [
        str(each.pk) for each in (unused, note, standing)
    ]


def test_it_links_each_command_that_it_stopped(pages, memory):
    note = save(memory, "Test first", commands=["git commit"])
    session = HookedSession(memory)
    session.say()
    assert session.run("git commit -m now")

    shown = pages.get("note", note.pk)

    assert "git commit -m now The agent read the note" in shown.text
    assert f"/receipts/{note.stops.get().receipt_id}/" in shown.html


def test_it_says_why_a_real_request_left_it_out(pages, memory):
    note = save(memory, "Tenmoku glaze needs cone ten", send="relevant", enabled=False)
    in_a_new_conversation(memory, "tenmoku glaze")
    edit_note(note=note, actor=USER, enabled=True)

    assert "Lately left out Switched off" in pages.get("note", note.pk).text


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        (
            {"message": "hello"},
            "would not be sent. Not relevant enough, and no file matches. The agent would see",
        ),
        ({"file": "db/0001.sql"}, "This note would be sent. Applies to a file in use."),
        ({"file": "/studio/kiln/db/0001.sql"}, "This note would be sent."),
        ({"command": "cd db && make migrate"}, "would be stopped once, unless make backup has run"),
        ({"command": "make backup && make migrate"}, "The command would run"),
        ({"command": "echo make migrate"}, "No note stops this command"),
    ],
)
def test_a_message_a_file_or_a_command_is_tried_on_it(pages, memory, kiln, typed, answer):
    check = {"commands": ["make migrate"], "run_first": ["make backup"]}
    note = save(memory, "Back up first", project=kiln, paths=["/db/"], **check)

    assert answer in pages.post("note-try", note.pk, **typed).text
    assert not memory.receipts.exists()


def test_not_for_this_opens_the_use_when_line_beside_the_message(pages, memory):
    note = save(memory, "Tenmoku glaze needs cone ten", send="relevant")
    save(memory, "Be brief")
    receipt = in_a_new_conversation(memory, "Is tenmoku glaze on sale?")
    assert pages.get("receipt", receipt.pk).text.count("Not for this") == 1

    dialog = pages.get("note-not-for", note.pk, receipt.pk)

    assert "This message drew the note: Is tenmoku glaze on sale?" in dialog.text
    assert [tag["name"] for tag in dialog.tags if "autofocus" in tag] == ["use_when"]


def test_a_deleted_note_has_its_page_and_an_erased_one_leads_back(owner_client, memory):
    note = delete_note(note=save(memory, "Pier nine"), actor=USER).note
    assert "Not sent: it was deleted" in owner_client.get(f"/memory/notes/{note.pk}/").text

    erase_notes(memory=memory, notes=[note])
    assert "erased for good" in owner_client.get(f"/memory/notes/{note.pk}/", follow=True).text


def test_its_query_count_does_not_grow_with_its_conversations(pages, memory):
    note = save(memory, "Be brief")

    def queries_after(conversations):
        for _ in range(conversations):
            in_a_new_conversation(memory, "hello")
        with CaptureQueriesContext(connection) as queries:
            pages.get("note", note.pk)
        return len(queries)

    assert queries_after(2) == queries_after(10)
