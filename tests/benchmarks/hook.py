"""How long a prompt hook takes with the server up, against starting Python and doing nothing."""

import argparse
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.clocks import processor_seconds
from tests.support.agents import hook_event
from tests.support.app import COMMAND, App
from tests.support.site import wait_until

TARGET = 8
PROMPTS_PER_SESSION = 20
THINGS = ["invoice", "ferry", "kiln", "deploy", "schema", "backup", "garden", "release", "cache", "report"]
PLACES = ["Oslo", "staging", "the archive", "the nightly job", "the warehouse", "Tartu", "the main branch"]


def seed(app, count):
    chance = random.Random(7)
    for number in range(count):
        text = f"The {chance.choice(THINGS)} number {number} belongs to {chance.choice(PLACES)}."
        send = "always" if number < 10 else "relevant"
        app.api.post("/notes", json={"text": text, "send": send}).raise_for_status()


def processor_time(app):
    """Of the finished commands and the server together."""
    finished = resource.getrusage(resource.RUSAGE_CHILDREN)
    server = processor_seconds(app.process) if app.process.poll() is None else 0
    return finished.ru_utime + finished.ru_stime + server


def timed(command, app, clock, stdin=""):
    start = clock()
    done = subprocess.run(command, input=stdin, env=app.env, capture_output=True, text=True, check=True)
    assert not done.stderr, done.stderr
    return (clock() - start) * 1000, done.stdout


def measure(app, clock, rounds, label):
    """The two alternate, so that a busy machine slows both."""
    chance = random.Random(11)
    hook = [COMMAND, "hook", "--client", "claude-code", "--home", str(app.home)]
    bare_times, hook_times, with_notes = [], [], 0
    for number in range(rounds):
        session = f"{label}-{number // PROMPTS_PER_SESSION}"
        prompt = f"Where does the {chance.choice(THINGS)} go after {chance.choice(PLACES)}?"
        log = app.folder / f"{session}.jsonl"
        event = hook_event(
            "UserPromptSubmit", session, prompt=prompt, cwd=str(app.folder), transcript_path=str(log)
        )
        bare_times.append(timed([sys.executable, "-c", "pass"], app, clock)[0])
        elapsed, printed = timed(hook, app, clock, event)
        hook_times.append(elapsed)
        with_notes += bool(printed)
        # Prompts come seconds apart, so what the server does after answering has finished by the next.
        time.sleep(0.05)
    bare, hooked = statistics.median(bare_times), statistics.median(hook_times)
    figures = {"bare_ms": round(bare, 1), "hook_ms": round(hooked, 1), "ratio": round(hooked / bare, 2)}
    print(label, json.dumps(figures | {"prompts": rounds, "given_notes": with_notes}))
    return hooked / bare


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--keyword", action="store_true", help="leave the embedding model out")
    parser.add_argument("--processor-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    model = "off" if options.keyword else None
    with tempfile.TemporaryDirectory() as folder, App(Path(folder), EMBEDDING_MODEL=model) as app:
        clock = partial(processor_time, app) if options.processor_time else time.perf_counter
        app.cli("connect", "claude-code", "--yes")
        app.start()
        seed(app, options.notes)
        mode = "keyword" if options.keyword else "hybrid"
        wait_until(lambda: app.api.get(f"{app.url}/healthz").json()["recall"] == mode, seconds=300)
        measure(app, clock, 60, "warm-up")
        ratio = measure(app, clock, options.rounds, "server-up")
        app.stop()
        measure(app, clock, 5, "server-down")
    print(f"With the server up: {ratio:.2f}x a bare start; the target is at most {TARGET}x.")


if __name__ == "__main__":
    main()
