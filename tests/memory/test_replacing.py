"""A note that takes the place of others, through each way in."""

import json
from datetime import date

import pytest

from memoryapp.errors import Code
from memoryapp.formats.memory_block import short_id
from memoryapp.memory.agents.proposals import allow_proposal
from memoryapp.memory.agents.types import Caller
from memoryapp.memory.categories import add_category
from memoryapp.memory.changes import Actor
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.exporting import export_json, export_markdown
from memoryapp.memory.folder import choose_folder, sync_folder
from memoryapp.memory.importing.planning import plan_import
from memoryapp.memory.importing.previews import draft_preview
from memoryapp.memory.notes import delete_note, edit_note, restore_note
from memoryapp.memory.preferences import change_settings
from memoryapp.memory.projects import add_project
from memoryapp.memory.replacing import replace_notes, replace_with
from memoryapp.memory.undo import undo_change
from memoryapp.models import Proposal
from memoryapp.models.agents import builtin_agent
from memoryapp.tools.running import run_tool
from tests.support.clearing import clear_all
from tests.support.imports import import_into, read
from tests.support.notes import USER, file_in, save, text_of
from tests.support.pages import Pages
from tests.support.recall_sets import sent_for
from tests.support.recalling import recall
from tests.support.refusals import refused

TARTU, PORTO = "I live in Tartu", "Moved to Porto in June"


def sendable(memory):
    return sorted(memory.notes.sendable().values_list("text", flat=True))


def replace(memory, *old, text=PORTO, **fields):
    old = [memory.notes.get(pk=note.pk) for note in old]
    return replace_notes(memory=memory, actor=USER, replaces=old, text=text, **fields)


def remember(memory, project=None, **arguments):
    caller = Caller(builtin_agent(memory), project=project)
    return run_tool(caller=caller, name="remember", arguments={"quote": arguments["text"], **arguments})


def test_it_takes_category_and_every_message_and_is_one_change_with_one_undo(memory, api):
    home = add_category(memory=memory, name="Home")
    old = [save(memory, TARTU, category=home, send="relevant"), save(memory, "Lives in Estonia")]
    note = api.post("/notes", {"text": PORTO, "replaces": [str(each.pk) for each in old]}).json()
    assert (note["category"], note["send"], sendable(memory)) == ("Home", "always", [PORTO])
    assert api.get(f"/notes/{old[0].pk}").json()["replaced_by"] == note["id"]
    changes = api.get("/changes").json()
    assert changes["count"] == 3
    api.post(f"/changes/{changes['items'][0]['id']}/undo")
    assert sendable(memory) == [TARTU, "Lives in Estonia"]


def test_a_message_that_matches_the_old_note_brings_its_latest_successor(memory):
    chat = memory.conversations.create(source="api")
    old = save(memory, TARTU, send="relevant")
    recall(memory=memory, message="Tartu", conversation=chat)
    replace(memory, replace(memory, old).note, text="Settled near Oslo")
    assert sent_for(memory, "Tartu") == sent_for(memory, "Tartu", index=True) == ["Settled near Oslo"]
    assert [each.note_id for each in recall(memory=memory, message="", conversation=chat).retracted] == [
        old.pk
    ]


def test_an_old_fact_can_become_true_again(memory):
    porto = replace(memory, save(memory, TARTU)).note
    replace(memory, porto, text=TARTU)
    assert (sendable(memory), memory.notes.live().count()) == ([TARTU], 3)


