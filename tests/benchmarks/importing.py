"""How an import's time grows with its size: reading, checking for secrets, planning and saving.

Run with `python -m tests.benchmarks.importing`. It fails when ten times the notes take over 12 times as long.
"""

import gc
import os
import statistics
import sys
import time

import django

SIZES = (1_000, 10_000)
ROUNDS = 3
MOST = 12


def reply_of(size):
    lines = ["## Preferences"]
    for number in range(size):
        lines += ["## Projects"] if number == size // 10 else []
        lines.append(
            f"[2025-03-{number % 28 + 1:02}] - Kiln {number} fires its stoneware at dawn on weekdays."
        )
    return "\n".join(lines)


def seconds_to_import(size):
    from django.db import transaction

    from memoryapp.accounts.people import owner_memory
    from tests.support.imports import import_into

    content, memory = reply_of(size), owner_memory()
    gc.collect()
    # Rolled back, so that every run starts from an empty memory.
    with transaction.atomic():
        start = time.process_time()
        import_into(memory, content)
        seconds = time.process_time() - start
        assert memory.notes.count() == size
        transaction.set_rollback(True)
    return seconds


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.core.management import call_command

    call_command("migrate", verbosity=0)
    seconds_to_import(100)  # Loads what is loaded on first use.
    rounds = [[seconds_to_import(size) for size in SIZES] for _ in range(ROUNDS)]
    small, large = (statistics.median(runs) for runs in zip(*rounds, strict=True))
    print(f"CPU seconds for 1,000 notes: {small:.2f}; for 10,000: {large:.2f}; ratio {large / small:.1f}")
    return large / small > MOST


if __name__ == "__main__":
    sys.exit(main())
