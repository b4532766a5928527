import json
from datetime import date, timedelta

import pytest
from django.utils import timezone

from memoryapp.formats.memory_block import short_id
from memoryapp.memory.agents.proposals import allow_proposal
from memoryapp.memory.agents.types import Caller
from memoryapp.memory.categories import add_category
from memoryapp.memory.changes import Actor
from memoryapp.memory.notes import edit_note
from memoryapp.memory.preferences import change_settings
from memoryapp.memory.projects import add_project, remove_project, restore_project
from memoryapp.memory.review.finding import current_items, look_further, memories_to_look_through
from memoryapp.models.agents import builtin_agent
from memoryapp.tools.running import run_tool
from tests.support.data import shared_data
from tests.support.embedder import embedder as embedder
from tests.support.notes import USER, save
from tests.support.pages import Form, Pages
from tests.support.recall_sets import fill, pairs_memory
from tests.support.recalling import recall

FALCON, HERON = "The staging server is called falcon", "The staging server is called heron"
LONG = "\n".join(f"- Rule {number}: " + f"word{number} " * 40 for number in range(4))


@pytest.fixture
def pages(owner_client):
    return Pages(owner_client)


@pytest.fixture
def pair(memory):
    actor = Actor(said_by_user=False)
    save(memory, FALCON, actor=actor, send="always", noted_on=date(2024, 1, 5))
    save(memory, HERON, actor=actor, send="relevant")
    return current_items(memory).get()


def sendable(memory):
    return sorted(memory.notes.sendable().values_list("text", flat=True))


def test_each_reason_is_listed_the_costliest_first_and_nothing_changes(memory, api, tmp_path):
    for text in (FALCON, HERON):
        save(memory, text, send="relevant")
    save(memory, LONG)
    save(memory, "On leave", expires_on=date(2020, 1, 10))
    save(memory, "Likes kayaks", send="relevant", created_at=timezone.now() - timedelta(days=91))
    save(memory, FALCON, send="relevant", project=add_project(memory=memory, path=str(tmp_path / "gone")))
    items = api.get("/review").json()["items"]
    reasons = [(item["reason"], len(item["notes"])) for item in items]
    assert reasons == [("long", 1), ("folder_gone", 1), ("alike", 2), ("expired", 1), ("unused", 1)]
    assert memory.changes.count() == 6
    recall(memory=memory, message="kayaks")
    assert "unused" not in [item["reason"] for item in api.get("/review").json()["items"]]


@pytest.mark.parametrize(
    ("ours", "theirs", "is_listed"),
    [
        (["*.go"], ["*.py"], False),
        (["web/", "!*.md"], ["api/", "!*.md"], False),
        (["*.go"], [], True),
        (["*.[ch]"], ["*.[ch]"], True),
        (["src/**"], ["/src/api/"], True),
        (["src/*.{ts,tsx}"], ["*.ts"], True),
    ],
)
def test_notes_for_different_files_are_not_alike(memory, ours, theirs, is_listed):
    save(memory, FALCON, send="relevant", paths=ours)
    save(memory, HERON, send="relevant", paths=theirs)
    assert current_items(memory).exists() == is_listed


def test_a_dismissed_item_stays_away_until_a_text_changes(memory, api, pair, monkeypatch):
    assert api.post(f"/review/{pair.pk}/dismiss").status_code == 200
    save(memory, "Likes tea")
    tomorrow = memory.today() + timedelta(days=1)
    monkeypatch.setattr(type(memory), "today", lambda _: tomorrow)
    assert api.get("/review").json()["count"] == 0
    for enabled in (False, True):
        edit_note(note=pair.older, actor=USER, kind="lesson", enabled=enabled)
        assert api.get("/review").json()["count"] == 0
    edit_note(note=pair.older, actor=USER, text=f"{FALCON} now")
    assert (api.get("/review").json()["count"], memory.review_items.count()) == (1, 1)


def test_a_pair_leaves_review_when_one_of_its_notes_expires(memory, pair, monkeypatch):
    edit_note(note=pair.note, actor=USER, expires_on=memory.today())
    assert [item.reason for item in current_items(memory)] == ["alike"]
    tomorrow = memory.today() + timedelta(days=1)
    monkeypatch.setattr(type(memory), "today", lambda _: tomorrow)
    assert [item.reason for item in current_items(memory)] == ["expired"]


def test_a_removed_projects_notes_are_not_in_review(memory):
    project = add_project(memory=memory, name="Shop")
    save(memory, LONG, project=project)
    assert current_items(memory).count() == 1
    remove_project(project=project)
    assert current_items(memory).count() == 0
    restore_project(project=project)
    assert current_items(memory).count() == 1


def test_the_background_works_through_a_large_import_in_steps(memory, pages):
    fill(memory, [FALCON, *(f"x{number} y{number}" for number in range(230)), HERON])
    assert "Still comparing 32 notes" in pages.get("review").text
    assert list(memories_to_look_through()) == [memory]
    while look_further(memory):
        pass
    assert (memory.review_items.count(), list(memories_to_look_through())) == (1, [])


