import threading

from django_tasks import task

from memoryapp.background import supervisor
from memoryapp.background.jobs import WEB_JOBS, WORKER_JOBS
from memoryapp.background.supervisor import Job, Supervisor
from memoryapp.tasks import stop_event
from tests.support.site import wait_until


@task(queue_name="learning")
def until_shutdown():
    return stop_event().wait(60)


@task()
def short():
    pass


def status(result):
    result.refresh()
    return result.status


def queue_jobs(jobs):
    return [job for job in jobs if job.name.endswith(" tasks")]


def test_a_job_that_fails_runs_again(monkeypatch):
    runs, succeeded = [], threading.Event()

    def flaky(stop):
        runs.append("web")
        if len(runs) < 3:
            raise RuntimeError
        succeeded.set()

    monkeypatch.setattr(supervisor, "FIRST_RETRY_SECONDS", 0.01)
    running = Supervisor([Job("flaky", flaky)])

    running.start()
    assert succeeded.wait(30)
    running.stop()

    assert runs == ["web"] * 3


def test_a_server_without_a_worker_runs_none_of_the_workers_jobs(site):
    names = {thread.name for thread in threading.enumerate()}

    assert {"chat turns", "downloads tasks"} <= names
    assert not names & {job.name for job in WORKER_JOBS}


def test_every_queue_has_one_thread(settings):
    names = [job.name for job in queue_jobs(WEB_JOBS + WORKER_JOBS)]

    assert sorted(names) == sorted(f"{queue} tasks" for queue in settings.TASK_QUEUES)


def test_a_long_task_holds_up_no_short_one_and_hears_of_shutdown(transactional_db):
    running = Supervisor(queue_jobs(WORKER_JOBS))
    long = until_shutdown.enqueue()
    running.start()
    try:
        wait_until(lambda: status(long) == "RUNNING")
        quick = short.enqueue()
        wait_until(lambda: status(quick) == "SUCCESSFUL")
        assert status(long) == "RUNNING"
    finally:
        running.stop()

    wait_until(lambda: status(long) == "SUCCESSFUL")
    assert long.return_value is True
