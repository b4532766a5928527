import re
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryapp.context import outline
from memoryapp.context.figures import context_report
from memoryapp.context.outline import outline_of, prepare_outlines
from memoryapp.context.prices import set_terms
from memoryapp.context.privacy import delete_conversation, turn_out_private
from memoryapp.context.records import append_record, record_system_prompt
from memoryapp.context.retention import _expire
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note
from memoryapp.web.inspector.heading import Heading
from memoryapp.web.inspector.trajectory import Trajectory, named_turns
from tests.support.chats import Chat
from tests.support.logs import Claude, OpenCode, add_log
from tests.support.notes import USER, save
from tests.support.reading import words_on
from tests.support.sessions import HookedSession


@pytest.fixture
def chat(memory):
    return memory.conversations.create(source="chat")


@pytest.fixture
def shown(owner_client, chat):
    def shown(form="", text="As recorded", query="", **data):
        if form:
            append_record(
                conversation=chat, kind="injection", form=form, producer="Maker", text=text, data=data
            )
        return words_on(owner_client.get(f"/inspector/{chat.pk}/trajectory/{query}"))

    return shown


def test_the_system_prompt_is_raw_and_a_change_is_an_update(chat, owner_client, shown):
    for text in ("# Rules\n\n  <b>one</b>", "# Rules\n\n  <b>one</b>", "Two"):
        record_system_prompt(conversation=chat, text=text)
    assert (shown().count("System prompt"), shown().count("System prompt update")) == (2, 1)
    assert (
        "# Rules\n\n  &lt;b&gt;one&lt;/b&gt;</pre>"
        in owner_client.get(f"/inspector/{chat.pk}/trajectory/").text
    )


def test_instructions_list_their_files(shown):
    files = [{"path": "AGENTS.md", "change": "updated"}, {"path": "CLAUDE.md", "change": "removed"}]
    assert "AGENTS.md Updated CLAUDE.md Removed" in shown("instructions", files=files)


def test_a_catalog_lists_two_hundred_entries_and_counts_the_rest(shown):
    page = shown("catalog", entries=[{"name": f"skill-{number}"} for number in range(205)])
    assert "Context injection Maker 205 entries" in page
    assert "skill-199 +5 more" in page


def test_a_catalog_from_a_log_is_read_from_its_text(shown):
    assert "2 entries" in shown("catalog", "## Skills\n- pdf: Reads PDFs\n- tools:lint: Lints")


def test_a_snapshot_says_that_it_supersedes_and_a_notice_does_not(shown):
    assert "supersedes" not in shown("notice")
    assert "supersedes earlier ones" in shown("snapshot")


def test_a_relay_names_its_chat_even_when_that_is_gone(memory, shown):
    source = memory.conversations.create(source="chat", title="Kiln plans")
    assert "Handed over from Kiln plans" in shown("relay", conversation_id=str(source.pk), title="Kiln plans")
    source.delete()
    assert "“Kiln plans”, a chat that is no longer here" in shown()


def test_a_recall_counts_what_was_kept_and_left_out(shown):
    page = shown("recall", title="Kiln plans", kept=4, left_out=9, shortened=True)
    assert "Session recall Maker" in page
    assert "Messages kept: 4. Left out: 9. It was shortened to fit." in page


def test_a_record_with_an_unreadable_part_is_shown_whole_as_text(shown):
    page = shown("catalog", "The whole text", entries=[{"name": "fine"}, 7])
    assert ("The whole text" in page, "fine" in page) == (True, False)


def test_records_are_filtered_and_paged_in_order(chat, shown, monkeypatch):
    monkeypatch.setattr(outline, "RECORDS_PER_PAGE", 4)
    append_record(conversation=chat, kind="unknown", text='{"type": "smell"}')
    for number in range(6):
        append_record(conversation=chat, kind="user", text=f"message {number}.")
    assert ("You message 2." in shown(), "You message 3." in shown()) == (True, False)
    for query in ("?page=last", "?page=9", "?turn=6", "?record=7"):
        assert "You message 5." in shown(query=query)
    assert 'Unknown content block {"type": "smell"}' in shown(query="?show=context")
    assert "You message" not in shown(query="?show=context")
    for query in ("?turn=x", "?call=99", "?record=" + "9" * 30, "?page=-1", "?order=%00"):
        assert "You message 0." in shown(query=query)


