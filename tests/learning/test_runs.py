import threading
from datetime import timedelta

import pytest
from django.db import connections
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from memoryapp.errors import Code
from memoryapp.learning import reading, runs
from memoryapp.learning.runs import learn_now, sweep
from memoryapp.memory.projects import add_project, remove_project
from memoryapp.models import Conversation, LearningRun, Memory, Role
from tests.support.learning import found, learn, let_pass, reply, work
from tests.support.model_server import WRONG_KEY, Answer
from tests.support.refusals import refused
from tests.support.site import wait_until
from tests.support.talk import Talk, configure, texts

pytestmark = pytest.mark.django_db(transaction=True)

TABS = "I prefer tabs."


@pytest.fixture
def talk(memory, model_server):
    configure(memory, saves="auto")
    model_server.connect(memory)
    model_server.default = reply()
    talk = Talk(memory)
    talk.user(TABS)
    talk.answer("Noted.")
    return talk


def meanwhile(action, answer):
    """A step of the model's script that does something before it answers."""

    def step(_):
        action()
        connections.close_all()
        return answer

    return step


def fall_silent():
    LearningRun.objects.update(alive_at=timezone.now() - 2 * runs.LEASE)


def test_a_chat_is_read_half_an_hour_after_it_goes_quiet_and_only_once(memory, talk, model_server):
    model_server.script(reply(found(TABS)))
    let_pass(talk.conversation, minutes=29)
    sweep()
    assert not memory.learning_runs.exists()

    let_pass(talk.conversation, minutes=2)
    for _ in range(2):
        sweep()
        sweep()
        work()
    assert (texts(memory), len(model_server.requests), DBTaskResult.objects.count()) == ([TABS], 1, 1)
    assert learn_now(talk.conversation) is None


def test_a_later_run_reads_only_the_new_messages(talk, model_server):
    learn(talk.conversation)
    talk.user("Something new.")
    learn(talk.conversation)
    assert "Something new." in model_server.requests[1].text
    assert TABS not in model_server.requests[1].text


