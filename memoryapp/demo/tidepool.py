"""Tidepool, an invented service for tide tables: its checkout, its notes and a week of work on it."""

import threading
from pathlib import Path

from memoryapp.accounts.tokens import authenticate, create_token
from memoryapp.demo.sessions import CLIENT, Session
from memoryapp.learning.repeats.finding import find_repeats
from memoryapp.memory.categories import add_category, profile_category
from memoryapp.memory.changes import Actor
from memoryapp.memory.notes import NewNote, add_notes, delete_note, edit_note
from memoryapp.memory.projects import add_project
from memoryapp.models import Agent, Memory, Note, Project

FILES = {
    ".git/HEAD": "ref: refs/heads/main\n",
    "Makefile": "check:\n\truff check . && pytest\n",
    "tidepool/tables.py": (
        "def tides_on(station, day):\n"
        "    start = datetime.combine(day, time.min, UTC)\n"
        "    return station.tides_between(start, start + timedelta(hours=24))\n"
    ),
    "tidepool/api/routes.py": (
        '@app.get("/stations/{station}/tides")\n'
        "def tides(station: Station, day: date):\n"
        '    return {"tides": tides_on(station, day)}\n'
    ),
}
PASSED = "All checks passed!\n212 passed in 4.81s"


def furnish(memory: Memory, folder: Path) -> Project:
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    project = add_project(memory=memory, name="Tidepool", path=str(folder))
    agent = authenticate(create_token(memory=memory, name="Claude Code", client=CLIENT)[1])
    _earlier_sessions(agent, folder)
    staging = _notes(memory, project)
    _fixing_a_bug(Session(agent, folder, branch="local-days"), staging)
    find_repeats(memory, threading.Event())
    return project


def _notes(memory: Memory, project: Project) -> Note:
    """Gives the one that an agent will propose to replace."""
    conventions = add_category(memory=memory, name="Conventions", guidance="How code is written here.")
    shipping = add_category(memory=memory, name="Shipping", guidance="Commits, reviews and releases.")
    about_you = profile_category(memory)
    ours: list[NewNote] = [
        {"text": "Staging deploys from the develop branch.", "category": shipping, "send": "relevant"},
        {"text": "Heights are stored in metres.", "category": conventions},
        {"text": "The tests need the old harbour fixtures.", "send": "relevant"},
        {
            "text": "Run `make check` before you commit.",
            "category": shipping,
            "commands": ["git commit"],
            "run_first": ["make check"],
        },
        {
            "text": "Add packages with `uv add`, never with pip.",
            "category": conventions,
            "commands": ["pip install"],
            "on_match": "block",
        },
        {
            "text": "Never rename or remove a field of the API: the harbour displays can't be updated.",
            "category": conventions,
            "paths": ["tidepool/api/**"],
        },
        {
            "title": "A tide table's day is the station's local day",
            "text": (
                "A table runs from midnight to midnight in the station's own time zone, so it can be 23 or "
                "25 hours long. Store times in UTC, and convert only at the edges. Test both clock changes, "
                "and one station south of the equator."
            ),
            "kind": "lesson",
            "category": conventions,
            "use_when": "changing how days, times or time zones are handled",
        },
    ]
    notes: list[NewNote] = [
        *(fields | {"project": project} for fields in ours),
        {"text": "Lead with the result, and keep it short.", "kind": "preference", "category": about_you},
        {"text": "I know Python well, and little JavaScript.", "category": about_you},
    ]
    staging, heights, fixtures, *_ = add_notes(memory=memory, actor=Actor(), notes=notes)
    edit_note(note=heights.note, actor=Actor(), text="Heights are whole millimetres above chart datum.")
    delete_note(note=fixtures.note, actor=Actor())
    return staging.note


def _earlier_sessions(agent: Agent, folder: Path) -> None:
    tasks = [
        (6, "moon-phase", "Add the moon's phase to each day of the table.", "Open the PR as a draft."),
        (4, "csv-export", "Let people download a month of tides as CSV.", "Please open the PR as a draft."),
        (3, "slow-search", "Why does the station search take two seconds?", "open the PR as a draft"),
        (
            1,
            "new-stations",
            "Import the new stations from the survey.",
            "Open the PR as a draft, please",
        ),
    ]
    for number, (days_ago, branch, task, wish) in enumerate(tasks, 41):
        session = Session(agent, folder, branch=branch, days_ago=days_ago)
        session.user(task)
        session.read("tidepool/tables.py")
        session.run("make check", PASSED)
        session.run(f"git commit -am '{branch}'", "2 files changed")
        session.run("gh pr create --fill", f"Opened pull request {number}.")
        session.answer(f"Done, in pull request {number}.")
        session.user(wish)
        session.run(f"gh pr ready --undo {number}", f"Pull request {number} is a draft now.")
        session.answer("It is a draft now.")
        session.user("Add a line to the changelog too.")
        session.answer("Added.")


def _fixing_a_bug(session: Session, staging: Note) -> None:
    session.user("The evening high tide is missing on the day that the clocks go back. Fix the time zones.")
    session.read("tidepool/tables.py")
    session.run("pytest -vv tests/test_tables.py", _long_test_output(), fails=True)
    session.run("pip install tzdata", "")
    session.run("uv add tzdata", "Added tzdata to pyproject.toml.")
    session.edit("tidepool/tables.py", "time.min, UTC", "time.min, station.zone")
    session.edit("tidepool/tables.py", "timedelta(hours=24)", "timedelta(days=1)")
    session.answer("**Fixed.** `tides_on` cut every day at 24 hours of UTC. It now uses the station's day.")

    session.user("Have the API say how long the day is.")
    session.read("tidepool/api/routes.py")
    session.edit("tidepool/api/routes.py", "day)}", 'day), "hours": hours_in(station, day)}')
    session.answer("The reply has a new field, `hours`. The others are as they were.")

    session.compact(
        "The user reported a missing tide on the day that the clocks go back.\n\n"
        "- `tides_on` now uses the station's local day.\n- The API has a new field, `hours`.\n"
        "- Nothing is committed yet."
    )
    session.user("Looks good, commit it.")
    commit = "git add -A && git commit -m 'Use the local day in tide tables'"
    session.run(commit, "")
    session.run("make check", PASSED)
    session.run(commit, "3 files changed")
    session.answer("Committed, after `make check` passed.")

    session.user("By the way, staging deploys from main now, not from develop.")
    session.remember(
        text="Staging deploys from the main branch.",
        quote="staging deploys from main now",
        category="Shipping",
        replaces=[str(staging.pk)],
    )
    session.answer("I have proposed that in place of the old note.")

    session.user("And always open pull requests as drafts.")
    session.remember(
        text="Open pull requests as drafts.",
        quote="always open pull requests as drafts",
        quotes=["open the PR as a draft"],
        category="Shipping",
        commands=["gh pr create", "!gh pr create --draft"],
    )
    session.answer("I have proposed a note that holds me to it. It waits in your Inbox.")


def _long_test_output() -> str:
    days = [f"{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29)]
    test = "tests/test_tables.py::test_a_day_has_all_its_tides"
    lines = [f"{test}[north-quay-{day}] {'FAILED' if day == '10-25' else 'PASSED'}" for day in days]
    return "\n".join([*lines, f"1 failed, {len(lines) - 1} passed in 6.02s"])