def test_bad_links_are_refused_and_change_nothing(memory, outsider, api):
    old, deleted = save(memory, TARTU), delete_note(note=save(memory, "Gone"), actor=USER).note
    kiln = add_project(memory=memory, name="Kiln")
    change_settings(memory=memory, budget=50)
    before = export_json(memory)
    for body, status, reason in [
        ({"text": TARTU, "replaces": [old.pk]}, 422, "cannot replace itself"),
        ({"replaces": [deleted.pk]}, 409, "Recently deleted"),
        ({"replaces": [save(outsider, "Theirs").pk]}, 404, "no note"),
        ({"replaces": [old.pk], "project_id": str(kiln.pk)}, 409, "its own scope"),
        ({"replaces": [old.pk], "text": text_of(60)}, 409, "budget"),
        ({"replaces": [f"{number:032}" for number in range(11)]}, 422, "at most 10"),
    ]:
        reply = api.post("/notes", {"text": PORTO, **body, "replaces": list(map(str, body["replaces"]))})
        assert (reply.status_code, reason in reply.json()["error"]["message"]) == (status, True), reply.json()
    assert export_json(memory) == before


def test_history_cannot_close_a_circle(memory):
    old = save(memory, TARTU)
    new = replace(memory, old).note
    old = restore_note(note=old, actor=USER, version=1).note
    replace_with(successor=old, actor=USER, replaces=[new])
    with refused(Code.CONFLICT, "a note that it replaces"):
        restore_note(note=old, actor=USER, version=2)


def test_deleting_a_successor_offers_to_bring_back_what_it_replaced(memory, owner_client):
    pages, new = Pages(owner_client), replace(memory, save(memory, TARTU)).note
    page = pages.get("memory").text
    assert (f"Replaces {TARTU}" in page, f"Not sent: replaced by {PORTO}" in page) == (True, True)
    assert "Bring back what it replaced" in pages.get("note-delete", new.pk).text
    reply = pages.post("note-delete", new.pk, bring_back="on")
    assert sendable(memory) == [TARTU]
    pages.post(reply.undo_url)
    assert sendable(memory) == [PORTO]


def test_an_agent_sees_the_similar_notes_and_names_what_it_replaces_in_one_proposal(memory, owner_client):
    old = save(
        memory,
        "The staging server is called falcon. " + "It also runs the nightly jobs. " * 4,
        noted_on=date(2024, 1, 5),
    )
    text, pages = "The staging server that runs jobs is called heron", Pages(owner_client)
    first = remember(memory, text=text)
    seen = pages.get("proposal", first.proposal.pk).value_of("seen")
    assert f'<note id="{short_id(old.pk)}" date="2024-01-05">{old.text}' in first.for_model

    remember(memory, text=text, replaces=[short_id(old.pk)])

    proposal = memory.proposals.get()
    assert (
        "changed since it was shown"
        in pages.post("proposal-decide", proposal.pk, decision="allow", seen=seen).html
    )
    assert "says much more" in pages.get("proposal", proposal.pk).text
    assert f"It replaces {short_id(old.pk)}" in allow_proposal(proposal=proposal).message
    assert sendable(memory) == [text]


@pytest.mark.parametrize(("said_by_user", "status"), [(True, "pending"), (False, "saved")])
def test_replacing_what_the_user_typed_needs_their_word(memory, api, said_by_user, status):
    change_settings(memory=memory, saves="auto")
    old = save(memory, TARTU, actor=Actor(said_by_user=said_by_user))
    caller = Caller(builtin_agent(memory))
    outcome = run_tool(caller=caller, name="remember", arguments={"text": PORTO, "replaces": [old.pk.hex]})
    assert outcome.status == status


def test_a_projects_note_does_not_take_a_global_one_away(memory):
    old, kiln = save(memory, "Indent with tabs"), add_project(memory=memory, name="Kiln")
    outcome = remember(memory, kiln, text="This repository uses spaces", replaces=[short_id(old.pk)])
    assert (outcome.status, "its own scope" in outcome.message) == ("refused", True)


def test_a_note_that_changed_since_the_proposal_is_not_replaced(memory):
    old = save(memory, TARTU)
    remember(memory, text=PORTO, replaces=[short_id(old.pk)])
    edit_note(note=old, actor=USER, text="I live in Riga")
    with refused(Code.STALE_VERSION):
        allow_proposal(proposal=Proposal.objects.get())


