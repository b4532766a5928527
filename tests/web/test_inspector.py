import re

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from memoryapp.clients import logs
from memoryapp.context.privacy import listed_conversations
from memoryapp.context.records import conversation_for
from memoryapp.formats.memory_block import Index, Title, render
from memoryapp.memory.projects import add_project
from memoryapp.text import estimate_tokens
from memoryapp.web.inspector.heading import Heading
from tests.support.logs import Claude, add_log, jsonl
from tests.support.notes import save
from tests.support.reading import words_on
from tests.support.requests import exchange, record_call, system, tool, tool_round, user, words


@pytest.fixture
def conversation(memory):
    return conversation_for(memory=memory, external_id="session-1", source="gateway")


@pytest.fixture
def read(owner_client, conversation):
    return lambda rest="": words_on(owner_client.get(f"/inspector/{conversation.pk}/{rest}"))


def upload(client, content, name="log.jsonl"):
    return client.post(f"/inspector/upload/?name={name}", content, content_type="application/octet-stream")


def test_the_headline_and_the_categories_agree(conversation, read):
    record_call(conversation, [system(words(1_200)), user(words(5_000))], reported=9_000, window=10_000)
    page = read()
    assert "9,000 of 10,000 tokens · 90% Reported" in page
    for line in (
        "System prompt ~1,200 12.0%",
        "Messages ~5,000 50.0%",
        "Overhead ~2,800",
        "Free space 1,000",
    ):
        assert line in page


def test_an_excess_is_shown(conversation, read):
    record_call(conversation, [user(words(1_000))], reported=900)
    assert "add up to ~100 more than the provider reported" in read()


def test_an_unknown_window_shows_no_percentage(conversation, read):
    record_call(conversation, [user("hello")], reported=430_000)
    assert "430,000 tokens · window unknown" in read()
    assert "%" not in read()


def test_what_was_not_reported_is_unavailable(conversation, read):
    record_call(conversation, [user(words(10))])
    assert "Tokens in Unavailable" in read()
    assert "~10 tokens · window unknown Estimated" in read()


def test_a_compaction_leaves_the_size_unmeasured_and_the_call_before_it_open_to_view(conversation, read):
    record_call(conversation, [user(words(10))], reported=140_000)
    compaction = conversation.compactions.create(after_call=1, summary="In <b>short</b>.")
    assert "Current composition Not measured yet" in read()
    assert "Messages ~10" in read("?at=1")
    assert "In <b>short</b>." in read(f"compactions/{compaction.pk}/")


def test_a_category_opens_to_its_items_largest_first_and_to_their_text(conversation, read):
    record_call(conversation, [user("small"), *tool_round("grep", "<script>" + "x" * 60_000)])
    page = read("?category=messages")
    assert page.index("grep result") < page.index("User small") < page.index("grep call")
    assert read("parts/3/").startswith("<script>xxx")
    assert "The first 50,000 of 60,008 characters" in read("parts/3/")


def test_a_selected_call_shows_its_end_and_what_changed(conversation, read):
    record_call(conversation, [user(words(500, "old"))], reported=600)
    record_call(conversation, [user(words(200, "new"))], reported=300, model="tiny", window=1_000)
    conversation.calls.filter(number=2).update(end="max_tokens")
    record_call(conversation, [user("later")])
    page = read("?call=2")
    for line in (
        "Selected: call 2 Max tokens",
        "· tiny",
        "300 tokens, 30%",
        "Messages down ~300",
        "1 item removed",
    ):
        assert line in page


def test_the_chart_the_composition_and_the_trajectory_share_one_call(conversation, owner_client):
    history = []
    for size in (1_000, 9_000, 3_000):
        history.append(user(f"Question {size}"))
        exchange(conversation, history, "Yes.", reported=size)
    base = f"/inspector/{conversation.pk}/"
    assert f'id="peak" href="{base}?call=2"' in owner_client.get(base).text
    context, trajectory = (owner_client.get(f"{base}{tab}?call=2") for tab in ("", "trajectory/"))
    for line in ("Selected: call 2", "Composition Call 2", "Turn 2 “Question 9000”"):
        assert line in words_on(context)
    assert f"{base}trajectory/?call=2#call-2" in context.text
    assert "Question 9000 Raw Call 2 9,000 tokens, up 8,000 since the call before Yes." in words_on(
        trajectory
    )
    assert f'href="{base}?call=2">Context' in owner_client.get(f"{base}trajectory/?turn=2").text


