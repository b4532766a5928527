"""Checks: what a shell command's hook costs, how the trial grows, and whether it agrees with the hook."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from itertools import product
from pathlib import Path

import django

from tests.support.agents import hook_event
from tests.support.app import COMMAND, App
from tests.support.site import wait_until

WISHES = {
    "entireio": ["mise run fmt", "mise run lint", "mise run test:ci"],
    "obsessiondb": ["bun run typecheck", "bun run lint"],
}
LINES = [
    "git status --short",
    "cd web && grep -rn todo src | head -20",
    "make test 2>&1 | tail",
    "git commit -m x",
]


def hook_cost():
    """By the clock, in turns, with 200 checks. The shell line is parsed, and matches none."""
    with tempfile.TemporaryDirectory() as folder, App(Path(folder), EMBEDDING_MODEL=None) as app:
        app.cli("connect", "claude-code", "--yes")
        app.start()
        for number in range(200):
            check = {"commands": [f"git job{number}"], "run_first": [f"make job{number}"]}
            app.api.post("/notes", json={"text": f"Rule for job {number}.", **check}).raise_for_status()
        wait_until(lambda: app.api.get(f"{app.url}/healthz").json()["recall"] == "hybrid", seconds=300)
        shell = {"tool_name": "Bash", "tool_input": {"command": "cd web && git status | head -20"}}
        events = {
            "UserPromptSubmit": {"prompt": "Why is the build slow?"},
            "PreToolUse": shell,
            "PostToolUse": shell,
        }
        times = {name: [] for name in events}
        for _, (name, fields) in product(range(40), events.items()):
            event, start = hook_event(name, cwd=folder, **fields), time.perf_counter()
            hook = [COMMAND, "hook", "--client", "claude-code"]
            subprocess.run(hook, input=event, env=app.env, capture_output=True, text=True, check=True)
            times[name].append(1_000 * (time.perf_counter() - start))
    prompt, before, after = (statistics.median(each[10:]) for each in times.values())
    print(f"Before a command: {before / prompt:.2f}× a prompt's hook ({before:.0f} against {prompt:.0f} ms)")
    print(f"After it: {after / prompt:.2f}×")


def trial_growth():
    from memoryapp.accounts.people import owner_memory
    from memoryapp.checks.trial import try_check
    from memoryapp.models import Record

    memory, seconds, made = owner_memory(), [], 0
    for commands in (10_000, 100_000):
        for session in range(made, made := commands // 200):
            conversation = memory.conversations.create(
                source="log", client="claude-code", external_id=f"s{session}"
            )
            Record.objects.bulk_create(
                Record(
                    conversation=conversation,
                    position=place,
                    kind="tool_call",
                    text=json.dumps({"command": f"{LINES[place % len(LINES)]} # {session}"}),
                    data={"name": "Bash", "id": f"{session}-{place}"},
                )
                for place in range(200)
            )
        runs = []
        for _ in range(3):
            start = time.process_time()
            trial = try_check(memory=memory, commands=["git commit"], run_first=["make test"])
            runs.append(time.process_time() - start)
        assert trial.matched == commands // len(LINES)
        seconds.append(min(runs))
    memory.conversations.all().delete()
    print(
        f"A trial over 100,000 commands: {seconds[1] / seconds[0]:.1f}× one over 10,000 ({seconds[0]:.2f} s)"
    )


def replay(session, log):
    """Send a log's events as Claude Code would have."""
    lines = [json.loads(line) for line in log.read_text().split("\n") if line]
    content = [(line, line.get("message", {}).get("content")) for line in lines]
    blocks = [(line, block) for line, each in content if isinstance(each, list) for block in each]
    errors = {block["tool_use_id"]: str(block["content"]) for _, block in blocks if block.get("is_error")}
    for line, each in content:
        where = {"session_id": f"replay-{log.stem}", "cwd": line.get("cwd", "")}
        texts = [each] if isinstance(each, str) else [block.get("text", "") for block in each or ()]
        is_typed = any(
            text and not text.startswith(("[Request", "<local-", "<task-", "<bash-")) for text in texts
        )
        if line.get("subtype") == "compact_boundary":
            session.send("SessionStart", source="compact", **where)
        elif line["type"] == "user" and is_typed and not (line.get("isMeta") or line.get("isCompactSummary")):
            session.say("", **where)
        elif line.get("operation") == "remove":
            session.say("", session_id=where["session_id"])
        for block in each if isinstance(each, list) else ():
            if block.get("name") not in ("Bash", "Edit", "Write", "MultiEdit"):
                continue
            call = {
                "tool_name": block["name"],
                "tool_input": block["input"],
                "tool_use_id": block["id"],
                **where,
            }
            if block["name"] == "Bash":
                session.send("PreToolUse", **call)
            if block["id"] not in errors:
                session.send("PostToolUse", **call)
            elif errors[block["id"]].startswith("Exit code"):
                session.send("PostToolUseFailure", **call)


def agreement():
    from memoryapp.accounts.people import owner_memory
    from memoryapp.checks.trial import try_check
    from memoryapp.conversations.session_logs import add_session_log, logs_under
    from memoryapp.memory.projects import add_project
    from memoryapp.models import Stop
    from tests.support.histories import unpack_histories
    from tests.support.notes import save
    from tests.support.sessions import HookedSession

    memory = owner_memory()
    with tempfile.TemporaryDirectory() as folder:
        for history in unpack_histories(folder):
            project, logs = add_project(memory=memory, path=str(history.checkout)), logs_under(history.logs)
            checks = [
                {"commands": ["git commit"], "run_first": WISHES[history.name]},
                {"commands": ["git commit"], "run_first": WISHES[history.name], "on_match": "block"},
                {"commands": ["gh pr create", "!gh pr create --draft"]},
                {"commands": ["git push"]},
            ]
            for log in logs:
                add_session_log(memory=memory, source=log)
            start = time.process_time()
            trials = [try_check(memory=memory, project=project, **check) for check in checks]
            print(f"{history.name}: a trial takes {(time.process_time() - start) / len(checks):.2f} s")
            notes = [
                save(memory, f"Rule {place}", project=project, **check) for place, check in enumerate(checks)
            ]
            session = HookedSession(memory, history.checkout)
            for log in logs:
                replay(session, log)
            for check, trial, note in zip(checks, trials, notes, strict=True):
                live = Stop.objects.delivered().filter(note=note).values("tool_use_id").distinct().count()
                print(f"  {check}: {trial.matched} matched, {trial.stopped} stopped; by the hook, {live}")


def main():
    parts = {"hook": hook_cost, "growth": trial_growth, "agreement": agreement}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    chosen = parser.parse_args().only
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from memoryapp.cli.schema import update_schema

    update_schema()
    for name in [chosen] if chosen else parts:
        parts[name]()


if __name__ == "__main__":
    main()
