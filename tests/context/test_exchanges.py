from memoryapp.context.calls import start_call
from memoryapp.context.exchanges import begin_exchange, end_exchange
from memoryapp.context.figures import context_report
from memoryapp.context.merging import record_compaction
from memoryapp.context.records import append_record, conversation_for
from tests.support.requests import assistant, exchange, system, user


def spoken(conversation):
    return list(conversation.records.values_list("kind", "text"))


def test_each_message_is_recorded_once_however_often_the_history_repeats_it(session):
    history = [system("Be brief.")]
    for _ in range(3):
        history.append(user("yes"))
        exchange(session, history, "done")
        history.append(assistant("done"))
    assert spoken(session) == [("system_prompt", "Be brief."), *[("user", "yes"), ("assistant", "done")] * 3]
    assert [call.run for call in session.calls.all()] == [1, 2, 3]
    assert session.calls.last().part_ranges == [[1, 6]]


def test_a_retried_request_adds_a_call_and_no_message(session):
    failed = begin_exchange(conversation=session, api="openai", body={"messages": [user("hello")]})
    end_exchange(call=failed, reply=None, error="The upstream is busy.")
    exchange(session, [user("hello")], "hi")
    assert spoken(session) == [("user", "hello"), ("assistant", "hi")]
    assert [call.end for call in session.calls.all()] == ["error", "completed"]


def test_a_changed_system_prompt_is_recorded_where_it_changed(session):
    exchange(session, [system("Monday"), user("a")], "b")
    exchange(session, [system("Tuesday"), user("a"), assistant("b"), user("c")], "d")
    assert [text for _, text in spoken(session)] == ["Monday", "a", "b", "Tuesday", "c", "d"]


def test_hooks_and_the_gateway_do_not_double_each_other(session):
    append_record(conversation=session, kind="user", text="hello")
    exchange(session, [user("<system-reminder>\nIt is late.\n</system-reminder>\nhello")], "hi")
    append_record(conversation=session, kind="assistant", text="hi", is_final=True)
    assert [kind for kind, _ in spoken(session)] == ["user", "injection", "assistant"]


def test_one_compaction_seen_by_a_hook_and_twice_by_the_gateway_is_one(session):
    exchange(session, [user("a")], "b")
    exchange(session, [user("a"), user("Summarise.")], "unusable", purpose="compaction")
    exchange(session, [user("a"), user("Summarise.")], "The summary.", purpose="compaction")
    record_compaction(conversation=session, automatic=False)
    exchange(session, [user("This session is being continued from a previous conversation. Hm.")], "c")
    assert [(each.summary, each.automatic) for each in session.compactions.all()] == [("The summary.", False)]


def test_a_history_that_opens_with_a_summary_shows_a_compaction(session):
    exchange(session, [user("a")], "b", reported=900)
    exchange(session, [user("This session is being continued from a previous conversation. Hm.")], "c")
    (compaction,) = context_report(session)["compactions"]
    assert (compaction["last_occupancy_before"], compaction["first_occupancy_after"]) == (900, 100)


def test_broken_text_in_a_request_is_stored(session):
    exchange(session, [user("half \ud83d and \x00")], "ok \x00", thread="\x00", purpose="subagent")
    assert spoken(session) == [("user", "half \ufffd and \ufffd"), ("assistant", "ok \ufffd")]
    assert session.parts.get().text == "half \ufffd and \ufffd"


def test_a_body_that_is_no_json_is_kept_whole(session):
    start_call(conversation=session, api="anthropic", body=b"{not json")
    assert list(session.parts.values_list("kind", "text")) == [("unknown", "{not json")]


def test_a_reply_for_a_deleted_conversation_is_let_go(session, memory):
    call = begin_exchange(conversation=session, api="openai", body={"messages": [user("hello")]})
    memory.conversations.all().delete()
    end_exchange(call=call, reply=None, interrupted=True)
    assert not memory.conversations.exists()


def test_a_session_id_names_one_conversation_in_each_memory(session, memory, outsider):
    again = conversation_for(memory=memory, external_id="session-1", source="hook", client="codex")
    assert (again, again.source, again.client) == (session, "gateway", "codex")
    assert conversation_for(memory=outsider, external_id="session-1", source="hook") != session
