import random

import pytest

from memoryapp.errors import Refusal
from memoryapp.memory.categories import add_category
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.memory.preferences import change_settings
from memoryapp.memory.projects import add_project
from memoryapp.models import Why
from memoryapp.recall.ledger import reset_ledger
from memoryapp.text import estimate_tokens
from tests.support.notes import USER, save, text_of
from tests.support.recall_sets import fill
from tests.support.recalling import recall

FERRY = "My ferry leaves from pier nine"
TOPICS = ["ferry", "kiln", "loom", "cello", "tomato", "beagle", "dentist", "marathon", "coffee", "landlord"]


def place_memory(*, conversation, anchors, searched=(), thread="", **options):
    replay = {"anchors": anchors, "in_results": dict.fromkeys(searched, Why.SEARCHED)}
    where = {"memory": conversation.memory, "project": conversation.project, "conversation": conversation}
    return recall(**where, channel="chat", **replay, thread=thread, **options)


class Chat:
    def __init__(self, conversation):
        self.conversation, self.anchors = conversation, []

    def say(self, message, **options):
        self.anchors.append(f"message {len(self.anchors) + 1}")
        return self.step(message, **options)

    def step(self, message, **options):
        return place_memory(conversation=self.conversation, message=message, anchors=self.anchors, **options)


@pytest.fixture
def chat(conversation):
    return Chat(conversation)


def everything(placed):
    return "\n".join([placed.text, *placed.blocks.values()])


def test_additions_go_to_their_turn_and_leave_what_came_before_unchanged(memory, chat):
    save(memory, "Call me Skipper")
    fill(memory, [FERRY])
    first = chat.say("ferry")
    save(memory, "Answer briefly")
    second = chat.say("ferry")
    assert "Skipper" in first.text
    assert FERRY in first.blocks["message 1"]
    assert (second.text, second.blocks["message 1"]) == (first.text, first.blocks["message 1"])
    assert "Answer briefly" in second.blocks["message 2"]
    assert everything(second).count(FERRY) == 1
    assert [sent["new"] for sent in second.receipt.sent] == [False, False, True]


def test_a_chat_that_opened_without_notes_keeps_its_empty_opening(memory, chat):
    chat.say("hello")
    save(memory, "Call me Skipper")
    placed = chat.say("hello")
    assert (placed.text, list(placed.blocks)) == ("", ["message 2"])


def test_a_step_after_a_tool_call_adds_nothing_more(memory, chat):
    fill(memory, [f"Ferry number {number} is slow" for number in range(20)])
    assert chat.say("ferry").blocks == chat.step("ferry").blocks


def test_an_edit_takes_the_old_text_out_and_adds_the_new(memory, chat):
    note = save(memory, "Call me Skipper")
    chat.say("hello")
    edit_note(note=note, actor=USER, text="Call me Captain")
    placed = chat.say("hello")
    assert "Skipper" not in everything(placed)
    assert "Captain" in placed.blocks["message 2"]


def test_a_change_that_the_model_cannot_see_keeps_the_cache(memory, chat):
    note = save(memory, "Call me Skipper")
    opening = chat.say("hello").text
    edit_note(note=note, actor=USER, title="Name", kind="preference")
    placed = chat.say("hello")
    assert (placed.text, placed.blocks, placed.retracted) == (opening, {}, [])
    assert placed.receipt.sent[0]["version"] == 2


def test_a_full_budget_evicts_the_oldest_recalled_notes_in_one_large_step(memory, chat):
    save(memory, text_of(20))
    fill(memory, [f"{topic} ".ljust(40, "z") for topic in TOPICS])
    change_settings(memory=memory, budget=90)
    turns = [chat.say(topic) for topic in TOPICS]
    assert [len(placed.retracted) for placed in turns] == [0, 0, 0, 0, 0, 0, 0, 4, 0, 0]
    assert list(turns[-1].blocks) == [f"message {number}" for number in range(5, 11)]
    assert {placed.text for placed in turns} == {turns[0].text}