def test_the_table_has_the_charts_figures_and_sub_agents_stand_apart(conversation, read):
    record_call(conversation, [user("a")], reported=18_000, cached=17_000, output=12)
    record_call(conversation, [user("b")], reported=120_000, purpose="subagent", thread="helper")
    assert "Call 1: 18,000 tokens, reported" in read()
    assert "Call 1 18,000 17,000 12" in read("?view=table")
    assert "Call 2" not in read()
    assert "Peak context 18,000" in read()
    assert "Sub-agent helper 1 120,000" in read()
    assert "Call 2: 120,000 tokens, reported" in read("?call=2")


def test_findings_say_what_to_act_on(conversation, read):
    tools = [tool("grep"), tool("idle", words(1_500))]
    history = [user("a"), *tool_round("grep", words(11_000))]
    for turn in range(10):
        record_call(
            conversation,
            [system(str(turn // 9)), *history],
            tools=tools,
            reported=2_048 if turn == 9 else None,
        )
    page = read()
    for line in (
        "grep returned ~11,000 tokens",
        "The system prompt changed",
        "It counted 2,048",
        "1 tool never used",
    ):
        assert line in page


@pytest.mark.parametrize(
    "query", ["call=x", "call=99", "call=²", "at=" + "9" * 30, "category=%00", "items=-1"]
)
def test_a_wrong_choice_in_the_address_shows_the_usual_page(conversation, read, query):
    record_call(conversation, [user("a")], reported=10)
    assert read(f"?{query}") == read()


def test_the_list_names_each_folder_and_branch_and_takes_no_more_queries(memory, owner_client):
    def queries_with(names):
        for name in names:
            where = {"sessionId": name, "cwd": f"/srv/{name}"}
            add_log(memory, [Claude.reply(name + each, 100, gitBranch=each, **where) for each in ("a", "b")])
        owner_client.get("/inspector/")
        with CaptureQueriesContext(connection) as queries:
            page = words_on(owner_client.get("/inspector/"))
        assert all(f"· {name} · b" in page for name in names)
        return len(queries)

    assert queries_with(["kiln"]) == queries_with(["ferry", "bakery", "orchard"])


def test_a_long_history_is_paged_and_takes_no_more_queries(memory, owner_client):
    def queries_for(calls):
        log = [Claude.reply(f"r{n}", 100 + n, sessionId=str(calls)) for n in range(calls)]
        address = f"/inspector/{add_log(memory, log).conversation.pk}/"
        with CaptureQueriesContext(connection) as queries:
            page = words_on(owner_client.get(address))
        return len(queries), page

    (few, _), (many, page) = queries_for(12), queries_for(120)
    assert many == few
    assert "All 120 calls, each bar the largest of 2" in page
    address = f"/inspector/{memory.conversations.get(external_id='120').pk}/?zoom=1"
    assert "73–120 of 120 calls" in words_on(owner_client.get(address))


def test_a_note_counts_as_its_own_text_and_memorys_rows_add_up(memory, conversation, read):
    sent, listed = save(memory, "Use tabs"), save(memory, "Ship on Fridays")
    block = render([sent], index=Index([Title(listed.pk, listed.title, "")], is_first=True))
    record_call(conversation, [user(block), user(render([listed]))], reported=500)
    page = read()
    rows = {
        name: int(size)
        for name, size in re.findall(r"(The index|Tags and instructions|Use tabs) ~(\d+)", page)
    }
    assert rows["Use tabs"] == estimate_tokens(sent.text)
    total = conversation.calls.get().estimates["memory"]
    assert (len(rows), sum(rows.values()) + estimate_tokens(listed.text)) == (3, total)


def test_a_follower_gets_the_page_only_when_it_changed(conversation, owner_client):
    headers = {"HX-Request": "true", "X-Shown-Version": Heading(conversation).version}
    assert owner_client.get(f"/inspector/{conversation.pk}/", headers=headers).status_code == 204
    record_call(conversation, [user("a")], reported=10)
    assert "Selected: call 1" in words_on(owner_client.get(f"/inspector/{conversation.pk}/", headers=headers))


def test_a_download_opens_again_after_the_conversation_is_deleted(conversation, owner_client, memory):
    async def content_of(response):
        return b"".join([chunk async for chunk in response.streaming_content])

    exchange(conversation, [user('A "quoted" 题目')], "ok", reported=77)
    note = save(memory, "Stays")
    response = owner_client.get(f"/inspector/{conversation.pk}/download/")
    assert (
        response["Content-Disposition"] == f'attachment; filename="a-quoted-{conversation.pk.hex[:8]}.jsonl"'
    )
    content = async_to_sync(content_of)(response)

    owner_client.post(f"/inspector/{conversation.pk}/delete/")
    assert (listed_conversations(memory).count(), memory.notes.live().get()) == (0, note)
    assert "Peak context 77" in words_on(owner_client.get(upload(owner_client, content).json()["url"]))


def test_an_upload_joins_its_project_and_reports_damaged_lines(memory, owner_client):
    project = add_project(memory=memory, name="Kiln", path="/srv/kiln")
    log = jsonl([Claude.user("hello", cwd="/srv/kiln/src"), "{cut", Claude.reply("a", 100)])
    reply = upload(owner_client, log).json()
    assert reply["message"] == "1 new call. 1 line could not be read."
    assert "Line 2: Not a complete JSON object" in words_on(owner_client.get(reply["url"]))
    assert memory.conversations.get().project == project
    assert upload(owner_client, log).json()["message"].startswith("Nothing new.")


def test_an_upload_that_is_no_log_or_too_large_is_refused(owner_client, monkeypatch):
    refusal = upload(owner_client, b"Dear diary", "diary.txt")
    assert (refusal.status_code, refusal.json()["message"][:30]) == (422, "diary.txt is not a session log")
    monkeypatch.setattr(logs, "LOG_BYTES", 5)
    assert upload(owner_client, b"Dear diary").status_code == 413


def test_the_list_filters_and_shows_only_ones_own(memory, outsider, owner_client):
    add_log(memory, [Claude.user("Fix the kiln"), Claude.reply("a", 1_234)])
    add_log(outsider, [Claude.user("Fix the loom")])
    memory.conversations.create(source="chat", title="Plan the trip")
    assert "Fix the kiln Live Claude Code · Session log Unpriced 1 1,234" in words_on(
        owner_client.get("/inspector/")
    )
    for query in ("q=FIX", "source=log"):
        page = words_on(owner_client.get(f"/inspector/?{query}", headers={"HX-Request": "true"}))
        assert ("kiln" in page, "loom" in page, "trip" in page) == (True, False, False)


@pytest.mark.parametrize("query", ["pottery", "glaze"])
def test_the_list_is_filtered_by_the_project_and_branch_that_its_rows_show(memory, owner_client, query):
    log = [Claude.user("Fix the kiln"), Claude.reply("a", 1_234)]
    add_project(memory=memory, path="/work/pottery")
    add_log(memory, [line | {"cwd": "/work/pottery", "gitBranch": "new-glaze"} for line in log])
    memory.conversations.create(source="chat", title="Plan the trip")

    page = words_on(owner_client.get(f"/inspector/?order=cost&q={query}", headers={"HX-Request": "true"}))

    assert ("kiln" in page, "trip" in page) == (True, False)


@pytest.mark.parametrize(
    "rest", ["", "trajectory/", "trajectory/1/", "steps/", "parts/1/", "download/", "delete/"]
)
def test_another_persons_conversation_is_not_found(outsider, owner_client, rest):
    theirs = add_log(outsider, [Claude.user("private"), Claude.reply("a", 1)]).conversation
    assert owner_client.get(f"/inspector/{theirs.pk}/{rest}").status_code == 404


def test_changes_need_the_csrf_token_and_ones_own_conversation(memory, conversation, outsider):
    strict, other = Client(enforce_csrf_checks=True), Client()
    strict.force_login(memory.user)
    other.force_login(outsider.user)
    assert upload(strict, jsonl([Claude.user("a")])).status_code == 403
    assert strict.post(f"/inspector/{conversation.pk}/delete/").status_code == 403
    assert other.post(f"/inspector/{conversation.pk}/delete/").status_code == 404
    assert memory.conversations.get() == conversation
