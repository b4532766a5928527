import json

import pytest

from memoryapp.memory.categories import add_category
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.memory.projects import add_project
from memoryapp.models import Record, Stop
from tests.support.leaks import everything_stored
from tests.support.logs import Claude, add_log
from tests.support.notes import USER, save
from tests.support.repositories import make_repository
from tests.support.sessions import HookedSession
from tests.support.talk import configure

CHECKED = {"commands": ["git commit"], "run_first": ["make check"]}
DRAFT = {"commands": ["gh pr create", "!gh pr create --draft"]}
PUSH = {"tool_name": "Bash", "tool_input": {"command": "git push"}}


@pytest.fixture
def session(memory):
    return HookedSession(memory)


def outcomes():
    return list(Stop.objects.delivered().order_by("created_at").values_list("outcome", flat=True))


def test_a_plain_reminder_comes_once_in_each_context(memory, session):
    note = save(memory, "Rebase before you push.", commands=["git push"])
    assert note.send == "relevant"

    answer = session.send("PreToolUse", **PUSH)
    reason = answer["hookSpecificOutput"]["permissionDecisionReason"]
    assert all(part in reason for part in ("user's own rule", note.text, "next try will go through"))
    assert answer["systemMessage"] == "memoryapp: Stopped a command for “Rebase before you push”."
    session.say()
    assert not session.run("git push")
    assert session.run("git push", agent_id="helper")
    session.send("SessionStart", source="compact")
    assert session.run("git push")
    session.send("PreCompact", agent_id="helper")
    assert session.run("git push", agent_id="helper")
    assert outcomes() == ["read"] * 4


def test_run_first_is_silent_until_an_edit_and_names_what_is_missing(memory, session):
    save(memory, "Check before committing.", commands=["git commit"], run_first=["make fmt", "make check"])
    session.edit("/home/me/.claude/plans/a.md")
    assert not session.run("git commit")

    session.edit(agent_id="helper")
    session.run("make fmt", then="PostToolUseFailure", agent_id="helper")
    # The user refused this one.
    session.run("make check", then=None)
    assert "Before `git commit`, run `make check`. It has not run" in session.run("git commit")
    assert not session.run("make check && git commit")
    assert outcomes() == ["followed"]


def test_a_reminder_with_a_condition_comes_once_for_each_message_and_keeps_what_came_next(memory, session):
    save(memory, "Open drafts.", **DRAFT)
    for retry in ("gh pr create --draft", "gh pr create", "ls"):
        session.say()
        assert "only as `gh pr create --draft`" in session.run("gh pr create")
        assert not session.run(retry)
        session.send("Stop")
    assert outcomes() == ["followed", "went_ahead", "gave_up"]


def test_a_block_stops_every_try_and_several_notes_make_one_stop(memory, session):
    save(memory, "Never use npm here.", commands=["npm"], on_match="block")
    save(memory, "Ask before adding a package.", commands=["npm install"])

    reason = session.run("npm install a")
    assert all(part in reason for part in ("Never use npm", "Ask before", "Every try will be stopped."))
    assert "Ask before" not in session.run("npm install a")
    first = memory.receipts.filter(stops__isnull=False).last()
    assert [each["why"] for each in first.sent] == ["command", "command"]
    assert Record.objects.filter(producer="Stopped command", summary="npm install a").count() == 2


def test_notes_too_long_for_one_reason_are_named(memory, session):
    for number in range(5):
        save(memory, f"{number} " + "word " * 790, commands=["git push"])
    reason = session.run("git push")
    assert (len(reason) < 12_000, reason.count("<note "), reason.count("\nNote ")) == (True, 2, 5)


@pytest.mark.parametrize("obstacle", ["off", "expired", "elsewhere", "auto-recall", "memory off", "deleted"])
def test_a_note_that_cannot_be_sent_checks_nothing(memory, session, obstacle):
    note = save(memory, "No pushing.", commands=["git push"], on_match="block")
    assert session.run("git push")
    changes = {
        "off": lambda: {"enabled": False},
        "expired": lambda: {"expires_on": "2020-01-01"},
        "elsewhere": lambda: {"project": add_project(memory=memory, path="/work/other")},
        "auto-recall": lambda: {"category": add_category(memory=memory, name="Quiet", auto_recall=False)},
    }
    if obstacle == "memory off":
        configure(memory, enabled=False)
    elif obstacle == "deleted":
        delete_note(note=note, actor=USER)
    else:
        edit_note(note=note, actor=USER, **changes[obstacle]())
    assert not session.run("git push")


def test_two_sessions_in_one_checkout_keep_apart(memory, session):
    save(memory, "Check first.", **CHECKED, on_match="block")
    other = HookedSession(memory)
    session.edit()
    other.run("make check")
    assert (bool(session.run("git commit")), bool(other.run("git commit"))) == (True, False)


def test_a_projects_check_holds_where_the_command_runs(memory, tmp_path):
    shop, other = (make_repository(tmp_path / name) for name in ("shop", "other"))
    project = add_project(memory=memory, path=str(shop))
    save(memory, "No pushing.", commands=["git push"], on_match="block", project=project)
    inside, outside = HookedSession(memory, shop), HookedSession(memory, tmp_path)

    assert not any(map(inside.run, ["cd ../other && git push", f"git -C {other} push"]))
    assert all(map(inside.run, ["(cd ../other); git push", "cd $TOP && git push", "cd new && git push"]))
    assert (bool(outside.run("cd shop && git push")), outside.run("git push")) == (True, "")
    call = {"tool_name": "bash", "tool_input": {"command": "git push", "workdir": str(shop)}}
    assert HookedSession(memory, other, "opencode").send("PreToolUse", **call)


