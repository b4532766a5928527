import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from memoryapp.background.jobs import expire
from memoryapp.context.calls import start_call
from memoryapp.context.figures import context_report
from memoryapp.context.records import append_record
from memoryapp.models import Conversation, SessionLog
from tests.support.logs import Claude, add_log
from tests.support.notes import save
from tests.support.requests import assistant, exchange, record_call, request_text, user

LONG_AGO = timezone.now() - timedelta(days=91)


def sweep():
    expire(threading.Event())


def age(conversation):
    Conversation.objects.filter(pk=conversation.pk).update(created_at=LONG_AGO, active_at=LONG_AGO)
    conversation.calls.update(created_at=LONG_AGO)
    conversation.records.update(created_at=LONG_AGO)


def texts(rows):
    return list(rows.order_by("pk").values_list("text", flat=True))


@pytest.fixture
def old_session(session):
    exchange(session, [user("old question")], "old answer", reported=500)
    age(session)
    return session


def test_old_text_goes_its_figures_stay_and_the_page_says_so(old_session, owner_client):
    figures = context_report(old_session)
    sweep()
    assert (texts(old_session.parts), texts(old_session.records)) == ([""], ["", ""])
    assert context_report(old_session) == figures
    for page in ("", "trajectory/", "parts/1/"):
        assert "removed" in owner_client.get(f"/inspector/{old_session.pk}/{page}").text


def test_zero_days_keeps_text_for_ever(old_session, memory):
    memory.retention_days = 0
    memory.save()
    sweep()
    assert texts(old_session.parts) == ["old question"]


def test_a_chat_keeps_its_messages_and_the_parts_that_recent_calls_carry(chat):
    append_record(conversation=chat, kind="user", text="dropped")
    record_call(chat, [user("dropped"), user("carried")])
    age(chat)
    record_call(chat, [user("carried"), user("new")])
    sweep()
    assert (texts(chat.parts), texts(chat.records)) == (["", "carried", "new"], ["dropped"])


def test_expired_text_stays_out_when_it_is_sent_again(old_session):
    sweep()
    old_session.refresh_from_db()
    call = exchange(old_session, [user("old question"), assistant("old answer"), user("new")], "ok")
    assert request_text(call) == "\n\nnew"
    assert texts(old_session.records) == ["", "", "new", "ok"]


def test_an_old_log_is_kept_from_the_day_it_was_added(memory):
    conversation = add_log(memory, [Claude.user("hello", timestamp="2020-01-01T00:00:00Z")]).conversation
    sweep()
    assert texts(conversation.records) == ["hello"]
    SessionLog.objects.update(added_at=LONG_AGO)
    sweep()
    assert (texts(conversation.records), texts(conversation.parts)) == ([""], [""])


def test_old_receipts_go_except_each_notes_last(memory):
    _, last, recent = (
        memory.receipts.create(channel="api", created_at=at) for at in (LONG_AGO, LONG_AGO, timezone.now())
    )
    save(memory, "Call me Skipper")
    save(memory, "Never sent")
    memory.notes.filter(text="Call me Skipper").update(last_receipt=last)
    sweep()
    assert set(memory.receipts.all()) == {last, recent}


def test_a_call_that_never_ended_is_marked_as_interrupted(chat):
    start_call(conversation=chat, api="openai", body={})
    age(chat)
    start_call(conversation=chat, api="openai", body={})
    sweep()
    assert [call.end for call in chat.calls.all()] == ["interrupted", "running"]


def sweep_in(days, monkeypatch):
    then = timezone.now() + timedelta(days=days)
    with monkeypatch.context() as patch:
        patch.setattr(timezone, "now", lambda: then)
        sweep()


@pytest.mark.parametrize("swept_before", [False, True])
def test_a_jump_of_the_clock_drops_nothing(session, memory, monkeypatch, swept_before):
    exchange(session, [user("today")], "answer")
    memory.receipts.create(channel="api")
    for days in [0] * swept_before + [400, 400.1, 401, 0, 408]:
        sweep_in(days, monkeypatch)
    assert (texts(session.records), memory.receipts.count()) == (["today", "answer"], 1)


def test_a_long_absence_is_believed_after_a_week(session, monkeypatch):
    exchange(session, [user("today")], "answer")
    for days, kept in [(100, "today"), (106, "today"), (108, "")]:
        sweep_in(days, monkeypatch)
        assert texts(session.records)[0] == kept
