import pytest

from memoryapp.context.records import conversation_for
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note, edit_note
from tests.support.notes import USER, save
from tests.support.reading import words_on
from tests.support.recalling import recall
from tests.support.requests import exchange, system, user


@pytest.fixture
def note(memory):
    return save(memory, "Call me Skipper", title="My name")


@pytest.fixture
def read(owner_client):
    return lambda receipt: words_on(owner_client.get(f"/receipts/{receipt.pk}/"))


def test_a_receipt_shows_the_version_that_was_sent_and_what_was_left_out(memory, note, read):
    save(memory, "An old habit", enabled=False)
    receipt = recall(memory=memory, message="hello", channel="hook").receipt
    edit_note(note=note, actor=USER, text="Call me Captain")
    page = read(receipt)
    for line in ("1 note sent", "My name v1 Every message ~4 Call me Skipper Changed since", "Switched off"):
        assert line in page
    assert "Captain" not in page


def test_notes_given_over_mcp_were_returned_and_not_sent(memory, note, read):
    assert "1 note returned" in read(recall(memory=memory, message="hello", channel="mcp").receipt)


def test_a_retraction_is_named(memory, note, read):
    session = conversation_for(memory=memory, external_id="s", source="hook")
    recall(memory=memory, message="hello", channel="hook", conversation=session)
    delete_note(note=note, actor=USER)
    page = read(recall(memory=memory, message="again", channel="hook", conversation=session).receipt)
    assert "1 note taken back" in page
    assert "A retraction went out" in page


def test_an_erased_note_leaves_the_receipt_and_the_inspector(memory, note, read, owner_client):
    session = conversation_for(memory=memory, external_id="s", source="gateway")
    recalled = recall(memory=memory, message="hello", channel="gateway", conversation=session)
    exchange(session, [system(recalled.text), user("hello")], "hi", receipt=recalled.receipt)
    pages = [f"/inspector/{session.pk}/{rest}" for rest in ("", "trajectory/", "parts/2/")]

    def everything():
        return read(recalled.receipt) + "".join(words_on(owner_client.get(page)) for page in pages)

    assert everything().count("Skipper") >= 3
    erase_notes(memory=memory, notes=[delete_note(note=note, actor=USER).note])
    assert ("Skipper" in everything(), "My name" in everything()) == (False, False)


def test_another_persons_receipt_is_not_found(outsider, owner_client):
    assert owner_client.get(f"/receipts/{outsider.receipts.create(channel='api').pk}/").status_code == 404


def test_a_conversation_lists_the_receipts_that_carried_something(memory, note, owner_client):
    session = conversation_for(memory=memory, external_id="s", source="hook")
    receipts = [
        recall(memory=memory, message=f"hello {number}", channel="hook", conversation=session).receipt
        for number in range(10)
    ]

    response = owner_client.get(f"/inspector/{session.pk}/")

    assert [each for each in receipts if str(each.pk) in response.text] == [receipts[0], receipts[-1]]
    assert "At other times nothing was sent" in words_on(response)
    assert "0 notes" not in words_on(response)