def test_the_note_that_is_kept_stays_as_it_was_and_any_loss_is_said(memory, pages, pair):
    assert "If you keep the newer: It is sent only when relevant" in pages.get("review").text
    reply = pages.post("review-fix", pair.pk, fix="newer")
    assert "only when relevant, not with every message" in reply.toast
    pages.post(reply.undo_url)

    quiet = add_category(memory=memory, name="Quiet", auto_recall=False)
    edit_note(note=memory.notes.get(text=FALCON), actor=USER, category=quiet, paths=["ops/**"])
    assert "If you keep the older: Found only when an agent searches" in pages.get("review").text
    pages.post("review-fix", current_items(memory).get().pk, fix="newer")
    assert memory.notes.sendable().values_list("text", "version").get() == (HERON, 1)


@pytest.mark.parametrize(
    ("route", "data", "left"),
    [
        ("review-fix", {"fix": "newer"}, [HERON]),
        ("review-fix", {"fix": "older"}, [FALCON]),
        ("review-merge", {"text": "Staging is heron, once falcon"}, ["Staging is heron, once falcon"]),
        ("review-dismiss", {}, [FALCON, HERON]),
    ],
)
def test_a_pair_is_fixed_once_and_can_be_undone(memory, pages, pair, route, data, left):
    reply = pages.post(route, pair.pk, **data)
    assert sendable(memory) == left
    assert memory.notes.sendable().filter(send="always").count() == (left != [HERON])
    if route != "review-dismiss":
        assert "no longer in Review" in pages.post(route, pair.pk, **data).refusal
    assert (sendable(memory), current_items(memory).count()) == (left, 0)
    pages.post(reply.undo_url)
    assert (sendable(memory), current_items(memory).count()) == ([FALCON, HERON], 1)
    assert memory.notes.get(text=HERON).send == "relevant"


def alike(memory, *names):
    return [save(memory, f"The staging server is called {name}", send="relevant") for name in names]


@pytest.mark.parametrize("fix", ["keep", "merge", "dismiss"])
def test_a_group_of_alike_notes_is_one_item_with_one_undo(memory, pages, api, fix):
    notes = alike(memory, "falcon", "heron", "kite", "wren")
    [item] = api.get("/review").json()["items"]
    assert item["notes"] == [str(note.pk) for note in notes]
    assert "Review 1" in pages.get("memory").text

    if fix == "keep":
        reply, left = pages.post("review-fix", item["id"], fix=notes[1].pk), [HERON]
    elif fix == "merge":
        values = Form(pages.get("review-merge", item["id"]).html).values
        assert values["text"].count("staging") == 4
        chosen = {"text": "Staging has four names", "when": "files", "paths": "ops/"}
        reply, left = pages.post("review-merge", item["id"], **values | chosen), [chosen["text"]]
        assert memory.notes.sendable().get().paths == ["ops/"]
    else:
        reply, left = pages.post("review-dismiss", item["id"]), sendable(memory)

    assert (sendable(memory), current_items(memory).count()) == (left, 0)
    pages.post(reply.undo_url)
    assert current_items(memory).get().notes == notes


def test_a_fix_never_reaches_a_note_that_joined_the_group_unseen(memory, pages):
    alike(memory, "falcon", "heron")
    item = current_items(memory).get()
    shown = item.key
    alike(memory, "kite")
    current_items(memory)

    for each in memory.review_items.filter(is_folded=False):
        assert "no longer in Review" in pages.post("review-fix", each.pk, fix="newer", shown=shown).refusal
    assert len(sendable(memory)) == 3


def test_many_alike_notes_come_in_small_groups_until_one_is_left(memory, pages):
    alike(memory, *(f"bird{number}" for number in range(15)))
    while item := current_items(memory).first():
        listed = [note for each in current_items(memory) for note in each.notes]
        assert len(item.notes) <= 6
        assert len(listed) == len(set(listed))
        assert "Kept" in pages.post("review-fix", item.pk, fix="newer").toast
    assert len(sendable(memory)) == 1


@pytest.mark.parametrize(("fix", "live", "sent"), [("delete", 0, 0), ("extend", 3, 3), ("dismiss", 3, 0)])
def test_the_items_of_one_reason_are_fixed_together_with_one_undo(memory, pages, fix, live, sent):
    for text in ("On leave", "Has a cold", "In Lisbon"):
        save(memory, text, expires_on=date(2020, 1, 10))
    ids = [tag["value"] for tag in pages.get("review").tags if tag.get("name") == "item"]

    reply = pages.post("review-fix-all", item=ids, fix=fix)

    assert (memory.notes.live().count(), len(sendable(memory)), current_items(memory).count()) == (
        live,
        sent,
        0,
    )
    pages.post(reply.undo_url)
    assert current_items(memory).count() == 3


def test_a_long_note_is_split_and_that_can_be_undone(memory, pages):
    save(memory, LONG)
    item, before = current_items(memory).get(), sendable(memory)
    assert "empty line" in pages.post("review-split", item.pk, text=LONG).refusal
    assert "word0\n\n- Rule 1" in pages.get("review-split", item.pk).html
    reply = pages.post("review-split", item.pk, text=LONG.replace("\n", "\r\n\r\n"), send="relevant")
    assert sorted(memory.notes.values_list("send", flat=True)) == ["always", *["relevant"] * 3]
    pages.post(reply.undo_url)
    assert sendable(memory) == before


