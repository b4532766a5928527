import json
import logging
import shutil

import pytest

from memoryapp.memory.projects import add_project
from memoryapp.models import Saves
from memoryapp.models.deferred import finish_writes
from tests.support.talk import configure


@pytest.mark.parametrize(
    ("saves", "always_allow", "answer"),
    [(Saves.AUTO, False, "Saved"), (Saves.ASK, True, "Saved"), (Saves.ASK, False, "waits")],
)
def test_a_save_takes_at_most_30_queries(coder, memory, settings, caplog, saves, always_allow, answer):
    """The whole HTTP request, in a project and with a retry key. BEGIN, COMMIT and savepoints count."""
    configure(memory, saves=saves)
    memory.agents.update(always_allow=always_allow)
    add_project(memory=memory, path="/work/pottery")

    def save(text):
        arguments = {"text": text, "quote": f"Remember this: {text}"}
        params = {"name": "remember", "arguments": arguments, "_meta": {"claudecode/toolUseId": text}}
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        headers = {"Accept": "application/json, text/event-stream", "X-Memoryapp-Project": "/work/pottery"}
        return coder.post("/mcp", request, **headers).text

    save("The shed is locked.")
    memory.agents.update(last_seen_at=None)
    # For a minute after any write has had to wait, a save takes the lock once more.
    finish_writes()
    shutil.rmtree(settings.HOME / "waiting-writes", ignore_errors=True)
    # The server has threads of its own, and only Django's log sees the queries of them all.
    settings.DEBUG = True
    with caplog.at_level(logging.DEBUG, "django.db.backends"):
        assert answer in save("Fire at cone six.")

    assert not memory.proposals.filter(project=None).exists()
    # Background jobs poll meanwhile, in other threads than those that serve requests.
    served = [record for record in caplog.records if record.threadName.startswith("agents_")]
    assert 0 < len(served) <= 30, [record.getMessage() for record in served]
