import signal
import threading

import click

from memoryapp.cli.support import set_up


@click.command()
def command() -> None:
    """Run background work, such as learning, in a process of its own."""
    set_up()
    from django.db import connections

    from memoryapp.background.jobs import WORKER_JOBS
    from memoryapp.background.supervisor import Supervisor

    connections.close_all()
    stopped = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stopped.set())
    supervisor = Supervisor(WORKER_JOBS)
    supervisor.start()
    click.echo("The worker is running. Stop it with Ctrl+C.")
    while not stopped.wait(1):
        pass
    supervisor.stop()