def test_a_long_chat_is_read_in_passages_that_fit_a_small_window(memory, talk, model_server):
    model_server.connect(memory, window=2_048)
    for number in range(8):
        talk.user(f"Start{number}. " + "word " * 150 * number + f"End{number}.")
    learn(talk.conversation)

    read = "\n".join(request.text for request in model_server.requests)
    assert all(read.count(f"{mark}{number}.") == 1 for number in range(8) for mark in ("Start", "End"))
    assert (
        max(len(request.text) // 4 + request.body["max_tokens"] for request in model_server.requests) < 2_048
    )


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_its_calls_show_in_the_inspector_and_the_queue_holds_no_text(memory, talk, model_server, api):
    model_server.connect(memory, api=api)
    model_server.script(Answer(reply(found(TABS)), input_tokens=700, output_tokens=30))
    run = learn(talk.conversation)

    call = talk.conversation.calls.get()
    assert (call.purpose, call.end, call.input_tokens, run.tokens) == ("learning", "completed", 700, 730)
    assert texts(memory) == [TABS]
    assert "tabs" not in str(DBTaskResult.objects.values().get())


@pytest.mark.parametrize("settings", [{"enabled": False}, {"saves": "off"}, {"learning_enabled": False}])
def test_the_sweep_obeys_the_settings(memory, talk, settings):
    configure(memory, **settings)
    let_pass(talk.conversation, hours=1)
    sweep()
    assert not memory.learning_runs.exists()


def test_a_model_that_is_not_trusted_to_learn_does_so_only_on_request(memory, talk, model_server):
    model_server.connect(memory, learns=False)
    let_pass(talk.conversation, hours=1)
    sweep()
    assert not memory.learning_runs.exists()
    assert learn(talk.conversation).state == "done"


@pytest.mark.parametrize(
    ("source", "agent", "by_itself", "on_request"),
    [
        ("hook", {"learn_from_chats": True}, True, True),
        ("gateway", {"learn_from_chats": False}, False, False),
        ("hook", {"learn_from_chats": True, "role": Role.SCHEDULED}, False, False),
        ("log", {"learn_from_chats": True}, False, True),
        ("log", None, False, True),
    ],
)
def test_outside_chats_need_an_opt_in_and_logs_a_request(memory, talk, source, agent, by_itself, on_request):
    agent = agent and memory.agents.create(name="Codex", **agent)
    Conversation.objects.update(source=source, agent=agent)
    let_pass(talk.conversation, hours=1)
    sweep()

    assert memory.learning_runs.exists() == by_itself
    if on_request:
        assert learn(talk.conversation).state == "done"
    else:
        with refused(Code.READ_ONLY if agent.only_reads else Code.FORBIDDEN):
            learn_now(talk.conversation)


def test_learn_now_says_why_it_cannot(memory, talk):
    memory.tenant.model_connections.all().delete()
    with refused(Code.UNAVAILABLE, "needs a model"):
        learn_now(talk.conversation)
    project = remove_project(project=add_project(memory=memory, name="Kiln"))
    with refused(Code.CONFLICT, "project was removed"):
        learn_now(Talk(memory, project=project).conversation)


def test_the_daily_cap_stops_it_and_outlives_the_chat(memory, talk, model_server, settings):
    settings.LEARNING_DAILY_TOKENS = 1_000
    model_server.script(Answer(reply(), input_tokens=900))
    learn(talk.conversation)
    talk.conversation.delete()
    later = Talk(memory)
    later.user(TABS)

    assert "1,000 tokens a day" in learn(later.conversation).error
    assert (len(model_server.requests), later.conversation.learned_through) == (1, 0)
    LearningRun.objects.update(alive_at=timezone.now() - timedelta(hours=25))
    assert learn(later.conversation).state == "done"


@pytest.mark.parametrize("broken", ['{"notes": [{"text": "I pre', "Sure!", '{"notes": 3}', "[]", ""])
def test_broken_json_is_tried_once_more_and_then_passed_over(memory, talk, model_server, broken):
    model_server.default = broken
    run = learn(talk.conversation)
    assert (run.state, run.passed_over, len(model_server.requests)) == ("done", 2, 2)
    assert not memory.proposals.exists()


def test_json_in_a_fence_with_odd_entries_is_still_read(memory, talk, model_server):
    model_server.script(f"<think>{{</think>```json\n{reply(7, {'text': 7}, found(TABS))}\n```")
    learn(talk.conversation)
    assert texts(memory) == [TABS]


def test_a_provider_error_loses_nothing_and_is_retried_after_a_pause(memory, talk, model_server):
    model_server.script(WRONG_KEY, reply(found(TABS)))
    run = learn(talk.conversation)
    assert (run.state, talk.conversation.calls.get().end) == ("failed", "error")
    assert "key" in run.error

    let_pass(talk.conversation, hours=1)
    sweep()
    assert memory.learning_runs.count() == 1
    memory.learning_runs.update(finished_at=timezone.now() - 2 * runs.PAUSE_AFTER_FAILURE)
    sweep()
    work()
    assert texts(memory) == [TABS]


def test_switching_memory_off_while_the_model_thinks_keeps_nothing(memory, talk, model_server):
    model_server.script(meanwhile(lambda: Memory.objects.update(enabled=False), reply(found(TABS))))
    assert "Memory is off" in learn(talk.conversation).error
    assert (texts(memory), talk.conversation.learned_through) == ([], 0)


def test_deleting_the_chat_while_the_model_thinks_keeps_nothing(memory, talk, model_server):
    model_server.script(meanwhile(Conversation.objects.all().delete, reply(found(TABS))))
    learn_now(talk.conversation)
    work()
    assert (texts(memory), memory.learning_runs.get().state) == ([], "failed")


def test_a_fault_between_two_notes_commits_neither_and_logs_no_text(
    memory, talk, model_server, monkeypatch, caplog
):
    talk.user("I keep bees.")
    model_server.default = reply(found(TABS), found("I keep bees."))
    keep = reading.keep

    def fail_on_the_second(*, caller, vetted):
        if memory.notes.exists():
            raise RuntimeError(vetted.draft.text)
        return keep(caller=caller, vetted=vetted)

    with monkeypatch.context() as patch:
        patch.setattr(reading, "keep", fail_on_the_second)
        assert learn(talk.conversation).state == "failed"
    assert (texts(memory), talk.conversation.learned_through) == ([], 0)
    assert "RuntimeError" in caplog.text
    assert "bees" not in caplog.text + str(DBTaskResult.objects.values().get())

    learn(talk.conversation)
    assert texts(memory) == ["I keep bees.", TABS]


def test_a_worker_that_was_given_up_on_writes_nothing_when_it_wakes(memory, talk, model_server, monkeypatch):
    monkeypatch.setattr(reading, "HEARTBEAT_SECONDS", 600)
    release = threading.Event()
    model_server.script(Answer(reply(found("Prefers tabs.", TABS)), hold=release), reply(found(TABS)))
    learn_now(talk.conversation)
    slow = threading.Thread(target=lambda: (work(), connections.close_all()))
    slow.start()
    wait_until(lambda: model_server.requests)

    fall_silent()
    sweep()
    work()
    release.set()
    slow.join()
    run = memory.learning_runs.get()
    assert (texts(memory), run.state, run.saved, run.attempt) == ([TABS], "done", 1, 2)


def test_a_slow_model_keeps_its_lease(memory, talk, model_server, monkeypatch):
    monkeypatch.setattr(reading, "HEARTBEAT_SECONDS", 0.02)

    def outlast_the_lease():
        fall_silent()
        wait_until(lambda: LearningRun.objects.get().alive_at > timezone.now() - runs.LEASE)
        sweep()

    model_server.script(meanwhile(outlast_the_lease, reply(found(TABS))))
    assert (learn(talk.conversation).attempt, texts(memory)) == (1, [TABS])


def test_several_workers_and_repeated_tasks_take_effect_once(memory, talk, model_server):
    model_server.default = reply(found(TABS))
    run = learn_now(talk.conversation)
    for _ in range(3):
        runs.learn.enqueue(str(run.pk))
    workers = [threading.Thread(target=lambda: (work(), connections.close_all())) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()

    assert (len(model_server.requests), memory.changes.count()) == (1, 1)
    assert DBTaskResult.objects.successful().count() == 4


def test_a_waiting_task_is_left_alone_and_a_lost_one_is_queued_again(memory, talk):
    learn_now(talk.conversation)
    fall_silent()
    sweep()
    DBTaskResult.objects.get().claim("a worker that died")
    sweep()
    assert DBTaskResult.objects.ready().count() == 1


def test_a_run_that_keeps_killing_its_worker_is_given_up(memory, talk):
    learn_now(talk.conversation)
    memory.learning_runs.update(state="running", attempt=runs.ATTEMPTS)
    fall_silent()
    sweep()
    assert "interrupted 3 times" in memory.learning_runs.get().error


@pytest.mark.real_model
def test_the_tiny_model_keeps_to_the_schema_and_a_plain_statement_is_learned(memory, tiny_model):
    tiny_model.connect(memory)
    talk = Talk(memory)
    talk.user("I hate long meetings.")
    talk.answer("Understandable.")
    run = learn(talk.conversation)

    assert (run.state, run.passed_over) == ("done", 0)
    assert "meetings" in memory.proposals.earliest("created_at").text
