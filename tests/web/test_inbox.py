import json
import uuid

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from memoryapp.accounts.tokens import create_token
from memoryapp.chat.turns import delete_chat
from memoryapp.memory.agents.proposals import deny_proposal, waiting_proposals
from memoryapp.memory.agents.types import Caller
from memoryapp.memory.agents.writes import remember, update
from memoryapp.memory.categories import add_category
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.memory.projects import add_project, remove_project
from memoryapp.memory.replacing import replace_notes
from memoryapp.models import Tenant
from tests.support.notes import USER, save
from tests.support.talk import Talk, configure, texts

HTMX = {"HX-Request": "true"}


@pytest.fixture
def talk(memory):
    return Talk(memory)


@pytest.fixture
def decide(owner_client):
    def decide(proposal, decision="allow", **fields):
        url = reverse("proposal-decide", args=[proposal.pk])
        return owner_client.post(url, {"decision": decision, **fields}, headers=HTMX)

    return decide


def told(response, event="toast"):
    return json.loads(response["HX-Trigger"])[event]["message"]


def test_what_an_agent_wrote_stays_text(owner_client, talk):
    attack = '</textarea><img src=x onerror="alert(1)">'
    proposal = talk.remember(attack, title=attack).proposal
    pages = [owner_client.get(reverse("inbox")), owner_client.get(reverse("proposal", args=[proposal.pk]))]
    deny_proposal(proposal=proposal)
    for page in (*pages, owner_client.get(reverse("inbox-decided"))):
        assert "<img" not in page.text
        assert "&lt;img" in page.text


def test_only_the_owners_browser_session_can_decide(memory, outsider, owner_client, talk):
    proposal = talk.remember("Use tabs.").proposal
    url, allow = reverse("proposal-decide", args=[proposal.pk]), {"decision": "allow"}
    _, token = create_token(memory=memory, name="Codex")
    other, forged = Client(), Client(enforce_csrf_checks=True)
    other.force_login(outsider.user)
    forged.force_login(memory.user)

    assert Client().post(url, allow, headers={"Authorization": f"Bearer {token}"}).status_code == 302
    assert forged.post(url, allow).status_code == 403
    assert owner_client.get(url, allow).status_code == 405
    assert other.post(url, allow).status_code == 404
    assert other.get(reverse("proposal", args=[proposal.pk])).status_code == 404
    assert other.post(reverse("learn-now", args=[talk.conversation.pk])).status_code == 404
    other.post(reverse("inbox-decide"), allow | {"selected": proposal.pk})
    assert waiting_proposals(memory).count() == 1


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"text": "  "}, "no text"),
        ({"text": "x" * 4001}, "too long"),
        ({"category": uuid.UUID(int=1)}, "category was deleted"),
        ({"project": uuid.UUID(int=1)}, "project was removed"),
        ({"project": "new"}, "project was removed"),
        ({"replace": "nonsense"}, "Keep both"),
        ({"replace": f"{uuid.UUID(int=1)}:1"}, "no such note"),
        ({"decision": "maybe"}, "Choose Allow once"),
    ],
)
def test_a_bad_decision_is_explained_and_the_proposal_waits(memory, talk, decide, fields, reason):
    response = decide(talk.remember("Use tabs.").proposal, **fields)
    assert reason in response.text
    assert (waiting_proposals(memory).count(), texts(memory)) == (1, [])


def test_allowing_the_form_as_it_was_shown_counts_as_no_edit(memory, talk, decide):
    caller = Caller(talk.agent, project_path="/nowhere/kiln")
    proposal = remember(caller=caller, text="One.\nTwo.").proposal
    decide(proposal, text="One.\r\nTwo.", category="", project="new", version="", replace="")

    note = memory.notes.get()
    assert (note.told, note.project.name) == (False, "kiln")


def test_a_secret_that_the_user_types_is_saved_once_confirmed(memory, talk, decide):
    proposal, key = talk.remember("Uses OpenAI.").proposal, "sk-" + "a1B2c3D4" * 3
    text = f"Key: {key} <private>of Noor</private>"
    assert 'name="allow_secrets"' in decide(proposal, text=text).text
    assert texts(memory) == []
    decide(proposal, text=text, allow_secrets="on")
    assert texts(memory) == [f"Key: {key} [private]"]


def test_replace_is_refused_when_the_similar_note_has_changed_unseen(memory, talk, decide):
    note = save(memory, "Export tables as CSV.")
    proposal = talk.remember("Export tables as Parquet.").proposal
    edit_note(note=note, actor=USER, text="Export tables as TSV.")

    assert "has changed" in decide(proposal, replace=f"{note.pk}:1").text
    assert texts(memory) == ["Export tables as TSV."]


def test_a_similar_note_of_another_project_is_not_offered(memory, owner_client):
    kiln, loom = (add_project(memory=memory, name=name) for name in ("Kiln", "Loom"))
    near = save(memory, "Export result tables as CSV.", project=kiln)
    far = save(memory, "Export result tables as TSV.", project=loom)
    proposal = Talk(memory, project=kiln).remember("Export result tables as Parquet.").proposal

    page = owner_client.get(reverse("proposal", args=[proposal.pk])).text
    assert (str(near.pk) in page, str(far.pk) in page) == (True, False)