@pytest.mark.parametrize("how", ["extend", "clear"])
def test_one_click_sends_an_expired_note_again(memory, pages, how):
    notes = [save(memory, text, expires_on=date(2020, 1, 10)) for text in ("On leave", "Has a cold")]
    assert pages.get("memory", state="expired").text.count("its last day has passed") == 2
    pages.post("note-revive", notes[0].pk, how=how)
    pages.post("review-fix", current_items(memory).get().pk, fix=how)
    assert len(sendable(memory)) == 2


def test_an_agents_fixes_wait_under_automatic_saves(memory, pair):
    change_settings(memory=memory, saves="auto")
    caller = Caller(builtin_agent(memory))
    listed = run_tool(caller=caller, name="review_memory", arguments={}).for_model
    assert f"Alike: {short_id(pair.older_id)} (older), {short_id(pair.note_id)}" in listed
    arguments = {"text": HERON, "replaces": [short_id(pair.older_id)]}
    proposal = run_tool(caller=caller, name="remember", arguments=arguments).proposal
    assert (proposal.hold, len(sendable(memory))) == ("review", 2)
    allow_proposal(proposal=proposal)
    assert sendable(memory) == [HERON]


@pytest.mark.parametrize(
    ("verdict", "left"), [("merge", ["Staging is heron"]), ("newer", [HERON]), ("both", None)]
)
def test_a_models_suggestions_wait_too(memory, pages, pair, model_server, verdict, left):
    change_settings(memory=memory, saves="auto")
    model_server.connect(memory)
    model_server.script(json.dumps({"verdict": verdict, "text": "Staging is heron"}))
    assert "Suggest fixes" in pages.get("review").text
    assert ("Proposed" if left else "keep both") in pages.post("review-suggestion", pair.pk).text
    assert len(sendable(memory)) == 2
    for proposal in memory.proposals.all():
        allow_proposal(proposal=proposal)
    assert sendable(memory) == (left or [FALCON, HERON])


def test_a_suggested_merge_of_two_temporary_notes_is_temporary(memory, pages, pair, model_server):
    for note, year in zip(pair.notes, (2998, 2999), strict=True):
        edit_note(note=note, actor=USER, expires_on=date(year, 1, 1))
    model_server.connect(memory)
    model_server.script(json.dumps({"verdict": "merge", "text": "Staging is heron"}))
    pages.post("review-suggestion", current_items(memory).get().pk)
    assert allow_proposal(proposal=memory.proposals.get()).note.expires_on == date(2999, 1, 1)


def test_a_part_that_comes_twice_is_counted_once(memory, pages):
    save(memory, LONG)
    reply = pages.post("review-split", current_items(memory).get().pk, text="One\n\nTwo\n\ntwo")
    assert reply.toast == "Split into 2 notes."


def test_lists_sort_and_filter(memory, pages, api):
    short = save(memory, "Tea", actor=Actor(agent=builtin_agent(memory)))
    long, off = (
        save(memory, "Tea with milk and sugar", send="relevant"),
        save(memory, "Tea, iced", enabled=False),
    )
    recall(memory=memory, message="")

    def listed(**query):
        return pages.get("memory", **query).note_ids

    ids = {note: str(note.pk) for note in (short, long, off)}
    assert listed(sort="size") == listed(sort="size", q="tea") == [ids[long], ids[off], ids[short]]
    assert listed(sort="last_sent")[0] == listed(sort="oldest")[0] == ids[short]
    assert (listed(state="off"), listed(state="never_sent", q="milk")) == ([ids[off]], [ids[long]])
    assert listed(source=f"agent:{short.agent_name}") == [ids[short]]
    assert api.get("/notes", state="off").json()["count"] == 1


def test_a_preview_keeps_lists_and_code_and_does_not_repeat_the_title(memory, pages):
    save(memory, "Run the checks.\n- edit `__init__.py`\n```sh\nmake <all>\n```")
    preview = '>- edit <code class="">__init__.py</code>\n<code class="block">make &lt;all&gt;</code></p>'
    assert preview in pages.get("memory").html


@pytest.mark.django_db(transaction=True)
def test_most_duplicates_and_changes_are_listed(embedder):
    pairs = json.loads(shared_data("recall/pairs.json").read_bytes())
    listed = [{note.text for note in item.notes} for item in current_items(pairs_memory(pairs))]
    found = {
        relation: [
            any({pair["old"], pair["new"]} <= item for item in listed)
            for pair in pairs
            if pair["relation"] == relation
        ]
        for relation in ("same", "outdates", "both-hold")
    }
    counts = {relation: (sum(hits), len(hits)) for relation, hits in found.items()}
    assert counts["same"][0] >= 9, counts
    assert counts["outdates"][0] >= 20, counts
    assert 2 * counts["both-hold"][0] <= counts["both-hold"][1], counts
