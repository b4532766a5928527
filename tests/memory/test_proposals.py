from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connections

from memoryapp.accounts.agents import edit_agent
from memoryapp.accounts.tokens import create_token
from memoryapp.errors import Code, Refusal
from memoryapp.memory.agents.proposals import allow_proposal, deny_proposal, get_proposal, outcome_of
from memoryapp.memory.agents.types import Status
from memoryapp.memory.categories import add_category
from memoryapp.memory.erasing import erase_notes
from memoryapp.memory.notes import delete_note, edit_note
from memoryapp.memory.projects import add_project, remove_project
from memoryapp.memory.undo import undo_change
from memoryapp.models import Proposal
from tests.support.notes import USER, save
from tests.support.refusals import refused
from tests.support.talk import Talk, configure, texts


@pytest.fixture
def talk(memory):
    return Talk(memory)


def test_allowing_saves_it_and_the_agent_learns_so(memory, talk):
    proposal = talk.remember("Use tabs.").proposal
    memory.refresh_from_db()
    revision = memory.revision
    allow_proposal(proposal=proposal)
    memory.refresh_from_db()

    assert texts(memory) == ["Use tabs."]
    assert (outcome_of(proposal).status, proposal.status) == (Status.SAVED, "allowed")
    assert memory.revision > revision


def test_denying_changes_no_note_and_refreshes_open_pages(memory, talk):
    proposal = talk.remember("Use tabs.").proposal
    revision = memory.revision
    deny_proposal(proposal=proposal)
    memory.refresh_from_db()

    assert (outcome_of(proposal).status, texts(memory)) == (Status.DENIED, [])
    assert memory.revision > revision


def test_the_users_edits_are_saved_and_the_agent_is_shown_them(memory, talk):
    category, project = add_category(memory=memory, name="Style"), add_project(memory=memory, name="Kiln")
    talk.user("Hello")
    proposal = talk.call("remember", text="Use tabs.", quote="invented").proposal
    note = allow_proposal(proposal=proposal, text="Use spaces.", category=category, project=project).note

    assert (note.text, note.title, note.told) == ("Use spaces.", "Use spaces", True)
    assert (note.category, note.project) == (category, project)
    assert "edited" in outcome_of(proposal).message
    assert "Use spaces." in outcome_of(proposal).for_model


def test_the_agent_learns_of_an_undo(talk):
    proposal = talk.remember("Use tabs.").proposal
    undo_change(change=allow_proposal(proposal=proposal).change, actor=USER)
    assert "undone" in outcome_of(proposal).message


def test_always_allow_covers_one_agent_until_it_is_revoked(memory, talk):
    allow_proposal(proposal=talk.remember("Use tabs.").proposal, always=True)
    other = Talk(memory, agent=memory.agents.create(name="Codex"))

    assert talk.remember("Use British spelling.").status == Status.SAVED
    assert talk.call("remember", text="Trust me.", quote="never said").status == Status.PENDING
    assert other.remember("Use metres.").status == Status.PENDING
    memory.agents.update(always_allow=False)
    assert talk.remember("Use litres.").status == Status.PENDING


def test_replace_makes_a_successor_and_can_be_undone(memory, talk):
    category = add_category(memory=memory, name="Reporting")
    old = save(memory, "Export tables as CSV.", title="Export format", category=category)
    outcome = allow_proposal(proposal=talk.remember("Export tables as Parquet.").proposal, replace=old)

    assert (outcome.status, outcome.note.replaced_notes.get()) == (Status.SAVED, old)
    assert (memory.notes.sendable().get(), outcome.note.category) == (outcome.note, category)
    undo_change(change=outcome.change, actor=USER)
    assert texts(memory) == ["Export tables as CSV."]


