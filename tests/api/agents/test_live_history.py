"""A session's notes follow what its client really has: in sub-agents, after rewinds, in forks and folders."""

from uuid import uuid4

import pytest
from click.testing import CliRunner

from memoryapp.cli.commands.recall import command as recall_command
from memoryapp.formats.memory_block import short_id
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.memory.projects import add_project
from memoryapp.models import HookSession, Send
from tests.support.logs import Claude, Codex, jsonl
from tests.support.notes import USER, save
from tests.support.repositories import SHOP, git, make_repository
from tests.support.sessions import HookedSession

FERRY = "The ferry leaves from pier nine, and tickets for the ferry are sold on board. " * 3
ASK = "Which pier does the ferry leave from?"


def context(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


class Client:
    """Keeps its turns as (prompt, what the hooks added), and shows them to the hooks as its client does."""

    def __init__(self, memory, folder):
        self.memory, self.folder, self.turns, self.log = memory, folder, [], None
        self.session = HookedSession(memory, client=self.key)
        self.id = self.session.fields["session_id"]
        self.open()

    def send(self, name, **fields):
        return context(self.session.send(name, transcript_path=str(self.log), **fields))

    def say(self, prompt):
        added = self.send("UserPromptSubmit", prompt=prompt)
        self.keep(prompt, added)
        return added

    def write(self, *lines):
        with self.log.open("ab") as file:
            file.write(jsonl(lines))


class ClaudeCode(Client):
    key = "claude-code"

    def open(self):
        self.log = self.folder / f"{self.id}.jsonl"

    def keep(self, prompt, added):
        parent, ids = self.turns[-1][-1]["uuid"] if self.turns else None, [uuid4().hex for _ in "abc"]
        attachment = {"type": "hook_additional_context", "hookEvent": "UserPromptSubmit", "content": [added]}
        lines = [Claude.user(prompt), Claude.line("attachment", attachment=attachment), Claude.reply("r", 9)]
        self.turns.append(
            [
                line | {"uuid": own, "parentUuid": of}
                for line, own, of in zip(lines, ids, [parent, *ids], strict=False)
            ]
        )
        self.write(*(line for turn in self.turns[-1 if self.log.exists() else 0 :] for line in turn))

    def rewind(self):
        """Its log shows that only with the next turn."""
        self.turns.pop()
        self.keep("Wait.", "")

    def fork(self):
        fork = ClaudeCode(self.memory, self.folder)
        fork.turns = list(self.turns)
        assert fork.send("SessionStart", source="fork") == ""
        return fork


class CodexCli(Client):
    key = "codex"

    def open(self, suffix="", **meta):
        self.log = self.folder / "sessions/2026/03/01" / f"rollout-1-{self.id}{suffix}.jsonl"
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.log.write_bytes(jsonl([Codex.meta(id=self.id, **meta)]))

    def keep(self, prompt, added):
        self.write(Codex.message("user", prompt), Codex.message("developer", added))
        thread = self.log.stem.removeprefix("rollout-1-").rpartition("_")[2]
        self.turns.append({"thread_id": thread, "end_byte_offset": self.log.stat().st_size})

    def rewind(self):
        self.turns.pop()
        self.open(f"_{uuid4()}", history_base=self.turns[-1])

    def fork(self):
        fork = CodexCli(self.memory, self.folder)
        fork.open(forked_from_id=self.id, history_base=self.turns[-1])
        return fork


class OpenCode(Client):
    key = "opencode"

    def open(self):
        pass

    def send(self, name, **fields):
        return context(self.session.send(name, history=[{"text": text} for text in self.turns], **fields))

    def keep(self, prompt, added):
        self.turns.append(added)

    def rewind(self):
        self.turns.pop()

    def fork(self):
        fork = OpenCode(self.memory, self.folder)
        fork.turns = list(self.turns)
        return fork


@pytest.fixture(params=[ClaudeCode, CodexCli, OpenCode])
def client(request, memory, tmp_path):
    return request.param(memory, tmp_path)


@pytest.fixture
def skipper(memory):
    save(memory, FERRY, title="Ferry", send=Send.RELEVANT)
    save(memory, "Gulls nest on the roof.", send=Send.RELEVANT)
    return save(memory, "Call me <note> Skipper.\nAlways.")


@pytest.mark.parametrize(
    "events", [["SubagentStart"] * 2, ["SubagentStart", "UserPromptSubmit"], ["UserPromptSubmit"] * 2]
)
def test_a_sub_agent_starts_with_the_standing_notes_and_the_index_once(memory, skipper, events):
    session = HookedSession(memory)
    first, second = (context(session.send(name, agent_id="a", prompt="Go")) for name in events)

    assert ("Skipper" in first, " Ferry" in first, second) == (True, True, "")
    assert context(session.send("SubagentStart", agent_id="b")) == context(session.say()) == first
    session.send("PostCompact", agent_id="a")
    assert context(session.say(agent_id="a")) == first


def test_what_a_rewind_dropped_is_due_again_and_nothing_else(client, skipper):
    client.say("Hello.")
    assert "pier nine" in client.say(ASK)
    assert client.say("Thanks.") == ""
    client.rewind()
    assert client.say("Where are tickets for the ferry sold, on board?") == ""
    del client.turns[2:]
    client.rewind()

    again = client.say(ASK)
    assert ("pier nine" in again, "Skipper" in again, "Gulls" in again) == (True, False, False)


def test_an_edit_that_a_rewind_dropped_is_told_again(client, skipper):
    client.say("Hello.")
    edit_note(note=skipper, actor=USER, text="Call me Captain.")
    told = client.say("Go on.")
    client.rewind()

    assert "Captain" in told
    assert (client.say("Next."), client.say("More.")) == (told, "")


def test_a_fork_gets_nothing_twice_and_hears_of_withdrawals(memory, client, skipper):
    gone = save(memory, "Sweep first.")
    client.say("Hello.")
    client.say(ASK)
    delete_note(note=gone, actor=USER)
    fork = client.fork()

    first = fork.say("Where are tickets for the ferry sold, on board?")
    assert (f"withdrew these notes: {short_id(gone.pk)}" in first, "<note" in first) == (True, False)
    assert fork.say("Go on.") == ""
    assert short_id(gone.pk) in client.say("Go on.")


def test_a_question_asked_again_may_follow_a_rewind_that_no_log_shows_yet(memory, skipper, tmp_path):
    client = ClaudeCode(memory, tmp_path)
    client.say(ASK)

    again = client.say(f"{ASK} Be brief")
    assert ("pier nine" in again, "Skipper" in again) == (True, False)


def test_what_a_blocked_prompt_carried_is_due_again(memory, skipper, tmp_path):
    client = ClaudeCode(memory, tmp_path)
    client.say("Hello.")
    assert "pier nine" in client.send("UserPromptSubmit", prompt=ASK)
    client.write(Claude.line("system", content="UserPromptSubmit operation blocked by hook:\nno"))

    assert "pier nine" in client.say(ASK)


def test_what_the_log_has_yet_to_show_is_not_sent_twice(memory, tmp_path):
    client = ClaudeCode(memory, tmp_path)
    client.say("Hello.")
    save(memory, "Sweep first.")

    assert "Sweep" in client.send("SessionStart", source="resume")
    assert client.say("Go on.") == ""


def test_a_rewound_codex_session_is_followed_in_its_new_log(memory, tmp_path):
    client = CodexCli(memory, tmp_path)
    client.say("One.")
    client.say("Two.")
    client.rewind()
    client.say("Three.")

    assert HookSession.objects.get().log_path == str(client.log)


@pytest.fixture
def shop(memory, tmp_path):
    folder = make_repository(tmp_path / "shop", origin=SHOP)
    project = add_project(memory=memory, name="Shop", path=str(folder))
    save(memory, "Never push to main.", project=project)
    save(memory, "Migrations must be reversible.", send=Send.RELEVANT, paths=["/db/**"], project=project)
    return folder


def opening(session, file, **fields):
    return context(
        session.send("PostToolUse", tool_name="Read", tool_input={"file_path": str(file)}, **fields)
    )


def test_a_session_in_another_folder_keeps_its_notes_and_gains_that_folders(memory, shop):
    lib = make_repository(shop / "vendor" / "lib", origin="git@git.example.test:acme/lib.git")
    theirs = save(memory, "Mind the ABI.", project=add_project(memory=memory, name="Lib", path=str(lib)))
    session = HookedSession(memory, shop)
    session.send("SessionStart")

    gained = opening(session, lib / "db" / "a.c", cwd=str(lib))
    assert ("ABI" in gained, "withdrew" in gained, "reversible" in gained) == (True, False, False)
    assert context(session.say()) == ""
    delete_note(note=theirs, actor=USER)
    assert short_id(theirs.pk) in context(session.say())
    assert "Never push" in context(session.send("SessionStart", source="compact", cwd=str(lib)))


@pytest.mark.parametrize("place", ["worktree", "clone"])
def test_a_files_rules_follow_its_checkout(memory, shop, tmp_path, place):
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "worktree", "add", ".worktrees/fix")
    checkouts = {"worktree": shop / ".worktrees/fix", "clone": make_repository(tmp_path / "two", origin=SHOP)}
    file = checkouts[place] / "db" / "1.sql"
    outside = HookedSession(memory, tmp_path)

    assert "reversible" in opening(HookedSession(memory, shop), file)
    assert ["reversible" in (sent := opening(outside, file)), "Never push" in sent] == [True, False]
    assert "withdrew" not in context(outside.say())
    assert "reversible" not in opening(
        HookedSession(memory, shop), make_repository(tmp_path / "other") / "db/1.sql"
    )
    asked = ["Go on", "--project", str(checkouts[place]), "--file", str(file)]
    assert "reversible" in CliRunner().invoke(recall_command, asked, catch_exceptions=False).output
