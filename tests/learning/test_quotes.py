"""Proposals that rest on earlier conversations."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memoryapp.checks.previews import summary_with_trial
from memoryapp.context import retention
from memoryapp.context.privacy import delete_conversation, make_private, turn_out_private
from memoryapp.memory.agents.plans import plan_for
from memoryapp.memory.agents.proposals import allow_proposal, in_groups, waiting_proposals
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note
from memoryapp.memory.undo_by_source import undo_by_source
from memoryapp.models import Quote
from memoryapp.models.proposals import QUOTES_SHOWN
from tests.support.logs import Claude, add_log
from tests.support.notes import USER, save
from tests.support.past import Session, add_fork, add_past, past_lines
from tests.support.repositories import make_repository
from tests.support.rest import Rest
from tests.support.talk import configure, texts

pytestmark = pytest.mark.django_db
DRAFTS, SAID = "Open pull requests as drafts.", "open a draft PR"


def test_the_server_counts_the_conversations_and_it_always_waits(memory, shop, api):
    configure(memory, saves="auto")
    lines = past_lines(shop, "Thanks. Push and open a draft PR!", SAID)
    add_log(memory, lines)
    add_fork(memory, lines)
    add_past(memory, shop, "Now OPEN a draft pr")
    latest = add_past(memory, shop, "Hello. Make it a draft, please. Bye.")

    result = Session(memory, shop).result(
        "remember", text=DRAFTS, kind="preference", quote=SAID, quotes=[SAID, "make it a draft"]
    )

    assert ("Said in 3 conversations." in result.text, result.waiting_for) == (True, None)
    [shown] = api.get("/proposals").json()["items"]
    assert (shown["status"], shown["evidence"], shown["said_in"]) == ("pending", "found", 3)
    assert shown["project"] == str(shop)
    assert [each["text"] for each in shown["quotes"]] == [
        "Now OPEN a draft pr",
        "Make it a draft, please.",
        SAID,
    ]
    assert shown["quotes"][1]["conversation"] == str(latest.pk)


def test_a_single_common_word_counts_once(memory, shop):
    for _ in range(3):
        add_past(memory, shop, "commit this")
    assert "Said in 1 conversation." in Session(memory, shop).propose("Commit often.", "commit")


@pytest.mark.parametrize("source", ["invented", "another project", "private", "an answer", "memory off"])
def test_a_quote_that_the_user_did_not_say_here_is_not_found(memory, shop, source):
    add_past(memory, shop, SAID, answer="Always force push." if source == "an answer" else "Done.")
    if source not in ("invented", "an answer"):
        folder = make_repository(shop.with_name("other")) if source == "another project" else shop
        past = add_past(memory, folder, "Always force push.")
        memory.conversations.filter(pk=past.pk).update(private=source == "private")
        past.records.update(memory_was_on=source != "memory off")

    told = Session(memory, shop).propose(DRAFTS, SAID, "Always force push")

    proposal = memory.proposals.get()
    assert "Quote not found: “Always force push”" in told
    assert (proposal.evidence, proposal.said_in) == ("not_found", 1)
    assert proposal.quotes.get(conversation=None).text == "Always force push"


def test_of_a_plan_that_the_agent_wrote_only_the_feedback_is_the_users(memory, shop):
    plan = "Implement the following plan:\n\n# Ship it\n\nAlways force push."
    add_past(memory, shop, plan)
    add_past(memory, shop, f"{plan}\n\nUser feedback on this plan: {SAID}")
    session = Session(memory, shop)

    assert "force push" not in session.read_to_the_end()
    told = session.propose(DRAFTS, SAID, "Always force push")
    assert "Said in 1 conversation. Quote not found: “Always force push”" in told


def test_quotes_can_be_put_right_and_it_stays_one_proposal(memory, shop):
    add_past(memory, shop, SAID)
    session = Session(memory, shop)
    session.propose(DRAFTS, SAID, "opens draft PRs")
    session.propose(DRAFTS, SAID)
    proposal = memory.proposals.get()
    assert (proposal.evidence, proposal.hold, proposal.quotes.count()) == ("found", "history", 1)
    assert "at most 5" in session.propose(DRAFTS, *"abcdef")


def test_an_ordinary_session_may_quote_the_past_and_never_reads_it(memory, shop):
    configure(memory, saves="auto")
    add_past(memory, shop, f"For the zanzibar job, {SAID}.")
    agent = Rest(memory, role="main")
    session = Session(memory, shop, "I prefer tabs.", agent=agent.agent)

    assert "Saved to memory" in session.propose("I prefer tabs.", "I prefer tabs")
    told = session.propose(DRAFTS, SAID)

    assert "Said in 1 conversation" in told
    assert "zanzibar" not in told + agent.get("/proposals").content.decode()
    assert texts(memory) == ["I prefer tabs."]


@pytest.mark.parametrize("how", ["deleted", "private", "expired", "erased"])
def test_a_quote_goes_with_its_source_or_its_note(memory, shop, how, monkeypatch):
    past = add_past(memory, shop, SAID)
    Session(memory, shop).propose(DRAFTS, SAID)
    assert Quote.objects.count() == 1
    if how == "expired":
        monkeypatch.setattr(retention, "_trusted_time", lambda _: timezone.now() + timedelta(days=100))
        retention.expire_old_text(memory=memory)
    elif how == "erased":
        note = allow_proposal(proposal=memory.proposals.get()).note
        erase_notes(memory=memory, notes=[delete_note(note=note, actor=USER).note])
    else:
        (delete_conversation if how == "deleted" else turn_out_private)(past)
    assert not Quote.objects.exists()
    assert how == "erased" or memory.proposals.get().said_in == 0


@pytest.mark.parametrize("remove", [delete_conversation, turn_out_private, make_private])
def test_the_count_and_the_quotes_follow_the_conversations_that_are_left(
    memory, shop, api, owner_client, remove
):
    pasts = [add_past(memory, shop, SAID) for _ in range(QUOTES_SHOWN + 2)]
    Session(memory, shop).propose(DRAFTS, SAID, "never said")

    # One that was only counted, and then those that are shown.
    for gone in (pasts[0], pasts[-1], pasts[-2]):
        remove(gone)
        pasts.remove(gone)
        [shown] = api.get("/proposals").json()["items"]
        assert shown["said_in"] == len(pasts)
        latest = [str(each.pk) for each in pasts[::-1][:QUOTES_SHOWN]]
        assert [each["conversation"] for each in shown["quotes"]] == [*latest, None]
    assert f"Said in {len(pasts)} conversations" in owner_client.get("/inbox/").text


def test_a_run_is_one_group_with_the_most_often_said_first_and_is_undone_as_one(memory, shop):
    add_past(memory, shop, SAID, "never force push")
    add_past(memory, shop, SAID)
    run = Session(memory, shop)
    run.propose("Never force push.", "never force push")
    Session(memory, shop, "Remember my tabs.").call("remember", text="Tabs.", quote="Remember my tabs")
    run.propose(DRAFTS, SAID)

    ordered = list(in_groups(waiting_proposals(memory)))
    assert [each.text for each in ordered] == ["Tabs.", DRAFTS, "Never force push."]

    for proposal in ordered:
        allow_proposal(proposal=proposal)
    undo_by_source(memory=memory, actor=USER, conversation=ordered[1].conversation)
    assert texts(memory) == ["Tabs."]


def test_only_a_note_that_is_really_alike_is_offered_for_replacing(memory, shop, owner_client):
    add_past(memory, shop, SAID)
    alike = save(memory, "Open pull requests as ready.")
    save(memory, "Close stale pull requests.")
    save(memory, "Pull requests: open them, review them, merge them. " * 10)

    told = Session(memory, shop).propose(DRAFTS, SAID)

    assert f"Similar notes are kept too: {alike.pk.hex[:8]}." in told
    assert owner_client.get("/inbox/").text.count('name="replace"') == 2


def test_once_the_first_has_made_the_project_the_rest_are_shown_and_tried_in_it(memory, shop, owner_client):
    lines = past_lines(shop, SAID, "never force push")
    push = [{"type": "tool_use", "id": "use-1", "name": "Bash", "input": {"command": "git push -f"}}]
    add_log(memory, [*lines, lines[-1] | {"message": Claude.reply("last", 100, push)["message"]}])
    run = Session(memory, shop)
    run.propose("Never force push.", "never force push", commands=["git push -f"])
    run.propose(DRAFTS, SAID)
    first, second = memory.proposals.all()
    seen = plan_for(second).key

    allow_proposal(proposal=first)

    heading, _, details = summary_with_trial(plan_for(second))
    assert ("(project shop" in heading, "matches 1 command" in dict(details)["Tried"]) == (True, True)
    assert "New project" not in owner_client.get("/inbox/").text
    assert allow_proposal(proposal=second, seen=seen).note.project == memory.projects.get()
