"""Opening Review with 10,000 notes, against the same with 1,000: `python -m tests.benchmarks.review`."""

import os
import random
import time
from datetime import timedelta
from statistics import median

import django

SIZES = (1_000, 10_000)
ROUNDS = 30


def client_with(count):
    """One note in ten has a near copy, and one in ten is old enough to be unused."""
    from django.test import Client
    from django.utils import timezone

    from memoryapp.memory.notes import add_notes
    from memoryapp.memory.review.finding import look_further
    from tests.support.notes import USER
    from tests.support.recall_sets import empty_memory

    generator, memory, notes = random.Random(0), empty_memory(), []
    for number in range(count):
        words = [f"w{generator.randrange(50_000)}x" for _ in range(12)]
        text = f"{notes[-1]['text']} {words[0]}" if number % 10 == 9 else " ".join(words)
        age = timedelta(days=100 if number % 10 == 0 else 0)
        notes.append({"text": text, "send": "relevant", "created_at": timezone.now() - age})
    add_notes(memory=memory, actor=USER, notes=notes)
    started = time.process_time()
    while look_further(memory):
        pass
    seconds = time.process_time() - started
    print(f"{count:,} notes: {memory.review_items.count():,} items, found in {seconds:.1f} s")
    client = Client(SERVER_NAME="localhost")
    client.force_login(memory.user)
    return client


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.core.management import call_command

    call_command("migrate", verbosity=0)
    clients, times = [client_with(count) for count in SIZES], [[] for _ in SIZES]
    for _ in range(ROUNDS):
        for client, taken in zip(clients, times, strict=True):
            started = time.process_time()
            assert b"review-item" in client.get("/memory/review/").content
            taken.append(time.process_time() - started)
    small, large = map(median, times)
    print(f"Review: {1000 * small:.0f} ms and {1000 * large:.0f} ms of processor time, {large / small:.2f}×")


main()
