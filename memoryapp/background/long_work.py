"""Runs long operations in a child process. In a thread, they would keep the interpreter from requests."""

import os
import subprocess
import sys
import threading

QUEUE = "operations"


def run_long_work(stop: threading.Event) -> None:
    from django.db import connection
    from django_tasks_db.models import DBTaskResult

    from memoryapp.memory.operations import resume_abandoned

    resume_abandoned()
    if not DBTaskResult.objects.ready().filter(queue_name=QUEUE).exists():
        return
    command = [sys.executable, "-P", "-m", __name__, connection.settings_dict["NAME"]]
    connection.close()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True) as child:
        while child.poll() is None:
            if stop.wait(0.1):
                # The next start takes the work up again.
                child.kill()
                return
    if child.returncode:
        raise ChildProcessError(f"The process for long work ended with status {child.returncode}.")


def _work_off_queue(database: str) -> None:
    import django
    from django.conf import settings

    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    settings.DATABASES["default"]["NAME"] = database
    django.setup()
    from memoryapp.background.worker import run_ready_tasks
    from memoryapp.processes import join_home

    join_home(settings.HOME, "task")
    run_ready_tasks(threading.Event(), QUEUE)


if __name__ == "__main__":
    _work_off_queue(sys.argv[1])
