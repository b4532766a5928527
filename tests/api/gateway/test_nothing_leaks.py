"""A marker of each kind goes through every way in, and is then looked for everywhere."""

import io
import threading
from contextlib import suppress
from datetime import timedelta
from unittest.mock import patch

import pytest
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from memoryapp.background.jobs import expire
from memoryapp.chat import turns
from memoryapp.cli.backups import back_up
from memoryapp.clients.private_sessions import MARK
from memoryapp.context.logs.download import download_lines
from memoryapp.conversations.search.indexing import index_waiting
from memoryapp.conversations.session_logs import add_session_log
from memoryapp.errors import Refusal
from memoryapp.memory.projects import add_project, edit_project
from memoryapp.models import Compaction, Conversation, ModelCall, Record, SessionLog
from memoryapp.models.purging import purge_if_asked
from tests.support.agents import OutsideAgent, hook_event
from tests.support.chats import Chat
from tests.support.leaks import every_file, everything_stored
from tests.support.learning import learn, reply
from tests.support.logs import Claude, Codex, OpenCode, jsonl

KEY = "ghp_" + "Keymarker1" * 4
PASSWORD = "dsnmarker77"
MARKERS = [KEY, PASSWORD, "tagmarker", "sessionmarker", "offmarker", "deletedmarker", "oldmarker"]
ORDINARY = "plainmarker"


class Ways:
    """Says a text in sessions of a given name: by hooks, the gateway, each client's log and an upload."""

    def __init__(self, through, site, memory, client):
        self.through, self.memory, self.client = through, memory, client
        self.coder = OutsideAgent(site, through.agent, through.token)
        self.logs, self.histories = {}, {}

    def say(self, name, text, folder="/work/open", **headers):
        self.by_hooks(name, text, folder, headers)
        self.by_gateway(name, text, folder, headers)
        self.by_logs(name, text, folder)

    def by_hooks(self, name, text, folder, headers):
        for event, field in [
            ("UserPromptSubmit", "prompt"),
            ("PostCompact", "compact_summary"),
            ("Stop", "last_assistant_message"),
        ]:
            body = hook_event(event, f"{name}-hooks", cwd=folder, **{field: text})
            self.coder.printed("claude-code", body, **headers)

    def by_gateway(self, name, text, folder, headers):
        history = self.histories.setdefault(name, [])
        self.through.upstream.script(text)
        session = {"x-memoryapp-conversation": f"{name}-gateway", "x-memoryapp-project": folder}
        self.through.chat(*history, text, headers=session | headers)
        history += [text, text]
        everything_stored()

    def by_logs(self, name, text, folder):
        """Each log grows, so it brings all that was said before."""
        said = self.logs.setdefault(name, [])
        said.append((text, timezone.now()))
        claude, codex, opencode = [], [Codex.meta(id=f"{name}-codex", cwd=folder)], []
        for number, (words, time) in enumerate(said):
            about = {"sessionId": f"{name}-hooks", "cwd": folder, "timestamp": time.isoformat()}
            use = {
                "type": "tool_use",
                "id": f"use{number}",
                "name": "Bash",
                "input": {"command": f"a\n{words}"},
            }
            claude += [
                Claude.user(words, **about),
                Claude.reply(f"{name}{number}", 10, [use], **about),
                Claude.user([{"type": "tool_result", "tool_use_id": use["id"], "content": words}], **about),
                *Claude.compaction(10, words if name == "old" else said[0][0], **about),
                {"type": "ai-title", "aiTitle": said[0][0]},
            ]
            codex += [
                Codex.message(role, words) | {"timestamp": time.isoformat()} for role in ("user", "assistant")
            ]
            for message in (OpenCode.user(words), OpenCode.reply(10, words)):
                message["info"]["time"] = {"created": time.isoformat()}
                opencode.append(message)
        if name == "private":
            codex.append(Codex.message("developer", MARK))
            opencode.append(OpenCode.user("Hi", {"type": "text", "text": MARK, "synthetic": True}))
        export = OpenCode.export(opencode, id=f"{name}-opencode", directory=folder, title=said[0][0])
        for log in (jsonl(claude), jsonl(codex)):
            with suppress(Refusal):
                add_session_log(memory=self.memory, source=io.BytesIO(log))
        answer = self.client.post("/inspector/upload/?among=others", export, "application/octet-stream")
        assert answer.status_code in (200, 403)

    def conversations(self, name):
        found = self.memory.conversations.filter(external_id__startswith=f"{name}-", deleted=False)
        assert found.count() == 4
        return found


