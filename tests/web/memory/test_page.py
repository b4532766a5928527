import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryapp.accounts.tokens import create_token
from memoryapp.memory.categories import edit_category
from memoryapp.memory.changes import Actor
from memoryapp.memory.notes import add_notes, delete_note
from memoryapp.memory.preferences import change_settings
from memoryapp.memory.projects import remove_project
from memoryapp.models import NotesFolder, Origin, Role
from tests.support.notes import USER, save, text_of
from tests.support.recalling import recall


def ids(*notes):
    return [str(note.pk) for note in notes]


def agent_in_chat(memory, origin=Origin.CHAT):
    agent = memory.agents.create(name="Claude Code")
    chat = memory.conversations.create(source="chat")
    return Actor(origin=origin, agent=agent, conversation=chat, said_by_user=False)


def test_each_scope_lists_its_own_notes_newest_first(pages, memory, outsider, kiln, loom):
    older, newer = save(memory, "Call me Skipper"), save(memory, "Answer in Dutch")
    in_kiln = save(memory, "Fire at cone six", project=kiln)
    save(memory, "Warp with linen", project=loom)
    save(outsider, "Not yours")

    assert pages.get("memory").note_ids == ids(newer, older)
    assert pages.get("memory", project=kiln.pk).note_ids == ids(in_kiln)
    assert "Global 2 Project 1" in pages.get("memory").text


def test_the_project_tab_leads_to_the_fullest_project(pages, memory, kiln, loom):
    save(memory, "Warp with linen", project=loom)

    assert pages.get("memory").element("project-tab")["href"] == f"/memory/?project={loom.pk}"


def test_trouble_in_the_notes_folder_is_pointed_out(pages, memory):
    folder = NotesFolder.objects.create(memory=memory, path="/studio/notes", state="missing")
    assert "The notes folder is missing." in pages.get("memory").text

    folder.unreadable.create(name="torn.md", reason="It is damaged.")
    assert "1 file in the notes folder could not be read." in pages.get("memory").text


def test_a_category_lists_its_notes_from_all_projects_each_labelled(pages, memory, kiln, loom, glazes):
    for text, project in [("Tenmoku", kiln), ("Celadon", loom), ("Shino", None)]:
        save(memory, text, project=project, category=glazes)
    save(memory, "Something else", project=kiln)

    reply = pages.get("memory", project=kiln.pk, category=glazes.pk)

    assert len(reply.note_ids) == 3
    assert all(label in reply.text for label in ("You · Kiln", "You · Loom", "You · Global", "Glazes 3"))
    assert "All notes 4 About you 0" in reply.text
    assert len(pages.get("memory", show="uncategorised").note_ids) == 1


def test_cards_name_their_source_and_filters_narrow_by_it(pages, memory):
    save(memory, "Typed", kind="preference")
    by_agent = save(memory, "Told to an agent", actor=agent_in_chat(memory), kind="lesson")
    imported = save(memory, "From a file", actor=Actor(origin=Origin.IMPORT), kind="lesson")

    text = pages.get("memory").text
    assert "You · Global · Preference" in text
    assert "Added by AI (Claude Code) · Global · Lesson" in text
    assert "Imported · Global · Lesson" in text
    assert pages.get("memory", kind="lesson").note_ids == ids(imported, by_agent)
    assert pages.get("memory", kind="lesson", source="agent").note_ids == ids(by_agent)


def test_a_note_outlives_its_chat_and_says_so(pages, memory):
    actor = agent_in_chat(memory)
    save(memory, "Fire at cone six", actor=actor)
    assert f'href="/chat/{actor.conversation.pk}/"' in pages.get("memory").html

    actor.conversation.delete()

    text = pages.get("memory").text
    assert "Its chat was deleted" in text
    assert "Open the chat" not in text


def test_a_learned_note_is_new_until_the_browser_reports_it_seen(pages, memory):
    note = save(memory, "Fire at cone six", actor=agent_in_chat(memory, Origin.LEARNED))
    pages.get("memory")
    assert f"new-{note.pk}" in pages.get("memory").html

    pages.post("note-seen", note.pk)

    assert f"new-{note.pk}" not in pages.get("memory").html


def test_a_card_says_when_and_where_it_was_last_sent(pages, memory):
    save(memory, "Call me Skipper")
    assert "Not sent yet" in pages.get("memory").text

    receipt = recall(memory=memory, message="hello", agent=memory.agents.create(name="Codex")).receipt

    reply = pages.get("memory")
    assert f"Last sent {receipt.created_at:%d %b %Y, %H:%M} UTC to Codex" in reply.text
    assert f'href="/receipts/{receipt.pk}/"' in reply.html


