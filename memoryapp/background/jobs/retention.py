import threading

from memoryapp.background.supervisor import Job, Place
from memoryapp.context.calls import close_abandoned_calls
from memoryapp.context.retention import expire_old_text
from memoryapp.models import Memory


def expire(stop: threading.Event) -> None:
    close_abandoned_calls()
    for memory in Memory.objects.exclude(retention_days=0):
        if not stop.is_set():
            expire_old_text(memory=memory)


JOBS = [Job(name="retention", run=expire, every=3_600, place=Place.WORKER)]
