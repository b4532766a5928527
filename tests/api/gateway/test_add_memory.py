import pytest

from memoryapp.context.records import conversation_for
from memoryapp.memory.changes import Actor
from memoryapp.memory.notes import delete_note
from memoryapp.memory.projects import add_project
from memoryapp.models import HookSession
from tests.support.notes import save

FERRY = "My ferry leaves from pier nine"


@pytest.fixture
def adding(through):
    through.configure(adds_memory=True)
    return through


def test_a_gateway_only_records_by_default(through, memory):
    save(memory, "Call me Skipper")
    assert "Skipper" not in through.chat("Hi").text


def test_memory_joins_the_system_prompt_and_has_a_receipt(adding, memory):
    save(memory, "Call me Skipper")
    request = adding.chat("Hi", system="Answer in Dutch", novel_field=[1.5])
    system, user = request.body["messages"]
    assert system["content"].startswith("Answer in Dutch")
    assert "Call me Skipper" in system["content"]
    assert (user["content"], request.body["novel_field"]) == ("Hi", [1.5])
    (call,) = adding.calls(1)
    assert call.receipt.channel == "gateway"
    assert call.estimates["memory"] > 0


def test_each_injection_is_replayed_at_its_place(adding, memory):
    save(memory, "Call me Skipper")
    save(memory, FERRY, send="relevant")
    history = ["Hi", "OK.", "Which pier does my ferry leave from?", "OK.", "Is the ferry pier far?"]
    first, second, third = (adding.chat(*history[:length]) for length in (1, 3, 5))
    assert FERRY not in first.text
    assert FERRY in second.body["messages"][-1]["content"]
    assert second.body["messages"][:2] == first.body["messages"]
    assert third.body["messages"][:4] == second.body["messages"]
    assert third.text.count(FERRY) == 1
    said = adding.calls(3)[0].conversation.records.filter(kind="user")
    assert [record.text.strip() for record in said] == history[::2]


def test_a_deleted_note_leaves_later_requests(adding, memory):
    note = save(memory, FERRY, send="relevant")
    assert FERRY in adding.chat("Which pier does my ferry leave from?").text
    delete_note(note=note, actor=Actor())
    assert FERRY not in adding.chat("Which pier does my ferry leave from?", "OK.", "Sure?").text


def test_with_memory_off_the_request_is_untouched(adding, memory, model_server, api):
    save(memory, "Call me Skipper")
    assert "Skipper" in adding.chat("Hello").text
    assert api.patch("/settings", {"memory": {"enabled": False}}).status_code == 200
    body = b'{"messages": [ {"role": "user", "content": "Hi"} ]}'
    adding.post(body)
    assert model_server.requests[1].raw == body


def test_a_message_of_several_parts_keeps_them(adding, memory):
    save(memory, FERRY, send="relevant")
    parts = [{"type": "text", "text": "Which pier does my ferry leave from?"}, {"type": "image_url"}]
    added, *kept = adding.chat(parts).body["messages"][0]["content"]
    assert FERRY in added["text"]
    assert kept == parts


def test_project_notes_go_only_to_that_project(adding, memory):
    kiln = add_project(memory=memory, name="Kiln", path="/repos/kiln")
    save(memory, "Fire at 1200", project=kiln)
    assert "1200" not in adding.chat("One").text
    assert "1200" in adding.chat("Two", headers={"X-Memoryapp-Project": "/repos/kiln/glazes"}).text
    adding.configure(adds_memory=True, project=kiln)
    assert "1200" in adding.chat("Three").text


@pytest.mark.parametrize("api", ["responses", "anthropic"])
def test_the_other_formats_only_record(adding, memory, model_server, api):
    save(memory, "Call me Skipper")
    body = b'{"messages": [{"role": "user", "content": "Hi"}], "input": "Hi"}'
    adding.post(body, api)
    assert model_server.requests[0].raw == body


def test_a_title_request_gets_no_memory(adding, memory):
    save(memory, "Call me Skipper")
    assert "Skipper" not in adding.chat("### Task:\nGive this chat a title").text


def test_a_session_with_hooks_does_not_get_its_notes_twice(adding, memory):
    save(memory, "Call me Skipper")
    HookSession.objects.create(conversation=conversation_for(memory=memory, external_id="s1", source="hook"))
    assert "Skipper" not in adding.chat("Hi", headers={"X-Memoryapp-Conversation": "s1"}).text
    assert "Skipper" in adding.chat("Hi", headers={"X-Memoryapp-Conversation": "s2"}).text