def use(name, arguments, result="ok", *, key="u", **fields):
    call = {"type": "tool_use", "id": key, "name": name, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": key, "content": result, **fields}
    return [Claude.reply(key, 100, [call]), *([] if result is None else [Claude.user([answer])])]


@pytest.fixture
def page_of(memory, owner_client):
    return lambda log, rest="": owner_client.get(
        f"/inspector/{add_log(memory, log).conversation.pk}/trajectory/{rest}"
    )


PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-one\n+two\n*** End Patch"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (use("Bash", {"command": "make"}, "Exit code 2\nno rule", is_error=True), "Bash make Failed, exit 2"),
        (
            use("shell", {"command": ["bash", "-lc", "ls"]}, '{"output":"a\\nb","metadata":{"exit_code":0}}'),
            "$ ls a b",
        ),
        (
            use("exec", {"cmd": "no"}, "Wall time: 1\nProcess exited with code 1\nOutput:\nbad"),
            "no Failed, exit 1",
        ),
        (use("Read", {"file_path": "/srv/kiln/a.py"}), "Read a.py ~"),
        (use("Edit", {"file_path": "a.py", "old_string": "x\ny", "new_string": "x\nz"}), "Edit a.py +1 −1"),
        (use("edit", {"filePath": "a.py", "oldString": "y", "newString": "z"}), "-y +z ok"),
        (use("apply_patch", PATCH), "apply_patch a.py +1 −1"),
        (use("Bash", {"command": "sleep 9"}, None), "sleep 9 No result"),
        (use("Bash", {}, "stray")[1:], "Unnamed tool stray Result with no call"),
        (use("mcp__kiln__fire", {"cone": 6, "slow": True}), "kiln · fire cone: 6, slow: true"),
        (use("Odd", [1, 2]), "Odd [1, 2]"),
        (use("Bash", {"command": "cat a.png"}, "\x00\x01PNG\x02" * 50), "Binary output, 300 characters"),
    ],
)
def test_a_tool_call_is_one_row_that_says_what_it_is(page_of, lines, expected):
    assert expected in words_on(page_of([Claude.user("Go", cwd="/srv/kiln"), *lines]))


def test_a_huge_diff_shows_its_start_and_its_length(page_of):
    page = page_of(use("Write", {"file_path": "big.txt", "content": "a line of text\n" * 350_000}))
    assert "Write big.txt" in words_on(page)
    assert "Only the start is shown: the call has 5,600,0" in words_on(page)
    assert len(page.content) < 60_000


def test_results_join_their_calls_in_any_order_and_the_raw_record_is_one_link_away(page_of, owner_client):
    (a, result_a), (b, result_b) = (
        use("Bash", {"command": "a"}, "first"),
        use("Bash", {"command": "b"}, "second", key="v"),
    )
    page = page_of([a, b, result_b, result_a])
    assert re.search(r"\$ a first .* \$ b second", words_on(page))
    raw = words_on(owner_client.get(re.search(r'href="([^"]+)">Raw record', page.text)[1]))
    assert ('{"command": "a"}' in raw, "first" in raw, "second" in raw) == (True, True, False)


def test_answers_are_rendered_and_load_and_run_nothing(page_of):
    hostile = "**bold** ![x](http://127.0.0.1:1/x.png) [y](javascript:alert(1)) <img src=x>"
    page = page_of(
        [Claude.reply("a", 1, hostile), *use("<img>", {"<img>": hostile, "plan": hostile}, hostile)]
    ).text
    assert "<strong>bold</strong>" in page
    assert ("<img" in page, 'href="javascript' in page) == (False, False)


def test_turns_have_their_calls_growth_and_cost_which_add_up(memory, owner_client):
    def reply(name, size):
        return Claude.reply(name, size, model="claude-opus-4-5", output=0)

    log = [Claude.user("Cheap"), reply("a", 10_000), Claude.user("Dear"), reply("b", 30_000)]
    log += [*Claude.compaction(1), reply("c", 20_000), Claude.user("Last"), reply("d", 20_500)]
    conversation = add_log(memory, log).conversation
    turns = outline_of(conversation).turns
    assert [(each.calls, each.growth) for each in turns] == [(1, 0), (2, 20_000), (1, 500)]
    assert sum(each.usd for each in turns) == pytest.approx(context_report(conversation)["cost"]["usd"])
    address = f"/inspector/{conversation.pk}/trajectory/"
    assert "Cost most Turn 2 · $0.25" in words_on(owner_client.get(address))
    set_terms(memory=memory, model="claude-opus-4-5", input_price=50, output_price=0)
    assert "Cost most Turn 2 · $2.50" in words_on(owner_client.get(address))


