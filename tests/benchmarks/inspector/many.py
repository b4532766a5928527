"""CPU time of search and Usage with 3,000 conversations, against 300."""

import itertools
import random
import statistics
import time
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.test import Client
from django.utils import timezone

from memoryapp.accounts.people import owner_memory
from memoryapp.accounts.tokens import create_token
from memoryapp.context.usage.counting import count_usage
from memoryapp.conversations.search.indexing import index_waiting
from memoryapp.memory.projects import add_project
from memoryapp.models import Conversation, ModelCall, Part, Record

TARGET = 3
ROUNDS = 9
TURNS = 5
MODELS = ["claude-opus-4-5", "claude-sonnet-4-5", "gpt-5.2-codex"]
# As in a language, the nth commonest word is n times rarer than the first. The first 100 are stop words.
WORDS = [f"w{rank}" for rank in range(100, 20_000)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(100, 20_000)))
ADDRESSES = [
    "/inspector/search/?q=w400+w1500",
    "/inspector/search/?q=w100+w150+w300+w900+w4000",
    "/api/v1/search?q=w100+w150+w300+w900+w4000&limit=10",
    "/inspector/usage/?period=all",
    "/api/v1/usage?by=day",
    "/api/v1/usage?by=project",
]


def add_conversations(memory, projects, numbers):
    rows = {Conversation: [], Record: [], ModelCall: [], Part: []}
    for number in numbers:
        chance, at = random.Random(number), timezone.now() - timedelta(days=number % 90)
        conversation = Conversation(
            memory=memory,
            source="log",
            client="codex",
            project=chance.choice(projects),
            created_at=at,
            active_at=at,
        )
        rows[Conversation].append(conversation)
        shared = {"conversation": conversation, "created_at": at}
        for turn in range(TURNS):
            for place, kind, length in ((1, "user", 20), (2, "assistant", 80)):
                text = " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=length))
                rows[Record].append(
                    Record(**shared, position=2 * turn + place, kind=kind, text=text, is_final=True)
                )
            usage = {"model": MODELS[number % 3], "input_tokens": 20_000, "output_tokens": 500}
            rows[ModelCall].append(
                ModelCall(**shared, number=turn + 1, response_id=f"{number}-{turn}", **usage)
            )
            result = {"kind": "tool_result", "name": "Read", "tokens": chance.randrange(20_000)}
            rows[Part].append(Part(conversation=conversation, number=turn + 1, digest=turn, **result))
    for model, each in rows.items():
        model.objects.bulk_create(each, batch_size=500)


def milliseconds(client, address, file):
    connection.close()
    connection.settings_dict["NAME"] = str(file)
    connection.ensure_connection()
    start = time.process_time()
    assert client.get(address).status_code == 200
    return 1_000 * (time.process_time() - start)


def run():
    memory = owner_memory()
    projects = [add_project(memory=memory, name=f"Project {n}", path=f"/srv/{n}") for n in range(10)]
    _, token = create_token(memory=memory, name="Benchmark", role="owner")
    client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {token}"})
    client.force_login(memory.user)
    files = []
    for numbers in (range(300), range(300, 3_000)):
        add_conversations(memory, projects, numbers)
        start = time.process_time()
        index_waiting()
        indexing = time.process_time() - start
        count_usage(memory.conversations.all())
        counting = time.process_time() - start - indexing
        print(f"{len(numbers):,} more: indexed in {indexing:.1f} s, counted in {counting:.1f} s")
        files.append(settings.HOME / f"{numbers.stop}.sqlite3")
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(files[-1])])
    for address in ADDRESSES:
        # In turns, so that a change in the machine's load falls on both alike.
        rounds = [[milliseconds(client, address, file) for file in files] for _ in range(ROUNDS)]
        few, many = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"{address}: {few:.0f} ms for 300, {many:.0f} ms for 3,000 = {many / few:.2f}x (target {TARGET}x)"
        )
