"""The real server and its worker, killed while the model is answering."""

import json
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from memoryapp.learning.passages import MESSAGES_PER_PASSAGE
from tests.support.app import App
from tests.support.learning import found, reply
from tests.support.model_server import Answer
from tests.support.site import wait_until

TABS, BEES = "I prefer tabs.", "I keep bees."
SEED = """
import json, sys
from memoryapp.cli.support import set_up
set_up()
from memoryapp.accounts.people import owner_memory
from memoryapp.context.records import append_record
memory = owner_memory()
chat = memory.conversations.create(source="chat")
for text in json.load(sys.stdin):
    append_record(conversation=chat, kind="user", text=text)
"""


def query(app, statement):
    with closing(sqlite3.connect(app.home / "memoryapp.sqlite3", timeout=30)) as database, database:
        return database.execute(statement).fetchall()


@pytest.mark.own_process
def test_killing_the_server_in_the_middle_neither_loses_nor_doubles_a_note(tmp_path, model_server):
    model_server.script(reply(found(TABS)), Answer(reply(found(BEES)), hold=threading.Event()))
    # Read again, the first passage would give its note a second time, in other words.
    model_server.default = reply(found("Tabs, always.", TABS), found(BEES))
    messages = [TABS, *["Hello."] * (MESSAGES_PER_PASSAGE - 1), BEES]

    with App(tmp_path, LEARNING_QUIET_MINUTES=0) as app:
        app.env |= model_server.environment()
        app.cli("config", "memory.saves", "auto")
        subprocess.run(
            [sys.executable, "-c", SEED], input=json.dumps(messages), env=app.env, text=True, check=True
        )
        app.start()
        wait_until(lambda: len(model_server.requests) == 2, seconds=120)
        app.kill()
        assert query(app, "SELECT text FROM memoryapp_note") == [(TABS,)]

        # In place of waiting for the dead worker's lease to run out.
        query(app, "UPDATE memoryapp_learningrun SET alive_at = datetime(alive_at, '-1 minute')")
        app.start()
        wait_until(lambda: query(app, "SELECT state FROM memoryapp_learningrun") == [("done",)], seconds=120)

        assert sorted(note["text"] for note in app.api.get("/notes").json()["items"]) == [BEES, TABS]
        assert app.api.get("/changes").json()["count"] == 2
        assert TABS not in model_server.requests[2].text
        ends = query(app, 'SELECT "end" FROM memoryapp_modelcall ORDER BY number')
        assert ends == [("completed",), ("interrupted",), ("completed",)]
