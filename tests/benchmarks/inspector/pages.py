"""CPU time to answer for the inspector's pages, for 2,000 calls against 20."""

import statistics
import time

from django.test import Client

from memoryapp.accounts.people import owner_memory
from tests.benchmarks.inspector.logs import claude_lines
from tests.support.logs import add_log, jsonl

TARGET = 3
ROUNDS = 25


def run():
    memory = owner_memory()
    client = Client(headers={"Host": "localhost"})
    client.force_login(memory.user)
    short, long = (add_log(memory, jsonl(claude_lines(calls, 1_000))).conversation for calls in (20, 2_000))
    for page in ("", "?view=table", "trajectory/"):
        times = {short: [], long: []}
        for _ in range(ROUNDS):
            for conversation, taken in times.items():
                start = time.process_time()
                response = client.get(f"/inspector/{conversation.pk}/{page}")
                taken.append(1_000 * (time.process_time() - start))
                assert response.status_code == 200
        few, many = (statistics.median(taken) for taken in times.values())
        print(f"/{page}: {few:.0f} ms for 20, {many:.0f} ms for 2,000 = {many / few:.2f}x (target {TARGET}x)")