def test_an_expired_note_that_is_said_again_holds_again(memory):
    save(memory, "Is on leave", expires_on=date(2020, 1, 10))
    allow_proposal(proposal=remember(memory, text="Is on leave", expires_on="2099-01-10").proposal)
    assert memory.notes.sendable().get().expires_on == date(2099, 1, 10)


@pytest.mark.parametrize("is_erased", [False, True])
def test_exports_never_bring_a_replaced_note_back(memory, outsider, is_erased):
    new = replace(memory, save(memory, TARTU)).note
    if is_erased:
        erase_notes(memory=memory, notes=[delete_note(note=new, actor=USER).note])
    assert TARTU not in export_markdown(memory)
    import_into(outsider, export_json(memory))
    assert (outsider.notes.count(), sendable(outsider)) == ((1, []) if is_erased else (2, [PORTO]))
    old = json.loads(export_json(outsider))["notes"][0]
    assert is_erased or old["replaced_by"] == str(outsider.notes.get(text=PORTO).pk)


def test_the_notes_folder_shows_the_link_and_removing_it_brings_the_note_back(memory, tmp_path):
    old = save(memory, TARTU)
    result = replace(memory, old)
    choose_folder(memory=memory, path=str(tmp_path / "notes"))
    file, line = file_in(tmp_path / "notes", old), f"replaced_by: {result.note.pk}\n"
    assert line in file.read_text()
    file.write_text(file.read_text().replace(line, ""))
    sync_folder(memory)
    assert sendable(memory) == [TARTU, PORTO]
    undo_change(change=result.change, actor=USER)
    assert sendable(memory) == [TARTU]


def test_a_rule_for_files_still_applies_to_them_once_it_is_replaced(memory):
    def sent_for_file():
        return [each.note.text for each in recall(memory=memory, message="", files=["db/1.sql"]).sent]

    old = save(memory, "Number the migrations", paths=["db/**"])
    first = allow_proposal(proposal=remember(memory, text="Date them", replaces=[str(old.pk)]).proposal).note
    assert sent_for_file() == ["Date them"]
    second = allow_proposal(proposal=remember(memory, text="Name them").proposal, replace=first).note
    assert sent_for_file() == ["Name them"]
    save(memory, "Squash them", send="relevant")
    replace(memory, second, text="Squash them")
    assert sent_for_file() == ["Squash them"]


def test_an_expired_rule_that_is_said_again_keeps_its_files_and_use_when(memory):
    save(memory, "Frozen for the release", paths=["db/**"], use_when="migrating", expires_on=date(2020, 1, 1))
    note = allow_proposal(proposal=remember(memory, text="Frozen for the release").proposal).note
    assert (note.paths, note.use_when, note.expires_on) == (["db/**"], "migrating", None)


def test_a_note_that_is_not_sent_takes_no_others_place(memory):
    old, holder = save(memory, TARTU), save(memory, PORTO, enabled=False)
    with refused(Code.CONFLICT, "switched off"):
        replace(memory, old)
    edit_note(note=holder, actor=USER, enabled=True, expires_on=date(2020, 1, 1))
    replace(memory, old)
    assert sendable(memory) == [PORTO]


def test_when_relevant_is_a_way_out_of_the_budget_for_a_successor_that_is_there_already(memory):
    old, _ = save(memory, "Tartu"), save(memory, PORTO, send="relevant")
    change_settings(memory=memory, budget=3)
    with refused(Code.OVER_BUDGET, "When relevant"):
        replace(memory, old)
    assert replace(memory, old, send="relevant").note.send == "relevant"


def test_a_proposal_can_be_allowed_after_what_it_would_replace_was_erased(memory):
    old = save(memory, TARTU)
    proposal = remember(memory, text=PORTO, replaces=[str(old.pk)]).proposal
    erase_notes(memory=memory, notes=[delete_note(note=old, actor=USER).note])
    assert "replaces" not in allow_proposal(proposal=proposal).message
    assert sendable(memory) == [PORTO]


