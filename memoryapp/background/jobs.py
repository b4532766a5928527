"""Every background thread: watchers, sweeps, and one for each queue of tasks."""

import threading
from collections.abc import Callable
from functools import partial

from django.conf import settings

from memoryapp.api.hooks.logs import read_followed_logs
from memoryapp.background import long_work
from memoryapp.background.embedding import embed_notes, fetch_model, warm_corpora
from memoryapp.background.notes_folder import follow_folder
from memoryapp.background.supervisor import Job
from memoryapp.background.worker import prune_results, run_ready_tasks
from memoryapp.chat.running.runner import Runner
from memoryapp.context.calls import close_abandoned_calls
from memoryapp.context.outline import prepare_outlines
from memoryapp.context.retention import expire_old_text
from memoryapp.context.usage.counting import count_usage
from memoryapp.conversations.search.indexing import index_waiting
from memoryapp.learning.repeats.finding import find_new_repeats
from memoryapp.learning.runs import sweep
from memoryapp.memory.importing.previews import expire_previews
from memoryapp.memory.operations import forget_finished
from memoryapp.memory.review.finding import look_further, memories_to_look_through
from memoryapp.models import Conversation, Memory
from memoryapp.models.deferred import finish_writes
from memoryapp.models.purging import purge_if_asked
from memoryapp.priority import give_way
from memoryapp.providers.downloads import download_model, prepare_fixed_model, requeue_abandoned

HOUR = 3_600
# Jobs that load slow libraries let the first page go ahead of them.
AFTER_START = 1
# Review is in no hurry, and leaves the processor to messages.
REVIEW_PAUSE = 0.2
# A local model is stored and loaded where it will answer, so its download is a web process's work.
WEB_QUEUE = download_model.queue_name


def expire(stop: threading.Event) -> None:
    close_abandoned_calls()
    for memory in Memory.objects.all():
        if not stop.is_set():
            expire_old_text(memory=memory)


def review_changes(stop: threading.Event) -> None:
    for memory in memories_to_look_through():
        while not stop.wait(REVIEW_PAUSE) and look_further(memory):
            pass


def between_steps(stop: threading.Event) -> Callable[[], bool]:
    """Lets prompts go first, and says whether to stop."""

    def should_stop() -> bool:
        give_way()
        return stop.is_set()

    return should_stop


def queue_job(queue: str) -> Job:
    return Job(f"{queue} tasks", partial(run_ready_tasks, queue=queue), every=1)


# In every web process.
WEB_JOBS = [
    Job("chat turns", Runner().run),
    Job("waiting writes", lambda _: finish_writes(), every=0.5),
    queue_job(WEB_QUEUE),
    Job(f"{long_work.QUEUE} tasks", long_work.run_long_work, every=0.5),
    Job("download sweep", lambda _: requeue_abandoned(), every=2),
    Job("fixed model", prepare_fixed_model, delay=AFTER_START),
    Job("embedding model", fetch_model, every=300, delay=AFTER_START),
    Job("recall warm-up", warm_corpora, delay=AFTER_START),
]
# In `memoryapp worker`, and in a web process unless it is told otherwise.
WORKER_JOBS = [
    *(queue_job(queue) for queue in settings.TASK_QUEUES if queue not in (WEB_QUEUE, long_work.QUEUE)),
    Job("learning sweep", lambda _: sweep(), every=20),
    Job("session logs", lambda _: read_followed_logs(), every=2),
    Job("notes folder", follow_folder, every=1),
    Job("embedding model for the worker", fetch_model, every=300, delay=AFTER_START),
    Job("embedding", embed_notes, every=2, delay=AFTER_START),
    Job(
        "search index",
        lambda stop: index_waiting(should_stop=between_steps(stop)),
        every=5,
        delay=AFTER_START,
    ),
    Job(
        "usage",
        lambda stop: count_usage(Conversation.objects.all(), should_stop=between_steps(stop)),
        every=60,
        delay=10,
    ),
    Job(
        "outlines",
        lambda stop: prepare_outlines(Conversation.objects.all(), should_stop=between_steps(stop)),
        every=60,
        delay=15,
    ),
    Job("review", review_changes, every=3, delay=AFTER_START),
    Job("repeats", find_new_repeats, every=5, delay=2 * AFTER_START),
    Job("retention", expire, every=HOUR),
    Job("purge", lambda _: purge_if_asked(), every=60, delay=10),
    Job("import previews", lambda _: expire_previews(), every=HOUR),
    Job("finished operations", lambda _: forget_finished(), every=HOUR),
    Job("task results", lambda _: prune_results(), every=6 * HOUR),
]