def grow_old(conversations, ways):
    long_ago = timezone.now() - timedelta(days=92)
    for model in (Record, ModelCall, Compaction):
        model.objects.filter(conversation__in=conversations).update(created_at=long_ago)
    SessionLog.objects.filter(conversation__in=conversations).update(added_at=long_ago, digest="rewritten")
    conversations.update(created_at=long_ago, active_at=long_ago)
    ways.logs["old"] = [(text, long_ago) for text, _ in ways.logs["old"]]


def all_that_is_shown(memory, client, api):
    shown = [client.get(page).text for page in ("/inspector/", "/inspector/usage/", "/inbox/", "/chat/all/")]
    for conversation in memory.conversations.all():
        base = f"/inspector/{conversation.pk}/"
        shown += [client.get(base).text, *download_lines(conversation)]
        shown.append(client.get(f"{base}trajectory/").text)
    return shown


@pytest.mark.slow
def test_no_marker_is_found_anywhere(through, site, memory, owner_client, api, model_server, tmp_path):
    ways = Ways(through, site, memory, owner_client)
    model_server.connect(memory)
    secrets = f"Use {KEY} with postgres://app:{PASSWORD}@db/shop for the {ORDINARY}."
    tagged = 'Send <private reason="pay">tagmarker</private> the offer.'

    ways.say("secret", secrets)
    ways.say("tagged", tagged)
    ways.say("private", "Say sessionmarker.", **{"X-Memoryapp-Private": "1"})

    project = add_project(memory=memory, path="/work/client")
    edit_project(project=project, recording=False)
    ways.say("off", "Say offmarker.", "/work/client")
    edit_project(project=project, recording=True)
    ways.say("off", "Recorded again.", "/work/client")

    ways.say("deleted", "Say deletedmarker.")
    for conversation in ways.conversations("deleted"):
        owner_client.post(f"/inspector/{conversation.pk}/delete/")
    ways.say("deleted", "One more prompt.")

    ways.say("old", "Say oldmarker.")
    grow_old(ways.conversations("old"), ways)
    expire(threading.Event())
    ways.say("old", "Back after the summer.")

    chat = Chat(memory)
    model_server.script(tagged, secrets)
    chat.say(tagged)
    chat.say(secrets)
    assert "tagmarker" in model_server.requests[-1].text
    model_server.requests.clear()
    turns.request_compaction(conversation=chat.conversation)
    chat.run()
    Chat(memory).say("What was the offer?", earlier=chat.conversation)
    turns.continue_in_new_chat(conversation=chat.conversation)
    chat.run()
    model_server.default = reply()
    memory.agents.update(learn_from_chats=True)
    for conversation in Conversation.objects.filter(private=False, records__kind="user").distinct():
        learn(conversation)

    index_waiting()
    assert api.get(f"/search?q={ORDINARY}").json()["count"] >= 4
    assert api.get(f"/search?q={'+'.join(MARKERS)}").json()["items"] == []
    for name, words in [("off", "Recorded again."), ("old", "Back after the summer.")]:
        assert all(each.records.filter(kind="user", text=words) for each in ways.conversations(name))

    # The one message that may keep private text.
    assert chat.conversation.records.filter(kind="user", text=tagged).update(text="") == 1
    # A backup of PostgreSQL opens a second database, which Django's test case would refuse.
    with patch.object(BaseDatabaseWrapper, "ensure_connection", lambda db: db.connection or db.connect()):
        back_up(tmp_path / "backup")
    places = {
        "tables": everything_stored(),
        "pages and downloads": str(all_that_is_shown(memory, owner_client, api)),
        "backup": every_file(tmp_path),
        "requests to models": str([request.text for request in model_server.requests]),
    }
    assert all(ORDINARY in text for text in places.values())
    assert [(place, each) for place, text in places.items() for each in MARKERS if each in text] == []
    purge_if_asked()
    if connection.vendor == "sqlite":
        assert [each for each in MARKERS if each in every_file() and each != "tagmarker"] == []
