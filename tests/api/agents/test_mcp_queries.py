import json
import logging

import pytest

from memoryapp.memory.projects import add_project
from memoryapp.models import Saves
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

    def queries_of_a_save(text):
        memory.agents.update(last_seen_at=None)
        caplog.clear()
        with caplog.at_level(logging.DEBUG, "django.db.backends"):
            assert answer in save(text)
        # Background jobs poll meanwhile, in other threads than those that serve requests.
        return [record.getMessage() for record in caplog.records if record.threadName.startswith("agents_")]

    save("The shed is locked.")
    # The server has threads of its own, and only Django's log sees the queries of them all.
    settings.DEBUG = True
    # A request that meets a background job's write asks again.
    served = min(map(queries_of_a_save, ["Fire at cone six.", "Wedge clay first.", "Sweep up."]), key=len)

    assert not memory.proposals.filter(project=None).exists()
    assert 0 < len(served) <= 30, served