@given(
    kinds=st.lists(
        st.sampled_from(["user", "reply", "tool", "call", "result", "apart", "compact"]), max_size=25
    )
)
@settings(max_examples=20)
def test_every_record_and_call_has_one_place(memory, monkeypatch, kinds):
    monkeypatch.setattr(outline, "RECORDS_PER_PAGE", 5)
    memory.conversations.all().delete()
    log = [Claude.user("Go")]
    for number, kind in enumerate(kinds):
        call, result = use("Bash", {"command": "ls"}, key=str(number))
        apart = Claude.reply(str(number), 5, isSidechain=True, agentId=str(number % 2))
        lines = {"user": [Claude.user("On")], "reply": [Claude.reply(str(number), 9)], "tool": [call, result]}
        log += (
            lines | {"call": [call], "result": [result], "apart": [apart], "compact": Claude.compaction(1)}
        )[kind]
    conversation = add_log(memory, log).conversation
    prepared = outline_of(conversation)
    assert outline_of(conversation) == prepared

    shown, calls = [], []
    for number, page in enumerate(prepared.pages, 1):
        steps = [step for each in Trajectory(conversation, {"page": number}).sections for step in each.steps]
        shown += [record.position for step in steps for record in (step.record, step.result) if record]
        calls += [call[0] for call in page.calls]
    assert sorted(shown) == list(conversation.records.values_list("position", flat=True))
    assert sorted(calls) == list(conversation.calls.values_list("number", flat=True))
    assert sum(turn.calls for turn in prepared.turns) == len(calls)


def test_a_turn_is_named_for_the_message_that_was_answered(memory):
    picture = [{"type": "image", "source": {}}, {"type": "text", "text": "What is this?"}]
    said = [["<attached>plan.md</attached>"], ["/context", "Go on"], ["/review 7"], [picture], ["/exit"]]
    log = []
    for number, messages in enumerate(said):
        log += [*map(Claude.user, messages), Claude.reply(str(number), 10)]
    conversation = add_log(memory, log[:-1]).conversation
    turns = named_turns(conversation, outline_of(conversation).turns)
    assert [(each.title, each.turn.calls) for each in turns] == [
        ("plan.md", 1),
        ("Go on", 1),
        ("/review 7", 1),
        ("What is this?", 1),
    ]


def test_notes_stand_where_they_were_sent(memory, owner_client, model_server):
    save(memory, "Call me Skipper")
    model_server.connect(memory)
    chat = Chat(memory)
    chat.say("Hello")
    chat.say("Again")
    HookedSession(memory).say("Hello")
    assert memory.conversations.count() == 2
    for conversation in memory.conversations.all():
        page = words_on(owner_client.get(f"/inspector/{conversation.pk}/trajectory/"))
        assert page.count("1 note sent Call me Skipper") == page.count("Open the receipt") == 1


def test_an_erased_note_leaves_rows_that_say_so(memory, owner_client):
    note = save(memory, text := "The shed key is under the third flowerpot from the gate")
    HookedSession(memory, session_id="session-1").say("Hello")
    conversation = add_log(memory, use("Bash", {"command": "cat key.txt"}, text)).conversation
    address = f"/inspector/{conversation.pk}/trajectory/"
    assert "flowerpot" in owner_client.get(address).text
    delete_note(note=note, actor=USER)
    erase_notes(memory=memory, notes=memory.notes.all())
    page = words_on(owner_client.get(address))
    assert ("flowerpot" in page, "A note that is no longer here" in page, "key.txt [erased]" in page) == (
        False,
        True,
        True,
    )


def test_what_retention_removed_is_one_line_a_turn(memory, owner_client):
    conversation = add_log(memory, [Claude.user("Go"), *use("Bash", {"command": "ls"})]).conversation
    prepare_outlines(memory.conversations.all())
    _expire(conversation, timezone.now() + timedelta(days=1))
    page = words_on(owner_client.get(f"/inspector/{conversation.pk}/trajectory/"))
    assert "A message that is no longer kept" in page
    assert "The text of 3 records was removed" in page


