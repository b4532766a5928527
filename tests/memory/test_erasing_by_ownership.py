"""Erasing takes what is the note's own, and only offers what reads the same."""

import html
import json

import pytest

from memoryapp.context.calls import start_call
from memoryapp.formats.memory_block import Index, Title, render
from memoryapp.memory.agents.proposals import allow_proposal
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.exporting import export_json, export_markdown
from memoryapp.memory.importing.previews import store_preview
from memoryapp.memory.notes import delete_note
from memoryapp.memory.projects import add_project
from memoryapp.models import ImportRow
from tests.support.imports import read
from tests.support.notes import USER, save
from tests.support.pages import Pages
from tests.support.requests import request_text
from tests.support.talk import Talk

TWO_LINES = 'The "quokka" gate <north> opens at nine & closes at five.\nAsk Zoë for the wombat key, 钥匙.'


@pytest.fixture
def pages(owner_client):
    return Pages(owner_client)


def deleted(note):
    return delete_note(note=note, actor=USER).note


def erase(note):
    erase_notes(memory=note.memory, notes=[deleted(note)])


def now(row):
    row.refresh_from_db()
    return row


def offered(dialog):
    return {tag["value"]: "checked" in tag for tag in dialog.tags if tag.get("name") == "also"}


def test_a_longer_proposal_and_an_unrelated_log_are_untouched(memory):
    talk, log = Talk(memory), Talk(memory, source="log", title="Use pytest.ini or tox?")
    note = allow_proposal(proposal=talk.remember("Use pytest").proposal).note
    waiting = talk.remember("Use pytest-xdist with -n 4").proposal
    own = talk.record("tool_call", json.dumps({"text": "Use pytest"}), data={"name": "remember"})
    others = [
        talk.record(
            "tool_call", json.dumps({"text": waiting.text, "title": "Use pytest"}), data={"name": "remember"}
        ),
        log.record("tool_result", "README: Use pytest.ini for options.\nUse pytest\nUse pytest to run them."),
        log.record("tool_call", json.dumps({"pattern": "Use pytest"}), data={"name": "Grep"}),
    ]
    texts = [record.text for record in others]
    preview = store_preview(memory=memory, reading=read("Use pytest for the API."), label="Use pytest.md")

    erase(note)

    assert now(own).text == '{"text": "[erased]"}'
    assert [now(record).text for record in others] == texts
    assert now(log.conversation).title == "Use pytest.ini or tox?"
    assert (now(preview).label, preview.rows.get().text) == ("Use pytest.md", "Use pytest for the API.")
    assert allow_proposal(proposal=waiting).note.text == "Use pytest-xdist with -n 4"


@pytest.mark.parametrize("text", ["Use pytest", TWO_LINES])
def test_the_same_text_in_another_project_is_untouched(memory, text):
    ours, theirs = (add_project(memory=memory, name=name) for name in "AB")
    note, talk = save(memory, text, project=ours), Talk(memory, project=theirs)
    waiting = talk.remember(text, scope="project").proposal
    call = talk.record("tool_call", json.dumps({"text": text}), data={"name": "mcp__memoryapp__remember"})

    erase(note)

    assert (now(waiting).is_waiting, waiting.text) == (True, text)
    assert json.loads(now(call).text) == {"text": text}


def test_a_block_loses_the_notes_element_and_index_line_and_no_others(memory):
    note = save(memory, "Go", title="Language")
    twin = save(memory, "Go", title="Language", project=add_project(memory=memory, name="B"))
    block = render([note, twin], index=Index([Title(each.pk, each.title, "") for each in (note, twin)]))
    talk = Talk(memory, source="gateway")
    body = {"model": "m", "messages": [{"role": "system", "content": block}]}
    call = start_call(conversation=talk.conversation, api="openai", body=body)
    quoted = talk.record("tool_result", json.dumps({"context": block}))

    erase(note)

    for text in (request_text(call), json.loads(now(quoted).text)["context"]):
        assert (text.count(">Go<"), text.count(">[erased]<")) == (1, 1)
        assert f"{note.pk.hex[:8]} [erased]\n{twin.pk.hex[:8]} Language\n" in text


SPELLINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "line numbers": lambda text: "\n".join(f"{n:6}→{line}" for n, line in enumerate(text.split("\n"), 9)),
    "grep": lambda text: "\n".join(f"docs/gate.md:{n}:{line}" for n, line in enumerate(text.split("\n"))),
    "JSON with CRLF": lambda text: json.dumps(json.dumps(text.replace("\n", "\r\n"))),
    "HTML": lambda text: html.escape(text).replace("\n", "<br>\n"),
    "HTML by number": lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    "Go's JSON": lambda text: json.dumps(text).replace("<", "\\u003c").replace("&", "\\u0026"),
}


@pytest.mark.parametrize("spelling", [*SPELLINGS, "our export"])
def test_every_line_of_a_copy_goes_however_it_is_spelled(memory, spelling):
    note = save(memory, TWO_LINES)
    copy = SPELLINGS[spelling](TWO_LINES) if spelling in SPELLINGS else export_markdown(memory)
    result = Talk(memory, source="log").record("tool_result", f"Before\n{copy}\nAfter")

    erase(note)

    assert [word for word in ("quokka", "five", "Zo", "wombat") if word in now(result).text] == []
    assert (result.text[:7], result.text[-6:]) == ("Before\n", "\nAfter")
    if "JSON" in spelling:
        assert "[erased]" in json.loads(result.text[7:-6])


def test_a_notes_line_and_patterns_leave_the_call_that_saved_it(memory):
    talk, fields = Talk(memory), {"use_when": "feeding", "paths": ["quokka/**"], "title": "Diet"}
    note = allow_proposal(proposal=talk.remember("Leaves only", **fields).proposal).note
    call = talk.record("tool_call", json.dumps(fields), data={"name": "remember"})

    erase(note)

    assert json.loads(now(call).text) == {"use_when": "[erased]", "paths": ["[erased]"], "title": "[erased]"}


def test_the_dialog_offers_lookalikes_and_takes_those_that_are_ticked(memory, pages):
    twin, note = deleted(save(memory, "Use pytest")), deleted(save(memory, "Use pytest"))
    live = save(memory, "Use pytest for the API")
    waiting = Talk(memory).remember("Use pytest-xdist with -n 4").proposal
    ticked, left = (Talk(memory, source="log").record("tool_result", "We Use pytest here") for _ in range(2))

    dialog = pages.get("note-erase", note.pk)

    keys = [f"note:{twin.pk}", f"proposal:{waiting.pk}", f"conversation:{ticked.conversation_id}"]
    unticked = [*keys[1:], f"note:{live.pk}", f"conversation:{left.conversation_id}"]
    assert offered(dialog) == {keys[0]: True} | dict.fromkeys(unticked, False)
    assert "Use pytest-xdist with -n 4" in dialog.text

    assert pages.post("note-erase", note.pk, also=keys).toast == "Erased 2 notes for good."

    assert list(memory.notes.filter(erased_at=None)) == [live]
    assert (now(waiting).is_waiting, waiting.text) == (False, "")
    assert (now(ticked).text, now(left).text) == ("We [erased] here", "We Use pytest here")


def test_a_choice_reaches_nothing_of_another_persons(memory, outsider, pages):
    note, theirs = deleted(save(memory, "Use pytest")), save(outsider, "Use pytest")
    waiting = Talk(outsider).remember("Use pytest-xdist").proposal
    assert pages.post("note-erase", note.pk, also=["note:nonsense"]).status == 400

    pages.post("note-erase", note.pk, also=[f"note:{theirs.pk}", f"proposal:{waiting.pk}"])

    assert (now(theirs).text, now(waiting).text) == ("Use pytest", "Use pytest-xdist")


def test_the_preview_of_an_export_that_holds_the_note_goes_whole(memory):
    note = deleted(save(memory, TWO_LINES))
    save(memory, "Has a cat.")
    store_preview(memory=memory, reading=read(export_json(memory)), label="export.json")

    erase(note)

    assert (memory.import_previews.count(), ImportRow.objects.count()) == (0, 0)


def test_in_a_large_database_the_dialog_opens_first_and_then_asks_for_lookalikes(memory, pages, monkeypatch):
    monkeypatch.setattr("memoryapp.memory.erasing.SMALL_DATABASE_BYTES", 0)
    twin, note = deleted(save(memory, "Use pytest")), deleted(save(memory, "Use pytest"))

    dialog = pages.get("note-erase", note.pk)

    assert offered(dialog) == {}
    (address,) = [tag["hx-get"] for tag in dialog.tags if "data-searching" in tag]
    assert offered(pages.get(address)) == {f"note:{twin.pk}": True}
