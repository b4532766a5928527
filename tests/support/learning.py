import json
import threading
from datetime import timedelta

from django.db.models import F

from memoryapp.background.worker import run_ready_tasks
from memoryapp.learning.runs import learn_now


def found(text, quote=None, kind="preference", category="none"):
    return {"quote": quote or text, "text": text, "kind": kind, "category": category}


def reply(*notes):
    return json.dumps({"notes": notes})


def work():
    """Run what is queued, through the real worker. The test needs a transactional database."""
    run_ready_tasks(threading.Event())


def learn(conversation):
    run = learn_now(conversation)
    work()
    run.refresh_from_db()
    conversation.refresh_from_db()
    return run


def let_pass(conversation, **time):
    conversation.records.update(created_at=F("created_at") - timedelta(**time))