@pytest.mark.parametrize(
    ("messages", "title"),
    [
        (["Implement the following plan:\n\n# Retry uploads\n\nFirst..."], "Retry uploads"),
        (["/clear", "hello", "Why is the kiln cold? It was lit."], "Why is the kiln cold?"),
        (["hello"], "hello"),
        (["brainstorm:\n- cooler kilns\n- off by default", "I think B"], "brainstorm: cooler kilns"),
        (["<bash-stdout>ok</bash-stdout><bash-stderr></bash-stderr>", "Fix it"], "Fix it"),
    ],
)
@pytest.mark.parametrize("one_by_one", [False, True])
def test_a_title_is_the_first_real_sentence_or_the_plans_heading(memory, messages, title, one_by_one):
    for end in range(1 if one_by_one else len(messages), len(messages) + 1):
        add_log(memory, [Claude.user(each) for each in messages[:end]])
    assert memory.conversations.get().title == title


@pytest.mark.parametrize(
    ("fields", "command"),
    [
        ({"cwd": "/srv/my kiln;x"}, "cd '/srv/my kiln;x' && claude --resume session-1"),
        ({"cwd": "/srv/a\nb"}, "claude --resume session-1"),
        ({"sessionId": "--help"}, ""),
    ],
)
def test_a_session_has_its_branch_and_a_safe_command_to_resume_it(memory, fields, command):
    heading = Heading(add_log(memory, [Claude.reply("a", 1, gitBranch="glaze", **fields)]).conversation)
    assert (heading.branch, heading.resume_command) == ("glaze", command)


def opencode_family(result):
    def said(text, second, *parts):
        return OpenCode.user(text, *parts) | {"info": {"role": "user", "time": at(second)}}

    def at(second):
        return {"created": 1_770_000_000_000 + 1_000 * second}

    task = {"type": "tool", "tool": "task", "callID": "c", "state": {"status": "completed", "output": result}}
    lead = [said("Lead", 0, task), said("Thanks", 9)]
    return (
        OpenCode.export(lead, id="ses_lead", time=at(0)),
        OpenCode.export([said("Help", 1)], id="ses_help", parentID="ses_lead", time=at(1)),
    )


@pytest.mark.parametrize(
    "logs",
    [
        ([Claude.user("Lead")], [Claude.user("Help", isSidechain=True, agentId="helper")]),
        opencode_family("task_id: ses_help (for resuming)\n\n<task_result>10</task_result>"),
        opencode_family('<task id="ses_help" state="completed">\n<task_result>10</task_result>\n</task>'),
    ],
    ids=["claude", "older opencode", "opencode"],
)
def test_a_sub_agents_log_and_its_parent_link_to_each_other_and_go_together(memory, owner_client, logs):
    parent, child = (add_log(memory, log).conversation for log in logs)
    assert f"/inspector/{parent.pk}/" in owner_client.get(f"/inspector/{child.pk}/trajectory/").text
    assert f"/inspector/{child.pk}/" in owner_client.get(f"/inspector/{parent.pk}/").text
    assert f"/inspector/{child.pk}/steps/" in owner_client.get(f"/inspector/{parent.pk}/trajectory/").text
    assert "Task Help" in words_on(owner_client.get(f"/inspector/{child.pk}/steps/"))

    other = add_log(memory, OpenCode.export([OpenCode.user("Apart")], id="ses_apart")).conversation
    delete_conversation(parent)
    assert list(memory.conversations.filter(deleted=False)) == [other]


def test_a_private_session_does_not_promise_messages(memory, owner_client):
    conversation = add_log(memory, [Claude.user("Fix the kiln")]).conversation
    turn_out_private(conversation)

    page = words_on(owner_client.get(f"/inspector/{conversation.pk}/trajectory/"))

    assert ("nothing of it is recorded" in page, "Messages appear" in page) == (True, False)


def test_an_answers_link_to_a_file_stays_text(memory, owner_client):
    answer = "See [kiln](src/kiln.py#L20), [loom](/srv/loom.py) and [the site](https://example.org)."
    conversation = add_log(memory, [Claude.user("Where?"), Claude.reply("a", 10, answer)]).conversation
    page = owner_client.get(f"/inspector/{conversation.pk}/trajectory/").text
    assert "See [kiln](src/kiln.py#L20), [loom](/srv/loom.py) and <a " in page
