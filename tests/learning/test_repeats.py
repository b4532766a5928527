"""You keep saying, by keyword as where there is no embedding model."""

import re
import threading

import pytest
from django.urls import reverse

from memoryapp.context.privacy import delete_conversation
from memoryapp.learning.repeats import finding
from memoryapp.memory.agents.proposals import allow_proposal
from memoryapp.memory.projects import add_project
from memoryapp.models import Memory, Record, Saying
from tests.support.histories import unpack_histories
from tests.support.logs import add_log
from tests.support.notes import save
from tests.support.past import Session, add_fork, add_past, past_lines
from tests.support.repositories import make_repository
from tests.support.rest import Rest

pytestmark = pytest.mark.django_db
DRAFTS = ["Push and open a draft PR", "Fix the typo. Then open a draft PR!", "open a draft pr please"]


@pytest.fixture
def repeats(memory, api, monkeypatch):
    monkeypatch.setattr(finding, "REST", 0)

    def repeats(**query):
        finding.find_new_repeats(threading.Event())
        return api.get("/repeats", **query).json()["items"]

    return repeats


@pytest.fixture
def drafts(memory, shop):
    return [add_past(memory, shop, message) for message in DRAFTS]


def counts(items):
    return [(each["text"], each["conversations"]) for each in items]


def test_it_takes_three_conversations_of_one_project_and_the_most_repeated_is_first(
    memory, shop, drafts, repeats
):
    other = make_repository(shop.with_name("other"))
    for folder in (shop, shop, other):
        add_past(memory, folder, *["Squash the commits."] * 3)
    for _ in range(4):
        add_past(memory, shop, "Use pnpm, not npm.")

    found = repeats(project=str(shop))

    assert counts(found) == [("Use pnpm, not npm.", 4), (DRAFTS[2], 3)]
    assert [each["text"] for each in found[1]["latest"]] == [DRAFTS[2], "Then open a draft PR!", DRAFTS[0]]
    assert found[1]["latest"][0]["conversation"] == str(drafts[2].pk)
    assert (repeats(project=str(other)), repeats(project="/nowhere"), repeats()) == ([], [], found)


@pytest.mark.parametrize(
    "message",
    [
        "Yes, sounds good, go ahead and proceed.",
        "commit this please",
        "好的，继续",
        "/review the open branch",
        "Hello.\n/github-pr-review",
        "and the @.context/code-review.md",
        "https://git.example.test/acme/shop/pull/1",
        "<system-reminder>Keep the task list current.</system-reminder>",
        "<bash-stdout>ok</bash-stdout><bash-stderr>warning: old lock file</bash-stderr>",
        "<private>Sail to zanzibar tonight.</private>",
        "Error: connection refused\n" * 50,
    ],
    ids=lambda message: ascii(message[:12]),
)
def test_assent_and_what_the_user_did_not_type_are_no_repeats(memory, shop, repeats, message):
    for _ in range(3):
        add_past(memory, shop, "Hello.", message)
    assert repeats() == []


def test_a_clients_text_that_an_earlier_release_stored_as_the_users_is_no_repeat(memory, drafts, repeats):
    Record.objects.filter(kind=Record.Kind.USER).update(text="\nFull transcript available at: /tmp/a.output")
    assert repeats() == []


def test_the_same_thing_asked_of_the_same_file_is_one(memory, shop, repeats):
    for message in (
        "Update docs/change-log.md",
        "update @docs/change-log.md.",
        "Update `docs/change-log.md`",
    ):
        add_past(memory, shop, message)
    assert [each["conversations"] for each in repeats()] == [3]


def test_forks_do_not_count(memory, shop, repeats):
    lines = past_lines(shop, DRAFTS[0])
    add_log(memory, lines)
    for _ in range(3):
        add_fork(memory, lines)
    assert repeats() == []


@pytest.mark.parametrize("how", ["deleted", "private"])
def test_a_conversation_that_goes_stops_counting_at_once(memory, drafts, repeats, api, how):
    assert len(repeats()) == 1
    if how == "deleted":
        delete_conversation(drafts[0])
    else:
        memory.conversations.filter(pk=drafts[0].pk).update(private=True)
    assert api.get("/repeats").json() == {"items": [], "count": 0}


def test_a_dismissed_one_stays_away_as_it_grows_and_gets_a_project(
    memory, shop, drafts, repeats, api, outsider
):
    [repeat] = repeats()
    path = f"/repeats/{repeat['id']}/dismiss"
    assert (Rest(outsider).post(path).status_code, Rest(memory, "main").post(path).status_code) == (404, 403)
    assert api.post(path).json()["conversations"] == 3

    add_project(memory=memory, path=str(shop))
    for _ in range(3):
        add_past(memory, shop, "Draft PR, please open it")

    assert (repeats(), Saying.objects.count()) == ([], 6)


def test_nothing_is_written_while_nothing_is_new(memory, drafts, repeats):
    repeats()
    before = (list(Saying.objects.values()), Memory.objects.get().revision)
    finding._looked.clear()
    finding._settled.clear()
    repeats()
    assert (list(Saying.objects.values()), Memory.objects.get().revision) == before


@pytest.mark.parametrize("how", ["learned", "typed"])
def test_one_that_has_a_note_says_how_often_it_came_since(memory, shop, drafts, repeats, how):
    assert repeats()[0]["note"] is None
    if how == "learned":
        Session(memory, shop).propose("Nothing is ready for review at first.", "open a draft PR")
        note = allow_proposal(proposal=memory.proposals.get()).note
    else:
        note = save(memory, "Open a draft PR.")
    Session(memory, shop, "Open a draft PR").hook("Stop")
    project = memory.projects.first() or add_project(memory=memory, path=str(shop))
    memory.conversations.update(project=project)

    [repeat] = repeats()

    assert (repeat["note"], repeat["conversations"], repeat["since_note"]) == (str(note.pk), 4, 1)


def test_make_a_note_starts_from_its_words_and_makes_the_project(memory, shop, drafts, repeats, owner_client):
    address = reverse("repeat-note", args=[repeats()[0]["id"]])
    editor = owner_client.get(address, headers={"HX-Request": "true"})
    form = editor.context["form"]
    assert (form["text"].value(), memory.projects.exists()) == (DRAFTS[2], False)

    values = {field.name: field.value() for field in form if field.value() not in (None, [])}
    owner_client.post(address, values | {"text": "Start unreviewed."}, headers={"HX-Request": "true"})

    note = memory.notes.get()
    assert (note.project.path, repeats()[0]["note"]) == (str(shop), str(note.pk))


@pytest.mark.slow
def test_a_real_history_has_its_routines_among_the_first_ten(memory, repeats, tmp_path):
    [history] = (each for each in unpack_histories(tmp_path) if each.name == "entireio")
    for log in history.logs.glob("*.jsonl"):
        # The rest would only take time.
        lines = log.read_bytes().splitlines(keepends=True)
        add_log(
            memory, b"".join(each for each in lines if b'"tool_use' not in each and b'"thinking"' not in each)
        )

    first = [each["text"].lower() for each in repeats()[:10]]

    assert any("draft pr" in text for text in first)
    assert any("comment" in text for text in first)
    assert not any(re.match(r"(yes|yeah|ok|okay|go ahead|do it)\W*(please)?$", text) for text in first)
