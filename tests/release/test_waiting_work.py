"""Tasks and queued writes are stored by their function's name, and may be waiting at an upgrade."""

import gzip
import inspect
import json
import sqlite3
from contextlib import closing
from uuid import uuid4

import pytest
from django.utils.module_loading import import_string

from tests.release.freeze import RELEASES
from tests.support.site import wait_until

# All that releases 1.0.0 and 1.1.0 could store, with the arguments.
WRITES = {
    "memoryapp.api.hooks.delivery._save_confirmation": ["delivery"],
    "memoryapp.api.hooks.delivery._save_verdict": ["receipt_id", "discarded"],
    "memoryapp.api.hooks.sessions._save_session": ["conversation_id", "fields"],
    "memoryapp.api.hooks.sessions.record_text": ["conversation_id", "prompt"],
    "memoryapp.context.privacy._save_as_private": ["conversation_id"],
    "memoryapp.context.records._save_conversation": ["fields"],
    "memoryapp.memory.locating._save_news": ["project_id", "old", "new"],
    "memoryapp.recall.ledger.change_ledger": ["change"],
    "memoryapp.recall.receipts.save_receipt": ["receipt"],
}
TASKS = {
    "memoryapp.chat.learning.runs.learn": ("learning", [str(uuid4())]),
    "memoryapp.chat.setup.downloads.download_model": ("downloads", [999]),
    "memoryapp.memory.operations.run_operations": ("operations", [str(uuid4())]),
    "memoryapp.recall.status.switch_model": ("downloads", [False]),
}


@pytest.mark.parametrize("name", WRITES)
def test_a_queued_write_still_finds_its_function(name):
    write = import_string(name)

    inspect.signature(write).bind(**dict.fromkeys(WRITES[name]))
    # Those who read the queue look for the name that the function has now.
    assert f"{write.__module__}.{write.__name__}" == name


def test_waiting_tasks_run_after_an_upgrade(empty_app):
    database = empty_app.home / "memoryapp.sqlite3"
    empty_app.home.mkdir()
    database.write_bytes(gzip.decompress((RELEASES / "1.1.0/database.sqlite3.gz").read_bytes()))
    # Release 1.0.0 had one task, on the default queue.
    tasks = [*TASKS.items(), ("memoryapp.chat.learning.runs.learn", ("default", [str(uuid4())]))]
    with closing(sqlite3.connect(database, isolation_level=None)) as file:
        file.execute("DELETE FROM django_tasks_database_dbtaskresult")
        for path, (queue, arguments) in tasks:
            file.execute(
                """INSERT INTO django_tasks_database_dbtaskresult (
                    id, task_path, queue_name, args_kwargs, status, priority, backend_name,
                    run_after, enqueued_at, exception_class_path, traceback, worker_ids)
                VALUES (?, ?, ?, ?, 'READY', 0, 'default', '2020-01-01', '2020-01-01', '', '', '[]')""",
                [uuid4().hex, path, queue, json.dumps({"args": arguments, "kwargs": {}})],
            )

        def outcomes():
            query = "SELECT status, traceback FROM django_tasks_database_dbtaskresult WHERE run_after < ?"
            return file.execute(query, ["2021-01-01"]).fetchall()

        empty_app.start()
        wait_until(lambda: not {status for status, _ in outcomes()} & {"READY", "RUNNING"})

        assert outcomes() == [("SUCCESSFUL", "")] * len(tasks)
