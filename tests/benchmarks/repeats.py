"""Finding repeats in 20,000 messages against 2,000, in a running server, and the prompt hook meanwhile.

It fails if the larger takes over 15 times the processor time, or a prompt's 99th percentile is over ten
times the idle median.
"""

import argparse
import math
import os
import random
import re
import statistics
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import django

from tests.benchmarks.clocks import processor_seconds
from tests.support.agents import hook_event
from tests.support.app import App
from tests.support.data import ROOT
from tests.support.site import wait_until

# The smaller is taken before and after the larger, as a shared machine's speed drifts.
SIZES, MOST, MOST_WAIT = (2_000, 20_000, 2_001), 15, 10
MESSAGES_PER_CONVERSATION = 10
ROUTINES = ["commit, push and open a draft PR", "reply to the review comments", "rebase onto the main branch"]


def messages(number):
    """Nearly all differ. Their words are drawn from the docs, and one in seven has a routine."""
    chance = random.Random(number)
    words = re.findall("[a-z]{2,}", " ".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md"))))
    for index in range(number):
        drawn = chance.choices(words, k=chance.randint(6, 18))
        yield f"{chance.choice(ROUTINES)} {drawn[0]}" if index % 7 == 0 else " ".join(drawn)


def add_history(size):
    """In no project, so that nothing is looked through before the clock starts."""
    from django.utils import timezone

    from memoryapp.accounts.people import owner_memory
    from memoryapp.models import Record

    memory, records, start = owner_memory(), [], timezone.now() - timedelta(days=1)
    for index, text in enumerate(messages(size)):
        position = index % MESSAGES_PER_CONVERSATION + 1
        if position == 1:
            conversation = memory.conversations.create(source="log", client=str(size))
        said_at = start + timedelta(seconds=index)
        records.append(
            Record(conversation=conversation, position=position, kind="user", text=text, created_at=said_at)
        )
    Record.objects.bulk_create(records)


def prompt_times(agent, until):
    times = []
    while not until():
        started = time.perf_counter()
        event = hook_event("UserPromptSubmit", f"s{time.time() // 2}", prompt=f"Where is crate {len(times)}?")
        agent.post(str(agent.base_url.join("/hooks/claude-code")), content=event).raise_for_status()
        times.append(1_000 * (time.perf_counter() - started))
        time.sleep(0.1)
    return sorted(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keyword", action="store_true", help="go without the embedding model")
    model = "off" if parser.parse_args().keyword else None
    with tempfile.TemporaryDirectory() as folder, App(Path(folder), EMBEDDING_MODEL=model) as app:
        os.environ.update(MEMORYAPP_HOME=str(app.home), DJANGO_SETTINGS_MODULE="config.settings")
        django.setup()
        return measure(app)


def measure(app):
    from memoryapp.accounts.people import owner_memory
    from memoryapp.conversations.search.indexing import index_waiting
    from memoryapp.models import RepeatProgress

    memory = owner_memory()
    for size in SIZES:
        add_history(size)
    index_waiting(should_stop=lambda: False)
    agent = app.start().client(app.cli("token", "create", "probe"))
    agent.headers["Content-Type"] = "application/json"

    def start_finding(size):
        """Gives a test of whether it has ended."""
        project = memory.projects.create(name=str(size))
        memory.conversations.filter(client=str(size)).update(project=project)
        return lambda: RepeatProgress.objects.filter(marks__has_key=str(project.pk)).exists()

    def idle_times(seconds):
        end = time.monotonic() + seconds
        return prompt_times(agent, lambda: time.monotonic() > end)

    def is_quiet():
        """Other jobs have work with new conversations too, which must not be counted."""
        before = processor_seconds(app.process)
        time.sleep(12)
        return processor_seconds(app.process) - before < 0.3

    idle_times(5)
    seconds = []
    for size in SIZES:
        wait_until(is_quiet, seconds=3_600)
        before, is_done = processor_seconds(app.process), start_finding(size)
        wait_until(is_done, seconds=3_600)
        seconds.append(processor_seconds(app.process) - before)
        print(f"{size:,} messages: {seconds[-1]:.1f} s of processor time")
    found = [each["text"] for each in app.api.get("/repeats").json()["items"][:3]]
    assert all(any(text.startswith(routine) for text in found) for routine in ROUTINES), found

    # A new server has no vectors, so it does all the work again.
    idle = idle_times(10)
    app.stop()
    RepeatProgress.objects.all().delete()
    app.start()
    idle_times(5)
    end, progress = time.monotonic() + 30, RepeatProgress.objects.all()
    busy = prompt_times(
        agent, lambda: time.monotonic() > end or any(len(each.marks) == len(SIZES) for each in progress.all())
    )
    for name, times in (("idle", idle), ("meanwhile", busy)):
        print(
            f"{len(times)} prompts {name}: median {statistics.median(times):.0f} ms, p99 {p99(times):.0f} ms"
        )
    growth, wait = seconds[1] / statistics.fmean(seconds[::2]), p99(busy) / statistics.median(idle)
    print(f"{growth:.1f}x as long; p99 is {wait:.1f}x the idle median; load average {os.getloadavg()[0]:.1f}")
    return growth > MOST or wait > MOST_WAIT


def p99(times):
    return times[math.ceil(len(times) * 0.99) - 1]


if __name__ == "__main__":
    sys.exit(main())
