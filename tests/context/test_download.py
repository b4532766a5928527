import json

import pytest

from memoryapp.context.figures import context_report
from memoryapp.context.logs.download import download_lines
from memoryapp.errors import Code
from tests.support.logs import Claude, add_log
from tests.support.notes import save
from tests.support.recalling import recall
from tests.support.refusals import refused
from tests.support.requests import exchange, request_text, system, tool, tool_round, user, words


def download(conversation):
    return "".join(download_lines(conversation)).encode()


def everything(conversation):
    return (
        context_report(conversation) | {"id": None},
        list(conversation.records.values_list("kind", "text", "is_final", "created_at", "call__number")),
        [(request_text(call), call.receipt and call.receipt.sent) for call in conversation.calls.all()],
    )


@pytest.fixture
def recorded(memory, session):
    save(memory, "Call me Skipper")
    receipt = recall(memory=memory, message="hi", conversation=session, channel="gateway").receipt
    messages = [system("Rules\n  indented"), user("half \ud83d \u2028"), *tool_round("grep", words(10_000))]
    exchange(session, messages, "ok", tools=[tool("grep")], receipt=receipt, reported=10_100)
    exchange(session, [user("Summarise")], "In short.", purpose="compaction")
    return session


def test_a_download_opens_elsewhere_with_everything_in_it(recorded, outsider):
    imported = add_log(outsider, download(recorded))
    copy = imported.conversation
    assert (imported.problems.count, imported.new_calls, copy.memory) == (0, 2, outsider)
    assert everything(copy) == everything(recorded)
    assert copy.records.get(kind="compaction").data["compaction_id"] == str(copy.compactions.get().pk)


def test_opening_a_download_where_it_came_from_adds_nothing(recorded, memory):
    imported = add_log(memory, download(recorded))
    assert (imported.conversation, imported.new_items, memory.conversations.count()) == (recorded, 0, 1)


def test_a_later_download_adds_only_what_is_new(recorded, outsider):
    add_log(outsider, download(recorded))
    exchange(recorded, [user("more")], "fine")
    imported = add_log(outsider, download(recorded))
    assert imported.new_calls == 1
    assert everything(imported.conversation) == everything(recorded)


def test_the_agents_own_log_joins_a_copy_of_its_session(memory, outsider):
    log = [Claude.user("one"), Claude.reply("a", 100), Claude.user("two"), Claude.reply("b", 200)]
    add_log(outsider, download(add_log(memory, log[:2]).conversation))
    copy = add_log(outsider, log).conversation
    assert (context_report(copy)["occupancy"], copy.records.count()) == ([100, 200], 4)


@pytest.mark.parametrize(
    "wrong", [None, -1, 10**30, "x" * 300, "", [[1, 10**9]], [{"id": 1}], {"messages": "x"}, True]
)
def test_a_wrong_value_anywhere_costs_at_most_its_line_and_the_pages_still_open(
    recorded, memory, owner_client, wrong
):
    header, *rows = map(json.loads, download_lines(recorded))
    samples = {row["type"]: row for row in rows}.values()
    edited = [row | {name: wrong} for row in samples for name in row]
    # Numbered apart, so that none is passed over as a repeat.
    for number, row in enumerate(edited, 100):
        row.update({key: number for key in ("number", "position") if row.get(key, wrong) is not wrong})
        row.update({"id": str(number)} if row["type"] == "receipt" else {})
    memory.conversations.all().delete()
    imported = add_log(memory, [header, *rows, *edited])
    assert imported.problems.count > 0
    address = f"/inspector/{imported.conversation.pk}/"
    pages = [address, f"{address}trajectory/", *(f"/receipts/{each.pk}/" for each in memory.receipts.all())]
    assert {owner_client.get(page).status_code for page in pages} == {200}


def test_a_download_from_another_version_is_refused(memory):
    with refused(Code.INVALID, "another version"):
        add_log(memory, [{"type": "memoryapp-session", "version": 2}])
