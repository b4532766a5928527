import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryapp.checks.trial import try_check
from memoryapp.memory.projects import add_project
from tests.support.logs import Claude, Codex, OpenCode, add_log, at
from tests.support.notes import save
from tests.support.refusals import refused
from tests.support.repositories import make_repository
from tests.support.sessions import HookedSession

CHECKS = [
    {"commands": ["git commit"]},
    {"commands": ["git commit", "!git commit --amend"]},
    {"commands": ["git commit"], "run_first": ["make check"]},
    {"commands": ["git commit"], "run_first": ["make check"], "on_match": "block"},
]
LINES = ["git commit", "git commit --amend", "make check", "make check; git commit", "echo git commit"]


def log_of(steps, session="one", folder="/work/shop", start=0, **fields):
    lines = []
    for number, step in enumerate(steps, start):
        about = {"sessionId": session, "cwd": folder, "timestamp": at(number), **fields}
        tool = ("Edit", {"file_path": f"{folder}/a.py"}) if step == "edit" else ("Bash", {"command": step})
        use = {"type": "tool_use", "id": f"{session}-{number}", "name": tool[0], "input": tool[1]}
        other = {"say": [Claude.user("Go on", **about)], "compact": Claude.compaction(9, **about)}
        lines += other.get(step) or [Claude.reply(use["id"], 10, [use], **about)]
    return lines


@settings(max_examples=12)
@given(
    st.sampled_from(CHECKS),
    st.lists(st.sampled_from([*LINES, "edit", "say", "compact"]), min_size=6, max_size=12),
)
def test_the_trial_stops_what_the_hook_would(memory, check, steps):
    memory.conversations.all().delete()
    memory.notes.update(enabled=False)
    save(memory, f"Rule {memory.notes.count()}", **check)
    add_log(memory, log_of(["say", *steps]))
    trial = try_check(memory=memory, **check)

    session, stopped = HookedSession(memory), 0
    others = {
        "edit": session.edit,
        "say": session.say,
        "compact": lambda: session.send("SessionStart", source="compact"),
    }
    for step in steps:
        if step in others:
            others[step]()
        elif session.run(step):
            stopped += 1
            # In the history it ran all the same.
            session.send("PostToolUse", tool_name="Bash", tool_input={"command": step})
    assert trial.stopped == stopped


def test_it_counts_a_projects_sessions_with_their_sub_agents_and_a_forks_copy_once(memory):
    project = add_project(memory=memory, path="/work/shop")
    parent = log_of(["say"]) + log_of(["git commit -m a"], start=5)
    add_log(memory, parent)
    add_log(memory, log_of(["edit"], start=2, isSidechain=True, agentId="helper"))
    add_log(
        memory,
        [line | {"sessionId": "fork"} for line in parent] + log_of(["git commit -m b"], "fork", start=9),
    )
    add_log(memory, log_of(["edit", "git commit"], "other", "/work/other"))

    trial = try_check(memory=memory, project=project, **CHECKS[2])

    assert (trial.matched, trial.stopped, trial.conversations) == (2, 1, 2)
    assert [(each.command, each.is_stopped) for each in trial.examples] == [
        ("git commit -m b", False),
        ("git commit -m a", True),
    ]
    assert try_check(memory=memory, **CHECKS[2]).matched == 3


def test_a_projects_trial_leaves_out_what_ran_in_another_repository(memory, tmp_path):
    shop, _ = (make_repository(tmp_path / name) for name in ("shop", "other"))
    project = add_project(memory=memory, path=str(shop))
    add_log(memory, log_of(["say", "cd ../other && git commit", "cd .. && git commit"], folder=str(shop)))

    assert try_check(memory=memory, project=project, **CHECKS[0]).matched == 1
    assert try_check(memory=memory, **CHECKS[0]).matched == 2


def test_it_reads_each_clients_tools(memory, outsider):
    patch = "*** Begin Patch\n*** Update File: a.py\n*** End Patch"
    calls = [
        Codex.line("response_item", type="custom_tool_call", name="apply_patch", call_id="a", input=patch),
        *(
            Codex.line(
                "response_item", type="function_call", name=name, call_id=name, arguments=json.dumps(given)
            )
            for name, given in [
                ("exec_command", {"cmd": "git commit"}),
                ("shell", {"command": ["bash", "-lc", "git commit"]}),
            ]
        ),
    ]
    add_log(memory, [Codex.meta(id="codex", cwd="/work/shop"), *calls])
    tools = [("edit", {"filePath": "/work/shop/a.py"}), ("bash", {"command": "git commit"})]
    parts = [
        {"type": "tool", "tool": name, "callID": name, "state": {"input": given}} for name, given in tools
    ]
    add_log(
        memory, OpenCode.export([{"info": {"role": "assistant"}, "parts": parts}], directory="/work/shop")
    )

    assert try_check(memory=memory, **CHECKS[3]).stopped == 3
    assert try_check(memory=outsider, **CHECKS[3]).matched == 0


@pytest.mark.parametrize("attempt", [lambda memory, **fields: save(memory, "Rule", **fields), try_check])
def test_a_check_that_stops_its_own_run_first_is_refused(memory, attempt):
    with refused("invalid", "would stop `make check`"):
        attempt(memory=memory, commands=["make"], run_first=["make check"])
