"""The Memory page with 10,000 notes against the same page with 100.

Run it as `python -m tests.benchmarks.memory_page`. Both sides list 20 cards and are timed in turns,
in CPU time, through every middleware. A note is changed before each request, so no cache is warm.
"""

import os
import random
import statistics
import time

import django
from django.core.management import call_command

SIZES = (100, 10_000)
ROUNDS = 40
SENT_ALWAYS = 40
WORDS = [f"{start}{end}" for start in ("ka", "lo", "mi", "ru", "se", "ta") for end in range(150)]


def stocked_memory(size):
    """Four scopes, four categories and none, and one note in twenty deleted."""
    from django.test import Client

    from memoryapp.accounts.people import add_member, owner_memory
    from memoryapp.memory.categories import add_category
    from memoryapp.memory.changes import Actor
    from memoryapp.memory.notes import add_notes, delete_notes
    from memoryapp.memory.projects import add_project
    from memoryapp.models import User

    chance = random.Random(size)
    memory = add_member(user=User.objects.create_user(f"holder-of-{size}"), tenant=owner_memory().tenant)
    projects = [None, *(add_project(memory=memory, name=name) for name in ("Kiln", "Loom", "Forge"))]
    categories = [*(add_category(memory=memory, name=name) for name in "ABCD"), None]
    notes = [
        {
            "text": " ".join(["report"] * (number % 3 == 0) + chance.choices(WORDS, k=25)),
            "send": "always" if number < SENT_ALWAYS else "relevant",
            "project": projects[number % 4],
            "category": categories[number % 5],
        }
        for number in range(size + size // 20)
    ]
    saved = [result.note for result in add_notes(memory=memory, actor=Actor(), notes=notes)]
    delete_notes(memory=memory, notes=saved[size:], actor=Actor())
    client = Client(SERVER_NAME="localhost")
    client.force_login(memory.user)
    views = {
        "global notes": {},
        "a project": {"project": projects[1].pk},
        "a category": {"category": categories[0].pk},
        "by cost": {"sort": "cost"},
        "a search": {"q": "report", "show": "everywhere"},
    }
    return client, views, saved[0]


def milliseconds(client, query, note):
    from memoryapp.memory.changes import Actor
    from memoryapp.memory.notes import edit_note

    note.enabled = not note.enabled
    edit_note(note=note, actor=Actor(), enabled=note.enabled)
    start = time.process_time()
    response = client.get("/memory/", query)
    elapsed = time.process_time() - start
    assert response.text.count("data-item") == 20
    return elapsed * 1000


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    call_command("migrate", verbosity=0)
    sides = [stocked_memory(size) for size in SIZES]
    print(f"{'median CPU ms':<16}{SIZES[0]:>8,}{SIZES[1]:>8,}   ratio")
    for view in sides[0][1]:
        rounds = [
            [milliseconds(client, views[view], note) for client, views, note in sides] for _ in range(ROUNDS)
        ]
        small, large = map(statistics.median, zip(*rounds, strict=True))
        print(f"{view:<16}{small:>8.1f}{large:>8.1f}{large / small:>8.2f}")


if __name__ == "__main__":
    main()
