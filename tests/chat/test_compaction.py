import pytest
from django.urls import reverse

from memoryapp.chat.requests.compaction_check import CompactionCheck
from memoryapp.chat.requests.kept_instructions import choose, kept_instructions
from memoryapp.context.figures import current_usage
from memoryapp.context.logs.download import download_lines
from memoryapp.context.merging import record_compaction
from memoryapp.context.records import append_record, conversation_for
from memoryapp.formats.wire import blocks
from memoryapp.memory.categories import add_category
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note
from memoryapp.memory.projects import add_project
from memoryapp.models import Memory
from memoryapp.text import estimate_tokens, text_key
from memoryapp.web.inspector.items import items_for
from tests.support.chats import DUTCH, Chat, filler, is_summary_request, remembers
from tests.support.logs import add_log
from tests.support.model_server import OVERFLOW, Answer, Failure
from tests.support.notes import USER, save
from tests.support.reading import words_on
from tests.support.requests import request_text

pytestmark = pytest.mark.usefixtures("forgetful_summariser")

INSTRUCTIONS = [
    "From now on, answer in British English.",
    "Never touch the production database.",
    "I'd rather you didn't use emoji.",
    "Keep replies under two hundred words.",
    "Metric units, please.",
    "Whenever you change a file, tell me its path.",
    "Call me Skipper.",
    "Percentages to one decimal place.",
    "Could you avoid the word leverage?",
    "The vendor folder is off-limits.",
]


def summaries(model_server):
    return [request for request in model_server.requests if is_summary_request(request)]


def fates(compaction):
    return [(each.message.text, each.fate) for each in reversed(CompactionCheck(compaction).messages)]


def compactions(chat):
    return chat.conversation.compactions.filter(state="done")


def instructions_through_three_compactions(chat, tokens_a_turn):
    for index in range(0, 10, 5):
        chat.say(message := " ".join(INSTRUCTIONS[index : index + 5]))
        choose(conversation=chat.conversation, key=text_key(message), kept=True)
    for number in range(30):
        turn = chat.say(filler(number, tokens_a_turn))
        assert turn.state == "done", turn.remark
        if compactions(chat).count() == 3:
            break
    assert compactions(chat).count() == 3
    sent = request_text(chat.conversation.calls.filter(purpose="main").last())
    assert [text for text in INSTRUCTIONS if text not in sent] == []
    assert [fate for _, fate in fates(compactions(chat).last())[:2]] == ["whole", "whole"]


@pytest.mark.slow
@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_ten_kept_instructions_outlive_three_compactions(memory, model_server, api):
    model_server.connect(memory, api=api, window=4_000)
    instructions_through_three_compactions(Chat(memory), 500)
    assert all(text in model_server.requests[-1].text for text in INSTRUCTIONS)
    assert "Log 0:" not in model_server.requests[-1].text


@pytest.mark.real_model
def test_ten_kept_instructions_outlive_three_compactions_by_the_tiny_model(memory, tiny_model, monkeypatch):
    # Its rambling answers would only make the test slow.
    monkeypatch.setattr("memoryapp.chat.requests.sizes.answer_room", lambda *_: 12)
    # It never ends a summary by itself, and this is about what a poor one loses.
    monkeypatch.setitem(blocks._END_STATES, "length", "completed")
    tiny_model.connect(memory, window=1_280)
    instructions_through_three_compactions(Chat(memory), 400)


def test_compacting_changes_what_is_sent_and_nothing_else(chat, memory, model_server):
    save(memory, "Call me Skipper")
    for text in ("Oldest words", "Middle words", "Recent words"):
        chat.say(text)
    kept = [(record.pk, record.text) for record in chat.records()]

    assert chat.say("/compact").state == "done"
    assert current_usage(chat.conversation).basis == "estimated"
    chat.say("Newest words")

    sent = model_server.requests[-1].text
    assert ("- Oldest words" in sent, sent.count("OK.")) == (True, 2)
    assert all(
        words in sent for words in ("about tides", "Middle words", "Recent words", "About you", "Today is")
    )
    assert sent.count("Call me Skipper") == 1
    assert [(record.pk, record.text) for record in chat.records()][: len(kept)] == kept
    assert (memory.notes.count(), compactions(chat).get().automatic) == (1, False)


