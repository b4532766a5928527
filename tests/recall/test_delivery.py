import pytest

from memoryapp import limits
from memoryapp.errors import Code
from memoryapp.formats.memory_block import short_id
from memoryapp.memory.categories import add_category
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.memory.preferences import change_settings
from memoryapp.memory.projects import add_project, remove_project
from memoryapp.recall.ledger import reset_ledger
from tests.support.notes import USER, save, text_of
from tests.support.recall_sets import fill
from tests.support.recalling import recall
from tests.support.refusals import refused

FERRY = "My ferry leaves from pier nine"


def texts(recalled):
    return [sent.note.text for sent in recalled.sent]


def reasons(recalled):
    return {left.note.text: left.why for left in recalled.left_out}


def test_every_message_notes_all_go_and_the_others_only_when_relevant(memory, either_mode):
    save(memory, "Call me Skipper")
    fill(memory, [FERRY, "Indent with tabs"])
    recalled = recall(memory=memory, message="When does my ferry leave?")
    assert [(sent.note.text, sent.why) for sent in recalled.sent] == [
        ("Call me Skipper", "always"),
        (FERRY, "relevant"),
    ]
    assert recalled.left_out_counts == {"not_relevant": 1}
    assert recalled.mode == either_mode


def test_an_empty_memory_gives_no_block(memory, either_mode):
    assert recall(memory=memory, message="Anything?").text == ""


def test_the_receipt_records_versions_and_each_note_where_it_was_last_sent(memory):
    note = edit_note(note=save(memory, "Call me Skip"), actor=USER, text="Call me Skipper").note
    receipt = recall(memory=memory, message="hello", channel="mcp").receipt
    receipt.refresh_from_db()
    note.refresh_from_db()
    assert receipt.sent == [{"id": str(note.pk), "version": 2, "tokens": 4, "why": "always", "new": True}]
    assert (receipt.tokens, receipt.channel) == (4, "mcp")
    assert (note.last_receipt, note.last_sent_at) == (receipt, receipt.created_at)


def test_a_dry_run_leaves_no_trace(memory, conversation):
    save(memory, "Call me Skipper")
    assert recall(memory=memory, message="hello", conversation=conversation, dry_run=True).sent
    assert not memory.receipts.exists()
    assert not conversation.ledgers.exists()
    assert memory.notes.get().last_sent_at is None


def test_a_relevant_note_that_cannot_be_sent_is_named_with_its_reason(memory, either_mode):
    quiet = add_category(memory=memory, name="Trips", auto_recall=False)
    save(memory, "The ferry is slow", enabled=False)
    save(memory, "The ferry is cheap", category=quiet)
    save(memory, "The ferry is blue", project=add_project(memory=memory, name="Kiln"))
    delete_note(note=save(memory, FERRY), actor=USER)
    recalled = recall(memory=memory, message="ferry")
    assert recalled.text == ""
    assert reasons(recalled) == {
        "The ferry is slow": "off",
        "The ferry is cheap": "auto_recall_off",
        "The ferry is blue": "other_project",
    }
    assert recalled.left_out_counts == {"off": 1, "auto_recall_off": 1, "other_project": 1}


def test_a_project_gets_its_own_notes_until_it_is_removed(memory):
    kiln = add_project(memory=memory, name="Kiln")
    save(memory, "Fire at cone six", project=kiln)
    assert texts(recall(memory=memory, message="hi", project=kiln)) == ["Fire at cone six"]
    remove_project(project=kiln)
    assert texts(recall(memory=memory, message="hi", project=kiln)) == []


def test_nobody_else_s_notes_are_recalled(memory, outsider):
    save(outsider, FERRY)
    recalled = recall(memory=memory, message="ferry")
    assert (recalled.sent, recalled.left_out, recalled.left_out_counts) == ([], [], {})


def test_memory_off_applies_even_to_a_caller_with_an_old_row(memory):
    save(memory, "Call me Skipper")
    change_settings(memory=type(memory).objects.get(pk=memory.pk), enabled=False)
    recalled = recall(memory=memory, message="hello")
    assert (recalled.text, recalled.left_out_counts) == ("", {"memory_off": 1})


@pytest.mark.parametrize("limit", [0, 3, 50])
def test_the_recall_limit_holds_and_the_named_misses_are_bounded(memory, limit, either_mode):
    fill(memory, [f"Ferry number {number} leaves at dawn" for number in range(70)])
    change_settings(memory=memory, recall_limit=limit)
    recalled = recall(memory=memory, message="When does the ferry leave?")
    assert len(recalled.sent) == limit
    assert recalled.left_out_counts == {"limit": 70 - limit}
    assert [left.why for left in recalled.left_out] == ["limit"] * 10