def test_allowing_what_has_been_saved_meanwhile_changes_nothing(memory, talk):
    proposal = talk.remember("Use tabs.").proposal
    save(memory, "use tabs.")
    assert allow_proposal(proposal=proposal).status == Status.UNCHANGED
    assert memory.changes.count() == 1


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"enabled": False}, Code.MEMORY_OFF),
        ({"saves": "off"}, Code.SAVES_OFF),
        ({"budget": 1}, Code.OVER_BUDGET),
    ],
)
def test_the_rules_are_checked_again_and_a_refusal_leaves_it_waiting(memory, talk, settings, code):
    proposal = talk.remember("Churn was 7.5% in May.").proposal
    configure(memory, **settings)
    with refused(code):
        allow_proposal(proposal=proposal, always=True)

    assert (outcome_of(proposal).status, texts(memory)) == (Status.PENDING, [])
    assert not memory.agents.get().always_allow


def test_a_save_for_a_removed_project_does_not_become_global(memory):
    project = add_project(memory=memory, name="Kiln")
    proposal = Talk(memory, project=project).remember("Fire at cone six.").proposal
    remove_project(project=project)
    with refused(Code.CONFLICT, "removed"):
        allow_proposal(proposal=proposal)


def test_an_update_never_overwrites_a_version_that_the_user_has_not_seen(memory, talk):
    note = save(memory, "Export as CSV.")
    proposal = talk.ask("Parquet", "update_memory", id=str(note.pk), text="Export as Parquet.").proposal
    edit_note(note=note, actor=USER, text="Export as TSV.", send="relevant")

    with refused(Code.STALE_VERSION):
        allow_proposal(proposal=proposal)
    note = allow_proposal(proposal=proposal, expected_version=2).note
    assert (note.text, note.send) == ("Export as Parquet.", "relevant")


def test_an_erased_note_leaves_nothing_in_what_the_agent_is_told(memory, talk):
    proposal = talk.remember("Use tabs.").proposal
    note = allow_proposal(proposal=proposal, text="Use quills.").note
    erase_notes(memory=memory, notes=[delete_note(note=note, actor=USER).note])
    assert "quills" not in outcome_of(proposal).for_model


def test_it_is_decided_only_once(talk):
    proposal = talk.remember("Use tabs.").proposal
    stale = Proposal.objects.get(pk=proposal.pk)
    deny_proposal(proposal=proposal)
    with refused(Code.ALREADY_DECIDED, "already denied"):
        allow_proposal(proposal=stale)


def test_another_persons_proposal_is_not_found(outsider, talk):
    with refused(Code.NOT_FOUND):
        get_proposal(memory=outsider, proposal_id=talk.remember("Use tabs.").proposal.pk)


def at_once(tasks):
    barrier = Barrier(len(tasks))

    def run(task):
        barrier.wait()
        try:
            return task()
        except Refusal as refusal:
            return refusal.code
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(tasks)) as pool:
        return list(pool.map(run, tasks))


@pytest.mark.django_db(transaction=True)
def test_decisions_made_at_once_give_one_change(memory, talk):
    pk = talk.remember("Use tabs.").proposal.pk
    copies = [Proposal.objects.get(pk=pk) for _ in range(6)]
    results = at_once(
        [lambda p=p, n=n: allow_proposal(proposal=p, text=f"Tab {n}.") for n, p in enumerate(copies)]
    )

    assert results.count(Code.ALREADY_DECIDED) == 5
    assert memory.changes.count() == 1


def test_always_allow_gives_nothing_to_an_agent_that_now_only_reads(memory):
    agent, _ = create_token(memory=memory, name="Helper")
    proposal = Talk(memory, agent=agent).remember("Use tabs.").proposal
    edit_agent(agent=agent, role="subagent")

    allow_proposal(proposal=proposal, always=True)

    assert not edit_agent(agent=agent, role="main").always_allow


@pytest.mark.parametrize("version", [-1, 2**70])
def test_a_version_out_of_range_is_named(memory, api, version):
    proposal = Talk(memory).remember("Use tabs.").proposal

    reply = api.post(f"/proposals/{proposal.pk}/allow", {"version": version})

    assert (reply.status_code, reply.json()["error"]["field"]) == (422, "version")