def test_a_note_that_cannot_be_sent_says_why_and_one_request_fixes_it(pages, memory, kiln, glazes):
    save(memory, "Tenmoku", project=kiln, category=glazes)
    edit_category(category=glazes, auto_recall=False)
    remove_project(project=kiln)

    assert "Not sent: its project is no longer in the app" in pages.get("memory", project=kiln.pk).text
    pages.post("project-restore", kiln.pk)
    assert "Not sent: Auto-recall is off for Glazes" in pages.get("memory", project=kiln.pk).text
    pages.post("category-auto-recall", glazes.pk, auto_recall="true")
    assert "Not sent:" not in pages.get("memory", project=kiln.pk).text


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({"text": "Use `pnpm` for everything that the workspace installs, and never npm or yarn."}, None),
        (
            {"text": "**Never** match `**/*.py` or src/** and docs/**"},
            "Never match **/*.py or src/** and docs/**",
        ),
        ({"text": "## Usage\nRun it.", "title": "Tools: Usage"}, "Tools: Usage Run it."),
        ({"text": "Tabs. They are wide.", "title": "Indents"}, "Indents Tabs. They are wide."),
    ],
)
def test_a_row_says_each_word_once_and_without_markup(pages, memory, fields, shown):
    save(memory, **fields)

    assert f"Delete {shown or fields['text'].replace('`', '')} Every message" in pages.get("memory").text


def test_an_expired_note_has_no_lit_switch(pages, memory):
    note = save(memory, "On leave", expires_on="2020-01-10")

    assert f"switch-{note.pk}" not in pages.get("memory").html


def test_with_memory_off_notes_can_still_be_read_and_switched(pages, memory):
    note = save(memory, "Call me Skipper")
    change_settings(memory=memory, enabled=False)

    reply = pages.get("memory")

    assert "Memory is off." in reply.text
    assert reply.note_ids == ids(note)
    assert pages.post("note-switch", note.pk, enabled="false").toast == "“Call me Skipper” is off."


def test_paging_reaches_every_note_once(pages, memory):
    add_notes(memory=memory, actor=USER, notes=[{"text": f"Note {number}"} for number in range(45)])

    seen = [note_id for number in (1, 2, 3) for note_id in pages.get("memory", page=number).note_ids]

    assert len(seen) == len(set(seen)) == 45
    assert "41–45 of 45 notes" in pages.get("memory", page=99).text


def test_search_finds_text_without_spaces_and_can_widen_to_all_projects(pages, memory, kiln):
    swimming = save(memory, "我每周三去游泳馆")
    elsewhere = save(memory, "游泳之后烧窑", project=kiln, enabled=False)

    assert pages.get("memory", q="游泳").note_ids == ids(swimming)
    assert set(pages.get("memory", q="游泳", show="everywhere").note_ids) == set(ids(swimming, elsewhere))


def test_a_deleted_note_is_found_only_in_recently_deleted(pages, memory):
    note = delete_note(note=save(memory, "My ferry leaves from pier nine"), actor=USER).note

    assert pages.get("memory", q="ferry").note_ids == []
    assert pages.get("memory", q="ferry", show="deleted").note_ids == ids(note)


@pytest.mark.parametrize("query", ['"*(%_\\', "'; -- ", "<b>[^&", "?!?!", "\x00"])
def test_search_text_full_of_punctuation_matches_nothing_or_is_ignored(pages, memory, query):
    save(memory, "Call me Skipper")

    reply = pages.get("memory", q=query)

    assert reply.status == 200
    assert "No note here matches" in reply.text or query == "\x00"
    assert reply.element("search")["value"] == query.strip()


def test_over_long_search_text_is_refused_and_kept(pages):
    reply = pages.get("memory", q="x" * 501)

    assert "501 characters, and the limit is 500" in reply.text
    assert reply.element("search")["value"] == "x" * 501


def test_an_address_with_unknown_parts_still_shows_the_page(owner_client, memory):
    save(memory, "Call me Skipper")
    nonsense = dict.fromkeys(["category", "show", "kind", "source", "page", "history"], "'\x00?")

    assert "Call me Skipper" in owner_client.get("/memory/", nonsense).text