def test_a_tool_call_stays_with_its_result_and_notes_stay_out_of_the_summary(chat, memory, model_server):
    note = save(memory, "My ferry leaves from pier nine")
    for number in range(3):
        model_server.script(Answer(calls=[("search_memory", {"query": "ferry"})]), "Found it.")
        chat.say(f"Look up {number}")
    chat.say("/compact")
    delete_note(note=note, actor=USER)
    chat.say("Next")

    roles = [message["role"] for message in model_server.requests[-1].body["messages"]]
    assert roles == ["system", *["user", "assistant", "tool", "assistant"] * 2, "user"]
    assert "pier nine" not in summaries(model_server)[0].text + model_server.requests[-1].text


@pytest.mark.slow
def test_long_history_is_summarised_in_pieces_that_fit(chat, memory, model_server):
    for number in range(8):
        chat.say(filler(number, 1_500))
    model_server.connect(memory, window=4_000)

    assert chat.say("Go on").state == "done"

    pieces = summaries(model_server)
    assert len(pieces) > 3
    assert all(estimate_tokens(each.text) + each.body["max_tokens"] < 4_000 for each in pieces)
    assert all("about tides" in each.text for each in pieces[1:])
    assert all(any(f"{number}:" in each.text for each in pieces) for number in range(8))
    assert compactions(chat).count() == 1


@pytest.mark.parametrize("failure", [Failure(), Answer(), Answer("Half of it", cut_short=True)])
def test_a_failed_compaction_loses_nothing(chat, model_server, failure):
    chat.say("Oldest words")
    chat.say("Recent words")
    model_server.script(failure)

    assert chat.say("/compact").state == "failed"
    chat.say("Next")

    assert "Oldest words" in model_server.requests[-1].text
    assert chat.conversation.compactions.get().state == "failed"


def test_a_summary_that_reached_the_token_limit_is_a_failed_compaction(chat, model_server):
    chat.say("Oldest words")
    chat.say("Recent words")
    model_server.script(Answer("The user began by", end="max_tokens"))

    assert chat.say("/compact").state == chat.conversation.compactions.get().state == "failed"
    chat.say("Next")
    assert "Oldest words" in model_server.requests[-1].text


def test_when_an_automatic_compaction_fails_a_request_that_fits_still_goes(chat, model_server):
    model_server.script(Answer("OK.", input_tokens=90_000), Failure(), "Answered.")
    chat.say("Oldest words")
    assert chat.say("Next").state == "done"
    assert chat.conversation.compactions.get().state == "failed"


@pytest.mark.parametrize(("reported", "count"), [(60_000, 0), (90_000, 1)])
def test_the_providers_count_decides_and_cached_tokens_count_once(chat, model_server, reported, count):
    model_server.script(Answer("OK.", input_tokens=reported, cached_tokens=58_000))
    for text in ("One", "Two", "Three"):
        chat.say(text)
    assert compactions(chat).count() == count


def test_an_overflow_gives_one_compaction_and_one_retry(memory, model_server):
    model_server.connect(memory, window=None)
    chat = Chat(memory)
    chat.say("Oldest words")
    model_server.script(OVERFLOW)

    assert chat.say("Next").state == "done"
    assert [is_summary_request(request) for request in model_server.requests] == [False, False, True, False]


def test_a_second_overflow_ends_the_turn(chat, model_server):
    for text in ("One", "Two", "Three"):
        chat.say(text)
    model_server.default = lambda request: "A summary." if is_summary_request(request) else OVERFLOW

    turn = chat.say("Next")

    assert (turn.state, len(model_server.requests)) == ("failed", 6)
    assert "largest part" in turn.remark


def test_fixed_content_that_fills_the_window_is_named_after_at_most_one_try(memory, model_server, tmp_path):
    model_server.connect(memory, window=4_000)
    (tmp_path / "AGENTS.md").write_text("rule " * 1_590)
    save(memory, "note " * 700)
    add_category(memory=memory, name="Glazes", guidance="glaze " * 160)
    chat = Chat(memory, add_project(memory=memory, name="Kiln", path=str(tmp_path)))

    # The first message has nothing before it to compact.
    for tries in (0, 1):
        turn = chat.say("Hi")
        assert turn.state == "failed"
        assert "project instructions" in turn.remark
        assert len(summaries(model_server)) == len(model_server.requests) <= tries


def test_a_message_too_large_for_the_window_does_not_block_the_next(memory, model_server):
    model_server.connect(memory, window=4_000)
    chat = Chat(memory)
    assert "your latest message" in chat.say(filler(0, 20_000)).remark
    assert chat.say("A short one, then").state == "done"