def test_erasing_an_old_note_spares_the_proposal_that_made_its_successor(memory):
    change_settings(memory=memory, saves="auto")
    old = save(memory, TARTU)
    waiting = Proposal.objects.filter(status="pending")
    for fields in ({}, {"replaces": [str(old.pk)]}):
        remember(memory, text=PORTO, **fields)
        for proposal in waiting.all():
            allow_proposal(proposal=proposal)
    old.refresh_from_db()
    assert old.replaced_by.text == PORTO

    erase_notes(memory=memory, notes=[delete_note(note=old, actor=USER).note])

    assert set(memory.proposals.values_list("text", flat=True)) == {PORTO}


def test_undo_does_not_leave_both_the_old_note_and_its_successor_unsent(memory):
    old = save(memory, TARTU)
    change = replace(memory, old).change
    edit_note(note=old, actor=USER, title="Former home")
    with refused(Code.CANNOT_UNDO, "“Former home” has changed"):
        undo_change(change=change, actor=USER)
    assert sendable(memory) == [PORTO]


def test_an_export_imports_though_a_text_came_back_after_an_erased_successor(memory, outsider):
    between = replace(memory, save(memory, TARTU)).note
    replace(memory, between, text=TARTU)
    erase_notes(memory=memory, notes=[delete_note(note=between, actor=USER).note])
    for _ in range(2):
        import_into(outsider, export_json(memory))
        assert (outsider.notes.count(), sendable(outsider)) == (2, [TARTU])


@pytest.mark.parametrize("saves", ["ask", "auto"])
def test_an_agent_is_told_when_the_last_day_has_passed(memory, saves):
    change_settings(memory=memory, saves=saves)
    assert "2020-01-10, has passed" in remember(memory, text="On leave", expires_on="2020-01-10").message
    assert "passed" not in remember(memory, text="Sabbatical", expires_on="2999-01-10").message


def test_private_text_is_not_stored_as_a_file_pattern(memory):
    outcome = remember(memory, text="Keep it short", paths=["<private>merger</private>/**"])
    assert (outcome.code, memory.proposals.count()) == (Code.SECRET, 0)


def test_an_export_brings_replaced_notes_back_after_clear_all(memory):
    replace(memory, save(memory, TARTU))
    export = export_json(memory)
    clear_all(memory=memory, actor=USER)
    for _ in range(2):
        import_into(memory, export)
        assert memory.notes.live().get(text=TARTU).replaced_by == memory.notes.live().get(text=PORTO)


def test_an_import_says_when_a_note_is_replaced_in_the_export_only(memory):
    change = replace(memory, save(memory, TARTU)).change
    export = export_json(memory)
    undo_change(change=change, actor=USER)
    preview, rows = draft_preview(memory=memory, reading=read(export), label="export.json")
    assert "Replaced in the export but not here" in " ".join(plan_import(preview=preview, rows=rows).warnings)


def test_undoing_a_replacement_does_not_say_that_it_is_forgotten(memory, owner_client):
    change = replace(memory, save(memory, TARTU)).change
    assert Pages(owner_client).post("activity-undo", change.pk).toast == "Undone."


def test_the_users_choice_overrides_the_agents_and_needs_a_note_that_is_not_replaced(memory):
    named, old = save(memory, "Lives in Estonia"), save(memory, TARTU)
    new = replace(memory, old).note
    proposal = remember(memory, text="Settled near Oslo", replaces=[str(named.pk)]).proposal
    with refused(Code.CONFLICT, "has been replaced"):
        allow_proposal(proposal=proposal, replace=memory.notes.get(pk=old.pk))
    assert f"replaces {short_id(new.pk)}." in allow_proposal(proposal=proposal, replace=new).message
    assert sendable(memory) == ["Lives in Estonia", "Settled near Oslo"]


def test_the_editor_says_when_the_note_with_that_text_has_expired(memory, owner_client):
    save(memory, "On leave", expires_on=date(2020, 1, 10))
    fields = {"text": "On leave", "title": "Leave", "kind": "fact", "send": "always"}
    assert "It has expired" in Pages(owner_client).post("note-new", **fields).text
