"""Privacy through the real command: starting a client, the hook, a restore and retention."""

import json
import sqlite3
from contextlib import closing

from memoryapp.clients.private_sessions import MARK
from tests.support.agents import hook_event
from tests.support.database import FILE_NAME
from tests.support.leaks import every_file
from tests.support.logs import Claude, jsonl

WORD = "zanzibar"


def hook(app, name, *, private=False, **fields):
    env = app.env | ({"MEMORYAPP_PRIVATE": "1"} if private else {})
    done = app.run("hook", "--client", "claude-code", stdin=hook_event(name, **fields), env=env)
    assert done.returncode == 0
    return done.stdout


def write_log(app, *lines, session="session-1"):
    log = app.folder / "logs" / f"{session}.jsonl"
    log.parent.mkdir(exist_ok=True)
    log.write_bytes(jsonl([*lines, Claude.user(WORD, sessionId=session)]))
    return log


def test_a_client_is_started_as_private_or_not_at_all(app):
    program = app.folder / "codex"
    program.write_text('#!/bin/sh\necho "$MEMORYAPP_PRIVATE $*"\n')
    program.chmod(0o755)
    app.env["PATH"] = str(app.folder)

    assert "memoryapp connect codex" in app.run("private", "codex").stderr
    app.cli("connect", "codex", "--yes")
    assert "/hooks" in app.run("private", "codex").stderr
    with (app.folder / ".codex" / "config.toml").open("a") as config:
        config.write('\n[hooks.state."hooks.json:0"]\ntrusted_hash = "x"\n')

    assert app.cli("private", "codex", "resume", "--help").strip() == "1 --no-daemon resume --help"
    assert "Leave it out" in app.run("private", "codex", "--remote=ws://localhost").stderr
    assert "Choose one of claude-code, codex, opencode" in app.run("private", "cursor").stderr


def test_the_hook_marks_a_session_where_it_can_store_nothing_and_a_fork_follows_the_mark(app):
    app.cli("connect", "claude-code", "--yes")
    database = app.home / FILE_NAME
    intact = database.read_bytes()
    database.write_bytes(b"damaged" * 1_000)
    context = json.loads(hook(app, "SessionStart", private=True))["hookSpecificOutput"]["additionalContext"]
    assert context == MARK
    database.write_bytes(intact)

    mark = Claude.line("attachment", attachment={"type": "hook_additional_context", "content": [context]})
    fork = write_log(app, mark, session="fork")
    assert hook(app, "UserPromptSubmit", session_id="fork", prompt=WORD, transcript_path=str(fork)) == ""
    assert "was private" in app.run("inspect", write_log(app, mark)).stderr
    assert "was private" in app.run("inspect", fork.parent).stderr
    assert WORD not in every_file(app.home)


def test_restoring_an_older_backup_forgets_no_private_session(app):
    app.cli("connect", "claude-code", "--yes")
    app.cli("backup", "before.sqlite3")
    hook(app, "SessionStart", private=True)
    app.cli("restore", "before.sqlite3", "--yes")

    assert "was private" in app.run("inspect", write_log(app)).stderr


def test_old_text_leaves_the_file_with_no_server(app):
    app.cli("connect", "claude-code", "--yes")
    hook(app, "UserPromptSubmit", prompt=f"Book the ferry to {WORD}")
    with closing(sqlite3.connect(app.home / FILE_NAME)) as database, database:
        database.execute("UPDATE memoryapp_record SET created_at = '2020-01-01 00:00:00'")
        database.execute("UPDATE memoryapp_conversation SET created_at = '2020-01-01 00:00:00'")
    assert WORD in every_file(app.home)

    app.cli("note", "list")
    assert WORD not in every_file(app.home)
