"""Starting runs: on request, when a chat has gone quiet, and again after a worker has died."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django_tasks import TaskResultStatus, task
from django_tasks.exceptions import TaskResultDoesNotExist

from memoryapp.accounts.people import open_memories
from memoryapp.errors import Refusal
from memoryapp.learning.conditions import check_daily_cap, check_may_learn
from memoryapp.learning.passages import has_unread
from memoryapp.learning.reading import carry_out_run
from memoryapp.memory.agents.history import READABLE
from memoryapp.memory.locking import locked, touch
from memoryapp.models import Conversation, LearningRun, ModelCall, Record, Saves

# A run whose worker has been silent this long is given to another.
LEASE = timedelta(seconds=30)
ATTEMPTS = 3
PAUSE_AFTER_FAILURE = timedelta(hours=1)
# Switching learning on does not dig up older chats than this; Learn now still reads them.
LOOK_BACK = timedelta(days=7)

State = LearningRun.State


@task(queue_name="learning")
def learn(run_id: str) -> None:
    carry_out_run(UUID(run_id))


def learn_now(conversation: Conversation) -> LearningRun | None:
    """The run that will read it, or None when it has no new messages."""
    return _start(conversation, requested=True)


def sweep() -> None:
    """Any number of workers may run this at once."""
    for run in _silent_runs().select_related("memory"):
        _revive(run)
    for conversation in _quiet_conversations():
        with suppress(Refusal):
            _start(conversation, requested=False)


def _start(conversation: Conversation, *, requested: bool) -> LearningRun | None:
    memory = conversation.memory
    with locked(memory):
        current = memory.conversations.filter(pk=conversation.pk).first()
        if current is None:
            return None
        check_may_learn(current, requested=requested)
        if under_way := current.learning_runs.filter(finished_at=None).first():
            return under_way
        if not has_unread(current):
            return None
        check_daily_cap(memory)
        run = LearningRun(memory=memory, conversation=current, requested=requested)
        _enqueue(run)
        touch(memory)
    return run


def _enqueue(run: LearningRun) -> None:
    """The queue is a table, so the task commits with the run."""
    run.task_id = learn.using(priority=1 if run.requested else 0).enqueue(str(run.pk)).id
    run.state, run.alive_at = State.QUEUED, timezone.now()
    run.save()


def _silent_runs() -> QuerySet[LearningRun]:
    return LearningRun.objects.filter(finished_at=None, alive_at__lt=timezone.now() - LEASE)


def _revive(silent: LearningRun) -> None:
    with locked(silent.memory):
        run = _silent_runs().select_for_update().filter(pk=silent.pk).first()
        if run is None or (run.state == State.QUEUED and _is_in_queue(run)):
            return
        cut_off = ModelCall.objects.filter(
            conversation__learning_runs=run, purpose=ModelCall.Purpose.LEARNING, end=ModelCall.End.RUNNING
        )
        cut_off.update(end=ModelCall.End.INTERRUPTED)
        if run.attempt < ATTEMPTS:
            _enqueue(run)
            return
        run.state, run.finished_at = State.FAILED, timezone.now()
        run.error = f"Learning was interrupted {ATTEMPTS} times. Nothing was lost."
        run.save()
        touch(silent.memory)


def _is_in_queue(run: LearningRun) -> bool:
    try:
        return bool(learn.get_result(run.task_id).status == TaskResultStatus.READY)
    except TaskResultDoesNotExist:
        return False


def _quiet_conversations() -> QuerySet[Conversation]:
    """Narrows down cheaply; `check_may_learn` has the last word."""
    now = timezone.now()
    records = Record.objects.filter(conversation=OuterRef("pk"), position__gt=OuterRef("learned_through"))
    in_the_way = LearningRun.objects.filter(conversation=OuterRef("pk")).filter(
        Q(finished_at=None) | Q(state=State.FAILED, finished_at__gt=now - PAUSE_AFTER_FAILURE)
    )
    willing = open_memories().filter(enabled=True, learning_enabled=True).exclude(saves=Saves.OFF)
    return (
        Conversation.objects.filter(memory__in=willing, active_at__gt=now - LOOK_BACK)
        .filter(Q(source=Conversation.Source.CHAT) | Q(agent__learn_from_chats=True))
        .filter(
            Exists(records.filter(READABLE)),
            ~Exists(records.filter(created_at__gt=now - timedelta(minutes=settings.LEARNING_QUIET_MINUTES))),
            ~Exists(in_the_way),
        )
        .select_related("memory")
        .order_by("active_at")
    )
