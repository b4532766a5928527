"""Fifty writers beside two hundred open answer streams, on loopback, on each database."""

import argparse
import re
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.benchmarks.several_servers import measure_servers
from tests.support.app import App
from tests.support.model_server import Answer, ModelServer
from tests.support.pages_over_http import page_session, start_chat
from tests.support.postgres import running_postgres
from tests.support.site import wait_until

WRITES_EACH = 20
NOTE_TOKENS = 10
# Each round, half of the writes compete for a budget that has room for half of them.
BUDGET_SHARE = 0.25


def write_all_at_once(app, writers, label):
    def write(writer):
        results = []
        for number in range(WRITES_EACH):
            text = f"{label} {writer} {number} ".ljust(NOTE_TOKENS * 4, "x")
            began = time.perf_counter()
            reply = app.api.post("/notes", json={"text": text, "send": ("always", "relevant")[number % 2]})
            outcome = "saved" if reply.status_code == 201 else reply.json()["error"]["code"]
            results.append((outcome, time.perf_counter() - began))
        return results

    room = int(writers * WRITES_EACH * BUDGET_SHARE)
    budget = tokens_sent_always(app) + room * NOTE_TOKENS
    app.api.patch("/settings", json={"memory": {"budget": budget}}).raise_for_status()
    with ThreadPoolExecutor(writers) as pool:
        outcomes, seconds = zip(
            *(row for rows in pool.map(write, range(writers)) for row in rows), strict=True
        )
    counts = Counter(outcomes)
    failed = len(outcomes) - counts["saved"] - counts["over_budget"]
    used = tokens_sent_always(app)
    median, p99 = statistics.median(seconds), statistics.quantiles(seconds, n=100)[-1]
    print(
        f"  {label}: {dict(counts)}, {failed} failed; {used:,} of {budget:,} tokens; "
        f"median {median * 1000:.0f} ms, p99 {p99 * 1000:.0f} ms"
    )
    return median, failed == 0 and used == budget


def tokens_sent_always(app):
    return app.api.post("/recall", json={"message": "", "dry_run": True}).json()["tokens"]


def measure(database_url, *, writers, streams):
    finish = threading.Event()
    with ExitStack() as running:
        model = running.enter_context(ModelServer())
        model.default = Answer("Firstly and lastly", hold=finish)
        app = running.enter_context(
            App(running.enter_context(tempfile.TemporaryDirectory()), DATABASE_URL=database_url)
        )
        app.env |= model.environment()
        session = running.enter_context(page_session(app.start()))
        alone, held_alone = write_all_at_once(app, writers, "alone")

        open_streams = []
        for number in range(streams):
            page = session.get(start_chat(session, f"Question {number}")).text
            address = re.search(r"/chat/turns/[\w-]+/stream/", page)[0]
            open_streams.append(running.enter_context(session.stream("GET", address, timeout=600)))
        wait_until(lambda: len(model.requests) == streams, seconds=300)
        beside, held_beside = write_all_at_once(app, writers, "beside")

        finish.set()
        ended = sum(b"event: end" in stream.read() for stream in open_streams)
        print(f"  {ended} of {streams} streams ran to their end; median write: {beside / alone:.2f}x")
    return held_alone and held_beside and ended == streams


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writers", type=int, default=50)
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--only", choices=("sqlite", "postgresql", "servers"))
    sizes = vars(parser.parse_args())
    only, held = sizes.pop("only"), True
    with running_postgres() as postgres:
        parts = {
            "sqlite": lambda: measure(None, **sizes),
            "postgresql": lambda: measure(postgres.new_database(), **sizes),
            "servers": lambda: measure_servers(postgres.new_database(), **sizes),
        }
        for name in [only] if only else parts:
            print(name)
            held &= parts[name]()
    sys.exit(0 if held else "A write failed, a stream broke, a hook was wrong or the budget was missed.")


if __name__ == "__main__":
    main()