def test_a_relevant_note_that_does_not_fit_is_left_out_whole(memory):
    save(memory, text_of(90))
    fill(memory, [f"ferry {text_of(20)}", "The ferry is slow"])
    change_settings(memory=memory, budget=100)
    recalled = recall(memory=memory, message="ferry")
    assert texts(recalled) == [text_of(90), "The ferry is slow"]
    assert reasons(recalled) == {f"ferry {text_of(20)}": "budget"}


def test_a_cap_leaves_out_global_notes_first_and_sends_them_with_the_next_message(memory, conversation):
    kiln = add_project(memory=memory, name="Kiln")
    save(memory, text_of(100, "g"))
    save(memory, text_of(100, "p"), project=kiln)
    hook = {
        "memory": memory,
        "project": kiln,
        "conversation": conversation,
        "fits": lambda text: len(text) < 800,
    }
    first = recall(message="hello", **hook)
    assert (texts(first), reasons(first)) == ([text_of(100, "p")], {text_of(100, "g"): "no_room"})
    assert texts(recall(message="hello", **hook)) == [text_of(100, "g")]


def test_a_conversation_gets_a_note_once_until_its_client_compacts(memory, conversation):
    fill(memory, [FERRY])
    ask = {"memory": memory, "message": "ferry", "conversation": conversation}
    assert texts(recall(**ask)) == [FERRY]
    again = recall(**ask)
    assert (again.text, reasons(again)) == ("", {FERRY: "already_sent"})
    reset_ledger(conversation, replayed=False)
    assert texts(recall(**ask)) == [FERRY]


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda note: edit_note(note=note, actor=USER, text="Call me Captain"),
        lambda note: edit_note(note=note, actor=USER, enabled=False),
        lambda note: delete_note(note=note, actor=USER),
        lambda note: erase_notes(memory=note.memory, notes=[delete_note(note=note, actor=USER).note]),
        lambda note: change_settings(memory=note.memory, enabled=False),
    ],
    ids=["edited", "off", "deleted", "erased", "memory off"],
)
def test_a_withdrawn_note_is_retracted_once_without_repeating_it(memory, conversation, withdraw):
    note = save(memory, "Call me Skipper")
    ask = {"memory": memory, "message": "hello", "conversation": conversation}
    assert short_id(note.pk) in recall(**ask).text
    withdraw(note)
    after = recall(**ask)
    assert f"withdrew these notes: {short_id(note.pk)}" in after.text
    assert "Skipper" not in after.text
    assert after.receipt.retracted == [{"id": str(note.pk), "version": 1, "why": "withdrawn"}]
    assert recall(**ask).text == ""


def test_retractions_too_many_for_the_cap_go_out_over_several_messages(memory, conversation):
    notes = [save(memory, f"Rule {number}") for number in range(40)]
    ask = {"memory": memory, "message": "hello", "conversation": conversation}
    recall(**ask)
    change_settings(memory=memory, enabled=False)
    blocks = [recall(**ask, fits=lambda text: len(text) <= 300).text for _ in range(4)]
    assert max(map(len, blocks)) <= 300
    assert all("".join(blocks).count(short_id(note.pk)) == 1 for note in notes)


def test_a_note_delivered_by_a_parallel_request_is_still_retracted(memory, conversation):
    fill(memory, [FERRY, "Indent with tabs"])
    ask = {"memory": memory, "conversation": conversation}
    # `fits` runs between reading the ledger and saving it.
    recall(message="tabs", fits=lambda text: bool(recall(message="ferry", **ask)), **ask)
    change_settings(memory=memory, enabled=False)
    assert len(recall(message="hello", **ask).retracted) == 2


def test_what_is_said_while_memory_is_off_is_not_kept_for_follow_ups(memory, conversation):
    change_settings(memory=memory, enabled=False)
    recall(memory=memory, message="Tell me about the ferry", conversation=conversation)
    assert conversation.ledgers.get().recent_messages == []


def test_an_over_long_message_is_refused_with_the_limit(memory):
    with refused(Code.TOO_LONG, "200,000"):
        recall(memory=memory, message="x" * (limits.MESSAGE_LENGTH + 1))


@pytest.mark.parametrize(
    "message",
    ["", " \n", "ferry \ud83d \x00", "?" * 500, "a" * 200_000, "a-" * 100_000, "泳" * 200_000, "\n." * 900],
    ids=range(8),
)
def test_odd_messages_are_answered(memory, conversation, either_mode, message):
    save(memory, "Call me Skipper")
    fill(memory, [FERRY, "…", "?!" * 2_000])
    assert "Call me Skipper" in texts(recall(memory=memory, message=message, conversation=conversation))
