import threading

from memoryapp.background import supervisor
from memoryapp.background.supervisor import Job, Place, Supervisor


def test_a_job_that_fails_runs_again_and_other_places_jobs_do_not_run(monkeypatch):
    runs, succeeded = [], threading.Event()

    def flaky(stop):
        runs.append("web")
        if len(runs) < 3:
            raise RuntimeError
        succeeded.set()

    jobs = [
        Job("flaky", flaky, None, Place.WEB),
        Job("other", lambda stop: runs.append("worker"), 1, Place.WORKER),
    ]
    monkeypatch.setattr(supervisor, "all_jobs", lambda: jobs)
    monkeypatch.setattr(supervisor, "FIRST_RETRY_SECONDS", 0.01)
    running = Supervisor(Place.WEB)

    running.start()
    assert succeeded.wait(30)
    running.stop()

    assert runs == ["web"] * 3
