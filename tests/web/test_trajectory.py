import pytest

from memoryapp.context.records import append_record, record_system_prompt
from tests.support.logs import Claude, add_log
from tests.support.reading import words_on


@pytest.fixture
def chat(memory):
    return memory.conversations.create(source="chat")


@pytest.fixture
def shown(owner_client, chat):
    def shown(form="", text="As recorded", query="", **data):
        if form:
            append_record(
                conversation=chat, kind="injection", form=form, producer="Maker", text=text, data=data
            )
        return words_on(owner_client.get(f"/inspector/{chat.pk}/trajectory/{query}"))

    return shown


def test_the_system_prompt_is_raw_and_a_change_is_an_update(chat, owner_client, shown):
    for text in ("# Rules\n\n  <b>one</b>", "# Rules\n\n  <b>one</b>", "Two"):
        record_system_prompt(conversation=chat, text=text)
    assert (shown().count("System prompt"), shown().count("System prompt update")) == (2, 1)
    assert (
        "# Rules\n\n  &lt;b&gt;one&lt;/b&gt;</pre>"
        in owner_client.get(f"/inspector/{chat.pk}/trajectory/").text
    )


def test_instructions_list_their_files(shown):
    files = [{"path": "AGENTS.md", "change": "updated"}, {"path": "CLAUDE.md", "change": "removed"}]
    assert "AGENTS.md Updated CLAUDE.md Removed" in shown("instructions", files=files)


def test_a_catalog_lists_two_hundred_entries_and_counts_the_rest(shown):
    page = shown("catalog", entries=[{"name": f"skill-{number}"} for number in range(205)])
    assert "Context injection Maker 205 entries" in page
    assert "skill-199 +5 more" in page


def test_a_catalog_from_a_log_is_read_from_its_text(shown):
    assert "2 entries" in shown("catalog", "## Skills\n- pdf: Reads PDFs\n- tools:lint: Lints")


def test_a_snapshot_says_that_it_supersedes_and_a_notice_does_not(shown):
    assert "supersedes" not in shown("notice")
    assert "supersedes earlier ones" in shown("snapshot")


def test_a_relay_names_its_chat_even_when_that_is_gone(memory, shown):
    source = memory.conversations.create(source="chat", title="Kiln plans")
    assert "Handed over from Kiln plans" in shown("relay", conversation_id=str(source.pk), title="Kiln plans")
    source.delete()
    assert "“Kiln plans”, a chat that is no longer here" in shown()


def test_a_recall_counts_what_was_kept_and_left_out(shown):
    page = shown("recall", title="Kiln plans", kept=4, left_out=9, shortened=True)
    assert "Session recall Maker" in page
    assert "Messages kept: 4. Left out: 9. It was shortened to fit." in page


def test_a_record_with_an_unreadable_part_is_shown_whole_as_text(shown):
    page = shown("catalog", "The whole text", entries=[{"name": "fine"}, 7])
    assert ("The whole text" in page, "fine" in page) == (True, False)


def test_records_are_filtered_and_paged_in_order(chat, shown):
    append_record(conversation=chat, kind="unknown", text='{"type": "smell"}')
    for number in range(70):
        append_record(conversation=chat, kind="user", text=f"message {number}.")
    assert ("message 58." in shown(), "message 59." in shown()) == (True, False)
    assert "message 69." in shown(query="?page=last")
    assert 'Unknown content block {"type": "smell"}' in shown(query="?show=context")
    assert "message" not in shown(query="?show=context")


def test_a_sub_agents_log_and_its_parent_link_to_each_other(memory, owner_client):
    parent = add_log(memory, [Claude.user("Lead")]).conversation
    child = add_log(memory, [Claude.user("Help", isSidechain=True, agentId="helper")]).conversation
    assert f"/inspector/{parent.pk}/" in owner_client.get(f"/inspector/{child.pk}/trajectory/").text
    assert f"/inspector/{child.pk}/" in owner_client.get(f"/inspector/{parent.pk}/").text