def test_compacting_twice_says_that_there_is_nothing_left(chat):
    chat.say("One")
    chat.say("/compact")
    assert "nothing to compact" in chat.say("/compact").remark


def test_the_user_can_let_an_instruction_go_and_keep_it_again(chat, model_server):
    chat.say("Never use tabs.")
    chat.say("/compact")
    for kept in (False, True):
        choose(conversation=chat.conversation, key=text_key("Never use tabs."), kept=kept)
        assert fates(compactions(chat).get()) == [("Never use tabs.", "whole" if kept else "")]
        chat.say("Next")
        assert ("Never use tabs." in model_server.requests[-1].text) == kept


@pytest.mark.parametrize("erases", [False, True])
def test_the_words_behind_a_withdrawn_note_are_not_carried_over(chat, memory, model_server, erases):
    Memory.objects.update(saves="auto")
    chat.say("Always cite sources.")
    model_server.script(remembers("Writes SQL with CTEs", quote="Remember to write SQL with CTEs."))
    chat.say("Remember to write SQL with CTEs.")
    assert len(kept_instructions(chat.conversation)) == 2

    delete_note(note=memory.notes.get(), actor=USER)
    if erases:
        erase_notes(memory=memory, notes=memory.notes.all())

    assert kept_instructions(chat.conversation) == ["Always cite sources."]


def test_the_same_words_can_cancel_two_rules(chat):
    for text in (said := [DUTCH, "Change that back.", "Use tabs.", "Change that back."]):
        chat.say(text)
    assert kept_instructions(chat.conversation) == said


def test_withdrawing_a_note_leaves_the_words_that_cancelled_it(chat, memory, model_server):
    Memory.objects.update(saves="auto")
    chat.say(rule := "Keep every reply formal, brief and Dutch.")
    model_server.script(remembers("Answer in Dutch", quote="Remember to answer in Dutch."))
    chat.say("Remember to answer in Dutch.")
    chat.say("Don't answer in Dutch.")
    delete_note(note=memory.notes.get(), actor=USER)
    assert kept_instructions(chat.conversation) == [rule, "Don't answer in Dutch."]


def test_sentences_that_were_ticked_or_unticked_in_an_earlier_release_stay_so(chat):
    chat.say("Rules:\n- Never use  tabs. Always cite sources.\n- Be brief.")
    for sentence, kept in (("Never use tabs.", True), ("Always cite sources.", False)):
        chat.conversation.instruction_choices.create(key=text_key(sentence), kept=kept)
    assert "cite" not in str(kept_instructions(chat.conversation))
    chat.say(filler(0, 3_000))
    assert kept_instructions(chat.conversation, window=2_000)[0] == "Never use tabs."


def test_an_outside_session_is_checked_and_keeps_only_what_the_user_picks(memory):
    session = conversation_for(memory=memory, external_id="session", source="hook")
    for text in ("Never use tabs.", "Always cite your sources."):
        append_record(conversation=session, kind="user", text=text)
    record_compaction(conversation=session, summary="The user said: always cite your sources", automatic=True)

    assert fates(session.compactions.get()) == [
        ("Never use tabs.", ""),
        ("Always cite your sources.", "quoted"),
    ]
    assert kept_instructions(session) == []
    choose(conversation=session, key=text_key("Never use tabs."), kept=True)
    assert kept_instructions(session) == ["Never use tabs."]


def test_the_check_names_the_notes_that_were_sent_again(chat, memory, owner_client):
    save(memory, "Call me Skipper")
    for text in ("One", "/compact", "Two"):
        chat.say(text)
    page = words_on(owner_client.get(reverse("compaction-check", args=[compactions(chat).get().pk])))
    assert "Notes sent again Call me Skipper" in page


def test_a_download_made_just_after_compacting_gives_the_same_check_and_notes(chat, memory, outsider, client):
    save(memory, "Call me Skipper.")
    chat.say("Never use tabs.")
    chat.say("/compact")
    choose(conversation=chat.conversation, key=text_key("Never use tabs."), kept=False)
    copy = add_log(outsider, "".join(download_lines(chat.conversation)).encode()).conversation

    assert fates(copy.compactions.get()) == [("Never use tabs.", "")]
    client.force_login(outsider.user)
    assert "Call me Skipper" in client.get(reverse("receipt", args=[copy.receipts.first().pk])).text
    notes = copy.parts.filter(kind="note").values_list("number", flat=True)
    assert [item.label for item in items_for(copy, notes)] == ["Call me Skipper"]
