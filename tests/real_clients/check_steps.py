"""Checks: a reminder and its retry, a block, and the client's own permissions."""

import os
import threading

from tests.support.model_server import Answer

DONE = "All done."
REMINDER = "Dust the shelf before you make a file."
BLOCK = "Never make folders here."
RULE = "own rule stopped this command"


def add_check(session, text, **fields):
    session.app.api.post("/notes", json={"text": text, **fields}).raise_for_status()


def try_lines(session, *replies, bypassed=False):
    """Each reply is a shell line, or a list of calls. Gives the texts of the requests that follow them."""
    client, model = session.client, session.model
    calls = [[client.shell(each)] if isinstance(each, str) else each for each in replies]
    waiting, after = [Answer(calls=each) for each in calls], []

    def answer(request):
        if not request.tool_names:
            return DONE
        after.append(request.text)
        return waiting.pop(0) if waiting else DONE

    default, model.default = model.default, answer
    client.say_with(client.bypassing if bypassed else client.allowing_touch, "Go ahead.")
    model.default = default
    return after[1:]


def a_reminder_stops_a_command_and_its_retry_runs(session):
    add_check(session, REMINDER, commands=["touch"])
    made = session.client.folder / "reminded"

    stopped, retried = try_lines(session, "touch too-soon", f"touch {made.name}")

    assert (stopped.count(RULE), retried.count(RULE)) == (1, 1)
    assert REMINDER in stopped.partition(RULE)[2]
    assert (made.exists(), made.with_name("too-soon").exists()) == (True, False)


def a_block_holds_with_permissions_bypassed_and_in_a_sub_agent(session):
    client, model = session.client, session.model
    assert client.key != "claude-code" or os.geteuid(), "Claude Code refuses that mode to root"
    add_check(session, BLOCK, commands=["mkdir"], on_match="block")

    *_, last = try_lines(session, "mkdir one", "cd . && mkdir two", "cp /dev/null free", bypassed=True)
    assert last.count(RULE) == 2

    tool, arguments, task_field = client.delegate
    handing, trying = (
        [Answer(calls=[(tool, {**arguments, task_field: "An errand"})])],
        [client.shell("mkdir three")],
    )
    stopped = threading.Event()

    def answer(request):
        if not request.tool_names:
            return DONE
        if "Pass this on" in request.text:
            # Codex does not wait for its sub-agents, so the parent's turn is held open.
            return handing.pop() if handing else stopped.wait(120) and DONE
        if trying:
            return Answer(calls=[trying.pop()])
        if RULE in request.text:
            stopped.set()
        return DONE

    default, model.default = model.default, answer
    client.say_with(client.bypassing, "Pass this on.")
    model.default = default

    assert stopped.is_set()
    assert [name for name in ("one", "two", "three", "free") if (client.folder / name).exists()] == ["free"]


def the_clients_own_permissions_stand(session):
    """Nobody is there to say yes, so what the client would ask about does not run."""
    add_check(session, "Link with care.", commands=["ln"])
    outside = session.client.home / "linked"

    *_, last = try_lines(session, *[f"ln -s /dev/null {outside}"] * 2)

    assert (last.count(RULE), outside.is_symlink()) == (1, False)


def run_first_follows_real_edits_and_commands(session):
    add_check(session, "Stamp before you list.", commands=["ls"], run_first=["cat stamp"], on_match="block")
    client = session.client
    edit = [client.writing(client.folder / "new.txt")]

    # There is no such file, and a command that fails has run all the same.
    _, stopped, _, last = try_lines(session, edit, "ls", "cat stamp", "ls", bypassed=True)

    assert (client.folder / "new.txt").exists()
    assert "run `cat stamp`" in stopped
    assert last.count(RULE) == 1


def a_second_call_in_one_reply_is_no_retry(session):
    client, names = session.client, ("left", "right")
    add_check(session, "Copy with care.", commands=["cp"])
    try_lines(session, [client.shell(f"cp /dev/null {name}") for name in names], bypassed=True)
    assert not any((client.folder / name).exists() for name in names)


STEPS = [
    a_reminder_stops_a_command_and_its_retry_runs,
    a_block_holds_with_permissions_bypassed_and_in_a_sub_agent,
    the_clients_own_permissions_stand,
    run_first_follows_real_edits_and_commands,
    a_second_call_in_one_reply_is_no_retry,
]
