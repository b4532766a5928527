"""CPU time to open places in a Trajectory of 20,000 records, against one of 200."""

import statistics
import time

from django.test import Client

from memoryapp.accounts.people import owner_memory
from memoryapp.context.records import claim
from tests.benchmarks.inspector.logs import claude_lines
from tests.support.logs import add_log, jsonl

TARGET = 2
ROUNDS = 15
# Each call brings three records, and every tenth a message too.
CALLS = (65, 6_452)


def run():
    memory = owner_memory()
    client = Client(headers={"Host": "localhost"})
    client.force_login(memory.user)

    def milliseconds(conversation, place=""):
        start = time.process_time()
        assert client.get(f"/inspector/{conversation.pk}/trajectory/?{place}").status_code == 200
        return 1_000 * (time.process_time() - start)

    logs = (jsonl(claude_lines(calls, 1_000)).replace(b"claude-x", b"claude-opus-4-5") for calls in CALLS)
    short, long = (add_log(memory, log).conversation for log in logs)
    milliseconds(short)
    print(f"{long.records.count():,} records: {milliseconds(long):.0f} ms at the first look")
    claim(long)
    print(f"{milliseconds(long):.0f} ms at the first look after a change")
    for place in ("", "turn=320", "record=15000", "call=6300", "page=last", "order=cost"):
        rounds = [(milliseconds(short), milliseconds(long, place)) for _ in range(ROUNDS)]
        few, many = map(statistics.median, zip(*rounds, strict=True))
        print(f"?{place}: {many:.0f} against {few:.0f} ms = {many / few:.2f}x (target {TARGET}x)")