def test_empty_views_say_what_to_do(pages, memory):
    assert "No global notes yet" in pages.get("memory").text
    assert "No projects yet" in pages.get("memory", project="first").text
    assert "No deleted notes" in pages.get("memory", show="deleted").text
    pages.post("project-new", name="Kiln")
    assert "No notes in this project yet" in pages.get("memory", project="first").text
    save(memory, "Fire at cone six.", project=memory.projects.get())
    assert "Show 1 note in Kiln" in pages.get("memory").text


def test_the_page_says_where_notes_are_and_where_they_go(pages, settings):
    text = pages.get("memory").text
    assert all(words in text for words in ("never synced", "trains nothing", "stay in the request record"))
    assert ("on this computer" in text) == (connection.vendor == "sqlite")

    settings.TEAM_MODE = True
    assert "in this server’s database" in pages.get("memory").text


def test_the_meter_adds_the_global_notes_to_a_projects_and_warns_when_nearly_full(pages, memory, kiln):
    change_settings(memory=memory, budget=100)
    save(memory, text_of(30, "g"))
    save(memory, text_of(60, "k"), project=kiln)
    save(memory, text_of(500, "r"), send="relevant")

    in_global, in_kiln = pages.get("memory").text, pages.get("memory", project=kiln.pk).text

    assert "Budget Nearly full 90 of 100 tokens Global 30 Fullest project 60 Left 10" in in_global
    assert "Budget Nearly full 90 of 100 tokens Global 30 This project 60 Left 10" in in_kiln


def test_the_meter_says_when_the_model_has_less_room(pages, memory, model_server):
    save(memory, text_of(100, "a"))
    save(memory, text_of(900, "b"))
    model_server.connect(memory, window=2_000)

    expected = "has room for 500 tokens of memory at a time, so it leaves out 1 whole note."
    assert expected in pages.get("memory").text


def test_the_meter_says_when_a_hook_has_less_room(pages, memory):
    change_settings(memory=memory, budget=20_000)
    for letter in "abcdefghijklm":
        save(memory, text_of(1_000, letter))
    assert "so it leaves out" not in pages.get("memory").text

    create_token(memory=memory, name="Claude Code", role=Role.MAIN, client="claude-code")

    assert "Claude Code has room for 50,000 characters" in pages.get("memory").text


def test_try_a_message_shows_a_receipt_and_leaves_no_trace(pages, memory, kiln, model_server):
    model_server.connect(memory)
    save(memory, "Call me Skipper")
    save(memory, "Tenmoku glaze needs cone ten", title="Tenmoku", send="relevant", project=kiln)
    save(memory, "My ferry leaves from pier nine", send="relevant")
    save(memory, "Tenmoku glaze runs", enabled=False)

    text = pages.post("try-message", message="tenmoku glaze", query={"project": kiln.pk}).text

    rows = re.search(
        r"2 notes would be sent ~(\d+) tokens Tenmoku · Has the message’s words (7) "
        r"Sent with every message \(1\) (4) Call me Skipper 4 "
        r"The index, of 1 note that the agent can open (\d+) .* Tags and instructions (\d+)",
        text,
    )
    total, *parts = map(int, rows.groups())
    assert total == sum(parts)
    assert "1 note left out Tenmoku glaze runs Switched off" in text
    assert "keyword only" in text
    assert (model_server.requests, memory.receipts.count()) == ([], 0)
    assert not memory.notes.exclude(last_sent_at=None).exists()


def test_try_a_message_claims_no_matching_while_memory_is_off(pages, memory):
    save(memory, "Call me Skipper")
    change_settings(memory=memory, enabled=False)

    text = pages.post("try-message", message="skipper").text

    assert "Nothing would be sent" in text
    assert "keyword" not in text


def test_try_a_message_refuses_an_over_long_message(pages):
    assert "the limit is 200,000" in pages.post("try-message", message="x" * 200_001).refusal


@pytest.mark.parametrize("view", [{}, {"q": "note"}, {"show": "everywhere"}, {"show": "deleted"}])
def test_the_query_count_does_not_grow_with_the_notes(owner_client, memory, kiln, glazes, view):
    def queries_after_adding(numbers):
        for number in numbers:
            place = {"category": glazes, "project": kiln if number % 3 == 2 else None}
            note = save(memory, f"Note {number}", actor=agent_in_chat(memory), send="always", **place)
            recall(memory=memory, message="", agent=memory.agents.first())
            if number % 3 == 1:
                delete_note(note=note, actor=USER)
        owner_client.get("/memory/", view)
        with CaptureQueriesContext(connection) as queries:
            assert "Note " in owner_client.get("/memory/", view).text
        return len(queries)

    assert queries_after_adding(range(3)) == queries_after_adding(range(3, 40))
