"""Recall and the prompt hook in a large home: idle, and during an import, an erase and a Clear all.

It fails if either ever fails, or if a 99th percentile is over ten times the idle median.
"""

import argparse
import itertools
import math
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import django

from tests.benchmarks.hook import PLACES, THINGS
from tests.support.agents import hook_event
from tests.support.app import COMMAND, App
from tests.support.pages_over_http import page_session
from tests.support.site import wait_until

MOST = 10
SECRET = "The quokka ferry leaves from pier nine"
PART_BYTES = 6_000
PARTS_PER_CONVERSATION = 1_000
CALLS_PER_SESSION = 20


def notes_file(first, count):
    chance = random.Random(first)
    return "\n".join(
        f"- The {chance.choice(THINGS)} number {number} belongs to {chance.choice(PLACES)}."
        for number in range(first, first + count)
    )


def fill_with_records(app, megabytes):
    """One tool result in each conversation holds the note that will be erased."""
    os.environ.update(MEMORYAPP_HOME=str(app.home), DJANGO_SETTINGS_MODULE="config.settings")
    django.setup()
    from django.db import connection

    from memoryapp.accounts.people import owner_memory
    from memoryapp.models import Part
    from memoryapp.models.purging import database_bytes

    chance = random.Random(3)
    texts = [" ".join(chance.choices(THINGS + PLACES, k=PART_BYTES // 5))[:PART_BYTES] for _ in range(50)]
    while database_bytes() < megabytes * 10**6:
        conversation = owner_memory().conversations.create(source="log")
        fields = {"conversation": conversation, "slice": "messages", "kind": "tool_result", "tokens": 1_500}
        Part.objects.bulk_create(
            Part(number=number, digest=str(number), text=chance.choice(texts) if number else SECRET, **fields)
            for number in range(PARTS_PER_CONVERSATION)
        )
    connection.close()


class Probes:
    def __init__(self, app):
        self.app, self.numbers = app, itertools.count()
        self.api = app.client(app.cli("token", "create", "probe"))

    def message(self):
        number = next(self.numbers)
        prompt = f"Where does the {THINGS[number % 10]} go after {PLACES[number % 7]}?"
        return prompt, number // CALLS_PER_SESSION

    def recall(self):
        prompt, session = self.message()
        return self.api.post("/recall", json={"message": prompt, "conversation": f"r{session}"}).is_success

    def hook(self):
        prompt, session = self.message()
        event = hook_event("UserPromptSubmit", f"h{session}", prompt=prompt, cwd=str(self.app.folder))
        command = [COMMAND, "hook", "--client", "claude-code", "--home", str(self.app.home)]
        done = subprocess.run(command, input=event, env=self.app.env, capture_output=True, text=True)
        return not (done.returncode or done.stderr)

    def during(self, work):
        """For each probe, its times in milliseconds and its failures; and how long the work took."""
        stop, started = threading.Event(), time.perf_counter()

        def repeat(probe, pause):
            times, failures = [], 0
            while not stop.wait(pause):
                start = time.perf_counter()
                failures += not probe()
                times.append((time.perf_counter() - start) * 1_000)
            return sorted(times), failures

        with ThreadPoolExecutor() as pool:
            running = {
                "recall": pool.submit(repeat, self.recall, 0.05),
                "hook": pool.submit(repeat, self.hook, 0.2),
            }
            try:
                work()
                seconds = time.perf_counter() - started
                # Whatever the work leaves for the next request counts too.
                time.sleep(1)
            finally:
                stop.set()
        return {name: future.result() for name, future in running.items()}, seconds


def phases(app, pages, notes):
    def query(sql):
        with closing(sqlite3.connect(app.home / "memoryapp.sqlite3")) as database:
            return database.execute(sql).fetchone()[0]

    def wait_for_operations():
        while query("SELECT count(*) FROM memoryapp_operation WHERE finished_at IS NULL"):
            time.sleep(0.2)

    def live():
        return query("SELECT count(*) FROM memoryapp_note WHERE deleted_at IS NULL")

    def import_():
        file = ("more.txt", notes_file(notes, notes))
        preview = pages.post("/memory/import/", files={"uploads": file}).headers["Location"]
        pages.get(preview).raise_for_status()
        pages.post(f"{preview}save/")
        wait_for_operations()
        assert live() == 2 * notes + 1

    def erase():
        assert app.api.delete(f"/notes/{note['id']}?erase=true").status_code == 204

    def clear_all():
        pages.post("/memory/clear/", data={"count": live()})
        wait_for_operations()
        assert live() == 0

    note = app.api.post("/notes", json={"text": SECRET}).json()
    # Idle means that Review, too, has been through the first import.
    unreviewed = "SELECT count(*) FROM memoryapp_note WHERE revision > "
    unreviewed += "(SELECT coalesce(max(revision), -1) FROM memoryapp_reviewprogress)"
    wait_until(lambda: not query(unreviewed), seconds=3_600)
    yield from {"idle": lambda: time.sleep(15), "import": import_, "erase": erase}.items()
    assert query("SELECT count(*) FROM memoryapp_part WHERE text LIKE '%quokka%'") == 0
    yield "Clear all", clear_all


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=20_000, help="held at the start, and imported")
    parser.add_argument("--megabytes", type=int, default=600)
    parser.add_argument("--hybrid", action="store_true", help="use the embedding model; it takes far longer")
    options = parser.parse_args()
    model, idle, has_failed = None if options.hybrid else "off", {}, False
    with tempfile.TemporaryDirectory() as folder, App(Path(folder), EMBEDDING_MODEL=model) as app:
        app.cli("connect", "claude-code", "--yes")
        app.cli("import", "-", stdin=notes_file(0, options.notes))
        fill_with_records(app, options.megabytes)
        probes = Probes(app.start())
        if options.hybrid:
            with closing(sqlite3.connect(app.home / "memoryapp.sqlite3")) as database:
                count = "SELECT count(*) FROM memoryapp_notevector"
                wait_until(lambda: database.execute(count).fetchone()[0] >= options.notes, seconds=3_600)
        with page_session(app) as pages:
            assert probes.recall()
            assert probes.hook()
            for phase, work in phases(app, pages, options.notes):
                results, seconds = probes.during(work)
                print(f"{phase}: {seconds:.1f} s, load average {os.getloadavg()[0]:.1f}")
                for name, (times, failures) in results.items():
                    median, p99 = statistics.median(times), times[math.ceil(len(times) * 0.99) - 1]
                    ratio = p99 / idle.setdefault(name, median)
                    has_failed |= bool(failures) or ratio > MOST
                    print(
                        f"  {name}: {len(times)} calls, {failures} failed; median {median:.0f} ms, "
                        f"p99 {p99:.0f} ms ({ratio:.1f}x the idle median), longest {times[-1]:.0f} ms",
                        flush=True,
                    )
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
