"""How long a search takes. The sides take turns on the same messages, so a busy machine slows them alike."""

import http.client
import json
import math
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

from django.conf import settings
from django.db import connection

from memoryapp.accounts.tokens import create_token
from memoryapp.models import NoteVector
from memoryapp.recall.backlog import embed_backlog
from memoryapp.recall.corpora import drop_cached
from memoryapp.recall.snapshots import snapshots_since
from memoryapp.recall.status import current_embedder
from tests.benchmarks.recall.peers import MODEL_FILES
from tests.benchmarks.recall.stores import many_notes, some_messages
from tests.support.app import App
from tests.support.recall_sets import empty_memory, fill, sent_for

ROUNDS, MESSAGES_PER_ROUND = 6, 10
OURS = "memoryapp"
OVER_HTTP = "memoryapp, POST /recall with its receipt"


class Timing(NamedTuple):
    """In seconds. Processor time is the one to trust on a busy machine."""

    wall: float
    processor: float

    def __str__(self):
        return f"{self.wall * 1000:.2f} ms ({self.processor * 1000:.2f})"

    def times(self, other):
        return f"{self.wall / other.wall:.1f}× ({self.processor / other.processor:.1f})"


def report(peers, sizes, *, quick):
    for count in sizes:
        memory = _store_of(count)
        sides = {OURS: _searching(memory)} | (_peer_sides(peers, many_notes(count), quick) if peers else {})
        with _server(memory) as (post, app):
            medians = _medians({OVER_HTTP: _timing(post, _processor_clock(app.process.pid))} | sides)
        print(f"\n| {count:,} notes | Median (processor time) | ÷ memoryapp | ÷ POST /recall |")
        print("|---|---|---|---|")
        for name, timing in medians.items():
            ratios = f"{timing.times(medians[OURS])} | {timing.times(medians[OVER_HTTP])}"
            print(f"| {name} | {timing} | {ratios} |", flush=True)


def report_scale():
    small, large = _store_of(10_000), _ten_times(_store_of(10_000))
    with _server(large) as (post, app):
        started = time.perf_counter()
        post("Where do I live?")
        first = time.perf_counter() - started
        for message in some_messages(50):
            post(message)
        peak = _peak_megabytes(app.process.pid)
    # Only the index in use is sure to stay in the cache, so these two cannot take turns.
    ten, hundred = (_medians({OURS: _searching(memory)})[OURS] for memory in (small, large))
    drop_cached(large)
    print(f"\nMedian search: {ten} at 10,000 notes, {hundred} at 100,000: {hundred.times(ten)}.")
    print(f"A server with 100,000 notes: first recall in {first:.1f} s, peak resident memory {peak}.")


@cache
def _store_of(count):
    memory = fill(empty_memory(), many_notes(count))
    embed_backlog(memory=memory, embedder=current_embedder())
    return memory


def _ten_times(source):
    """Ten numbered copies of each note. They share its vector, which saves minutes and changes no timing."""
    data = dict(NoteVector.objects.filter(memory=source).values_list("note__text", "data"))
    memory = empty_memory()
    for copy in range(10):
        revision = memory.revision
        fill(memory, [f"{text} ({copy})" for text in data])
        memory.refresh_from_db()
        NoteVector.objects.bulk_create(
            NoteVector(
                memory=memory,
                note_id=entry.id,
                model=current_embedder().name,
                version=entry.version,
                digest=entry.digest,
                data=data[entry.text.removesuffix(f" ({copy})")],
            )
            for entry in snapshots_since(memory, since=revision)
        )
    return memory


def _medians(sides):
    messages = some_messages((ROUNDS + 1) * MESSAGES_PER_ROUND)
    seconds = defaultdict(list)
    for turn in range(ROUNDS + 1):
        for name, run in sides.items():
            timings = run(messages[turn :: ROUNDS + 1])
            if turn:  # The first round warms up.
                seconds[name] += timings
    return {name: Timing(*map(median, zip(*timings, strict=True))) for name, timings in seconds.items()}


def _timing(search, processor_clock=time.process_time):
    def once(message):
        processor, wall = processor_clock(), time.perf_counter()
        search(message)
        return time.perf_counter() - wall, processor_clock() - processor

    return lambda messages: [once(message) for message in messages]


def _searching(memory):
    """All that a message costs but for storing its receipt: the check for changes, ranking, and the block."""
    return _timing(lambda message: sent_for(memory, message))


def _peer_sides(peers, texts, quick):
    def side(product, **options):
        def run(messages):
            answers = peers.ask("search", product=product, messages=messages, **options)
            return [answer["seconds"] for answer in answers]

        return run

    if quick:
        peers.ask("load", product="Chroma", texts=texts, precision="int8")
        return {"Chroma, int8": side("Chroma", precision="int8")}
    sides = {}
    for product in ("mem0", "Chroma"):
        peers.ask("load", product=product, texts=texts, precision="int8")
        sides |= {f"{product}, {each}": side(product, precision=each) for each in MODEL_FILES}
    return sides | {
        f"Chroma, {each}, filtered by user": side("Chroma", precision=each, scoped=True)
        for each in MODEL_FILES
    }


@contextmanager
def _server(memory):
    """The real server, on this run's database. The token decides whose memory it recalls from."""
    _, token = create_token(memory=memory, name="Benchmark")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    options = {"HOME": settings.HOME, "EMBEDDING_MODEL": settings.EMBEDDING_MODEL}
    assert connection.vendor == "sqlite", "the benchmark runs on the default database"
    with tempfile.TemporaryDirectory() as folder, App(folder, **options) as app:
        app.start()
        client = http.client.HTTPConnection("127.0.0.1", app.port, timeout=300)
        last_used = time.monotonic()

        def post(message):
            nonlocal last_used
            if time.monotonic() - last_used > 2:
                client.close()  # The server drops an idle connection.
            client.request("POST", "/api/v1/recall", json.dumps({"message": message}).encode(), headers)
            assert json.load(client.getresponse())["mode"] == "hybrid"
            last_used = time.monotonic()

        with closing(client):
            yield post, app


def _processor_clock(pid):
    """Another process's processor time. The clock's id is what Linux's clock_getcpuclockid gives."""
    return lambda: time.clock_gettime(~pid << 3 | 2) if sys.platform == "linux" else math.nan


def _peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status")
    if not status.exists():
        return "not measured (Linux only)"
    return f"{int(status.read_text().partition('VmHWM:')[2].split()[0]) * 1024 / 1e6:.0f} MB"