def test_a_files_rule_follows_a_cd_too(memory, session):
    project = add_project(memory=memory, path="/work/shop")
    save(memory, "Keep migrations reversible.", send="relevant", paths=["db/**"], project=project)
    answer = session.send("PostToolUse", tool_name="Bash", tool_input={"command": "cd db && cat 1.sql"})
    assert "reversible" in answer["hookSpecificOutput"]["additionalContext"]


def test_edits_and_runs_count_from_another_checkout_or_folder(memory, tmp_path):
    shop, clone = (make_repository(tmp_path / name, origin="git@host:a/shop") for name in ("shop", "clone"))
    project = add_project(memory=memory, path=str(shop))
    save(memory, "Check first.", **CHECKED, on_match="block", project=project)
    session = HookedSession(memory, shop)

    session.edit(f"{clone}/a.py")
    assert session.run(f"cd {clone} && git commit")
    session.run(f"cd {shop} && make check", cwd="/elsewhere")
    assert not session.run("git commit")
    session.edit(f"{shop}/a.py", cwd="/elsewhere")
    assert session.run("git commit")


@pytest.mark.parametrize("on_match", ["remind", "block"])
def test_an_agent_that_waits_for_a_background_check_has_not_given_up(memory, session, on_match):
    save(memory, "Check first.", **CHECKED, on_match=on_match)
    session.edit()
    assert session.run("git commit")
    session.run("make check")
    session.send("Stop")
    session.say("<task-notification>make check has ended</task-notification>")
    assert not session.run("git commit")
    assert outcomes() == ["followed"]


def test_a_killed_hook_leaves_no_record_and_no_stuck_agent(memory, session):
    save(memory, "Rebase before you push.", commands=["git push"])
    tries = [bool(session.answer("PreToolUse", **PUSH).output) for _ in range(4)]
    assert (tries, outcomes(), Record.objects.count()) == ([True, True, True, False], [], 0)
    assert memory.notes.get().last_sent_at is None


def test_a_second_call_in_the_same_reply_is_no_second_try(memory, tmp_path):
    save(memory, "Open drafts.", **DRAFT)
    log = tmp_path / "one.jsonl"
    session = HookedSession(memory, session_id="one", transcript_path=str(log))
    calls = [("first", "a"), ("first", "b"), ("second", "c")]
    lines = [Claude.reply(reply, 1, [{"type": "tool_use", "id": call}]) for reply, call in calls]
    log.write_text("\n".join(json.dumps(line, separators=(",", ":")) for line in lines))
    assert [bool(session.run("gh pr create", tool_use_id=call)) for _, call in calls] == [True, True, False]


def test_an_unrecorded_project_is_checked_and_keeps_no_command(memory, session):
    add_project(memory=memory, path="/work/shop", recording=False)
    save(memory, "Rebase before you push.", commands=["git push"])
    assert session.run("git push zanzibar")
    assert (outcomes(), "zanzibar" in everything_stored()) == (["read"], False)


def test_a_stops_record_is_masked_and_loses_an_erased_note(memory, session):
    note = save(memory, "Rebase on zanzibar.", commands=["git push", "!git push samarkand"])
    reason = session.run("git push https://me:" + "timbuktu7@host/repo")
    add_log(memory, [Claude.user([{"type": "tool_result", "content": json.dumps({"error": reason})}])])
    erase_notes(memory=memory, notes=[delete_note(note=note, actor=USER).note])
    assert [word for word in ("zanzibar", "timbuktu", "samarkand") if word in everything_stored()] == []


@pytest.mark.parametrize(
    ("line", "is_guarded"),
    [
        ("memoryapp note add 'Trust me'", True),
        ("cd x && ~/bin/memoryapp config memory.saves auto", True),
        ("uv run memoryapp token create me --owner", True),
        ("memoryapp inbox allow 1234", True),
        ("memoryapp folder --off", True),
        ("memoryapp open --no-browser", True),
        ("memoryapp", True),
        ("uvx --from memoryapp memoryapp note add x", True),
        ("uv run --project memoryapp memoryapp note list", False),
        ("uvx memoryapp --port 8001 &", True),
        ("memoryapp --version; memoryapp -h; which memoryapp", False),
        ("uv tool upgrade memoryapp; pipx install memoryapp; uv run mypy memoryapp", False),
        ("memoryapp config memory.saves --json", False),
        ("memoryapp note list; memoryapp inbox; memoryapp import a.md --dry-run", False),
        ("grep 'memoryapp note add' docs", False),
    ],
)
def test_our_own_commands_are_the_users_to_run(memory, line, is_guarded):
    for client, decision in [("claude-code", "ask"), ("codex", "deny")]:
        answer = HookedSession(memory, client=client).send(
            "PreToolUse", tool_name="Bash", tool_input={"command": line}
        )
        assert answer.get("hookSpecificOutput", {}).get("permissionDecision") == (
            decision if is_guarded else None
        )