def test_a_small_window_leaves_out_global_notes_before_the_project_s(memory, chat):
    kiln = chat.conversation.project = add_project(memory=memory, name="Kiln")
    left = save(memory, text_of(600, "g"))
    save(memory, text_of(600, "p"), project=kiln)
    placed = chat.say("hello", window=4_000)
    assert text_of(600, "p") in placed.text
    assert placed.receipt.left_out == [{"id": str(left.pk), "why": "no_room"}]
    first = recall(memory=memory, message="", project=kiln, window=4_000, dry_run=True)
    assert [(miss.note.id, miss.why) for miss in first.left_out] == [(left.pk, "no_room")]


def test_many_tiny_notes_stay_within_a_quarter_of_the_window_tags_included(memory, chat):
    for number in range(80):
        save(memory, f"No {number}")
    assert 400 < estimate_tokens(chat.say("hello", window=2_000).text) <= 500


def test_after_a_compaction_memory_is_sent_afresh(memory, chat):
    fill(memory, [FERRY])
    chat.say("ferry")
    save(memory, "Call me Skipper")
    chat.say("hello")
    reset_ledger(chat.conversation, replayed=True)
    placed = chat.say("hello")
    assert "Skipper" in placed.text
    assert placed.blocks == {}


def test_a_note_whose_message_left_the_history_is_recalled_again(memory, chat):
    fill(memory, [FERRY])
    chat.say("ferry")
    chat.anchors = ["another branch"]
    assert list(chat.step("ferry").blocks) == ["another branch"]


def test_a_note_in_a_search_result_is_on_the_receipt_and_not_sent_twice(memory, chat):
    quiet = add_category(memory=memory, name="Trips", auto_recall=False)
    found = [save(memory, FERRY, send="relevant"), save(memory, "The ferry is slow", category=quiet)]
    placed = chat.say("ferry", searched=[note.pk for note in found])
    assert placed.blocks == {}
    assert [sent.why for sent in placed.sent] == ["searched", "searched"]
    assert (placed.left_out, placed.left_out_counts) == ([], {})


@pytest.mark.parametrize("seed", range(6))
def test_whatever_happens_a_request_holds_only_current_notes_and_accounts_for_all(memory, chat, seed):
    dice = random.Random(seed)
    change_settings(memory=memory, budget=120, recall_limit=2)
    previous = chat.say("hello")
    for turn in range(40):
        _change_something(
            memory, dice, text=f"{dice.choice(TOPICS)} [{turn}] {'z' * dice.randrange(90)}".strip()
        )
        placed = chat.say(dice.choice(TOPICS))

        sendable = memory.notes.sendable() if memory.enabled else memory.notes.none()
        carried = {(sent.note.id, sent.note.version, sent.note.text) for sent in placed.sent}
        assert carried <= set(sendable.values_list("id", "version", "text"))
        assert carried >= set(sendable.filter(send="always").values_list("id", "version", "text"))
        assert everything(placed).count("<note ") == len(carried) == len(placed.sent)
        assert placed.tokens <= 120
        assert len(carried) + sum(placed.left_out_counts.values()) == memory.notes.live().count()
        if not placed.retracted:
            assert placed.text == previous.text
            assert previous.blocks.items() <= placed.blocks.items()
        previous = placed


def _change_something(memory, dice, text):
    notes = list(memory.notes.live().order_by("created_at"))
    send = dice.choice(["always", "relevant", "relevant"])
    changes = [
        lambda: edit_note(note=dice.choice(notes), actor=USER, text=text),
        lambda: edit_note(note=dice.choice(notes), actor=USER, send=send, enabled=dice.random() < 0.7),
        lambda: delete_note(note=dice.choice(notes), actor=USER),
        lambda: change_settings(memory=memory, enabled=dice.random() < 0.8),
    ]
    try:
        dice.choice(changes)() if notes and dice.random() < 0.5 else save(memory, text, send=send)
    except Refusal:
        memory.refresh_from_db()