def test_a_removed_project_stays_the_scope_on_show(memory, owner_client):
    project = add_project(memory=memory, name="Kiln")
    Talk(memory, project=project).remember("Fire at cone six.")
    remove_project(project=project)
    assert "selected>Kiln (removed)" in owner_client.get(reverse("inbox")).text


def test_an_update_shows_every_field_that_it_would_change(memory, owner_client, talk):
    note, category = save(memory, "Use tabs.", title="Tabs"), add_category(memory=memory, name="Style")
    update(caller=Caller(talk.agent), note=note, title="Indents", enabled=False, category=category)
    assert (
        "Title: Tabs → Indents · Category: Style · Switch: on → off"
        in owner_client.get(reverse("inbox")).text
    )


def test_one_refusal_does_not_hold_up_a_bulk_decision(memory, owner_client, talk):
    ids = [talk.remember(text).proposal.pk for text in ("Churn was 7.5%.", "Use tabs.", "Use metres.")]
    deny_proposal(proposal=memory.proposals.get(pk=ids[2]))
    Tenant.objects.update(enforce_figures_rule=True)
    response = owner_client.post(
        reverse("inbox-decide"), {"decision": "allow", "selected": ids}, headers=HTMX
    )

    assert told(response, "refused").startswith("Allowed 1 proposal. 1 had been decided already. 1 could not")
    assert (texts(memory), waiting_proposals(memory).get().pk) == (["Use tabs."], ids[0])


@pytest.mark.parametrize("name", ["inbox", "inbox-decided", "activity"])
def test_the_number_of_queries_does_not_grow_with_the_rows(memory, owner_client, talk, name):
    category = add_category(memory=memory, name="Style")

    def queries_after_adding(numbers):
        for number in numbers:
            note = save(memory, f"Shelf {number}.", category=category)
            edit_note(note=note, actor=USER, text=f"Shelf {number} is full.")
            deny_proposal(proposal=talk.remember(f"Denied {number}.").proposal)
            talk.remember(f"Box {number}.", category="Style")
            update(caller=talk.caller, note=memory.notes.get(pk=note.pk), text=f"Shelf {number} is empty.")
        with CaptureQueriesContext(connection) as queries:
            assert owner_client.get(reverse(name)).status_code == 200
        return len(queries)

    assert queries_after_adding(range(1)) == queries_after_adding(range(1, 5))


def test_learn_now_queues_one_run_and_shows_its_state(memory, owner_client, talk, model_server):
    start, status = (reverse(name, args=[talk.conversation.pk]) for name in ("learn-now", "learning-status"))
    assert "needs a model" in told(owner_client.post(start, headers=HTMX), "refused")
    model_server.connect(memory)
    assert "no new messages" in told(owner_client.post(start, headers=HTMX))

    talk.user("I prefer tabs.")
    for _ in range(2):
        owner_client.post(start, headers=HTMX)
    assert memory.learning_runs.count() == 1
    assert "Reading this chat" in owner_client.get(status).text


@pytest.mark.parametrize("tool", ["remember", "update_memory"])
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_a_proposal_whose_note_is_gone_is_saved_as_a_new_one(memory, owner_client, talk, decide, tool, fate):
    old = save(memory, "CI runs on Node 20.", paths=[".github/**"])
    named = {"id": str(old.pk), "replaces": [str(old.pk)]}
    proposal = talk.ask("CI runs on Node 22.", tool, text="CI runs on Node 22.", **named).proposal
    if fate == "deleted":
        old = delete_note(note=old, actor=USER).note
    else:
        replace_notes(memory=memory, actor=USER, replaces=[old], text="CI runs on Bun.")
        old.refresh_from_db()

    page = owner_client.get(reverse("inbox")).text
    assert f"“CI runs on Node 20” has been {fate}." in page
    assert ("Save as a new note" in page, "Allow once" in page) == (True, False)
    assert told(decide(proposal, "new", version=old.version)) == "Saved to memory."

    new = memory.notes.current().get(text="CI runs on Node 22.")
    assert (new.title, new.paths, new.replaced_notes.count()) == ("CI runs on Node 22", [".github/**"], 0)
    assert memory.notes.get(pk=old.pk).version == old.version


def test_a_refused_replacement_offers_a_new_note_even_past_the_budget(memory, talk, decide):
    old = save(memory, "Indent with tabs.")
    proposal = talk.remember("Indent with spaces.", replaces=[str(old.pk)]).proposal
    edit_note(note=old, actor=USER, text="Indent Go with tabs. " * 95)
    configure(memory, budget=500)

    assert "Save as a new note" in decide(proposal).text
    assert 'name="as_new"' in decide(proposal, "new").text
    decide(proposal, "relevant", as_new="")
    assert sorted(memory.notes.current().values_list("send", flat=True)) == ["always", "relevant"]


def test_a_closed_row_says_that_it_replaces_a_note(memory, owner_client, talk):
    old = save(memory, "Staging deploys from develop.")
    talk.remember("Staging deploys from main.", replaces=[str(old.pk)])

    row = owner_client.get(reverse("inbox")).text.partition('id="summary-')[2].partition("</summary>")[0]

    assert "Replaces 1 note" in row


def test_a_quote_that_went_with_its_conversation_is_not_called_missing(owner_client, talk):
    talk.remember("Use tabs.")
    assert "You said" in owner_client.get(reverse("inbox")).text

    delete_chat(conversation=talk.conversation)

    page = owner_client.get(reverse("inbox")).text
    assert ("no longer kept" in page, "gave no quote" in page) == (True, False)
