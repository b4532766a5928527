import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryapp.formats.wire.blocks import Usage
from memoryapp.llm.anthropic_messages import AnthropicClient
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.openai_chat import OpenAIClient
from memoryapp.llm.openai_responses import ResponsesClient
from memoryapp.llm.types import ErrorKind, Message, ModelError, TextDelta, ToolCall, ToolSpec
from tests.support.model_server import NO_TOOLS, OVERFLOW, Answer, Failure, ModelServer, Raw

HELLO = [Message("user", "Hello")]
REMEMBER = ToolSpec("remember", "Save a note.", {"type": "object", "properties": {}})
KEY = "made-up-key-123"


def client_for(api, url, key=KEY):
    client = {"openai": OpenAIClient, "responses": ResponsesClient, "anthropic": AnthropicClient}[api]
    return client(Endpoint(api, url, key), "scripted")


@pytest.fixture(params=["openai", "responses", "anthropic"])
def model(request, model_server):
    return client_for(request.param, model_server.url(request.param))


def message_of(reply):
    return Message("assistant", reply.text, reply.tool_calls, thinking=reply.thinking)


def failure_of(model, **options):
    with pytest.raises(ModelError) as caught:
        model.complete(messages=HELLO, **options)
    return caught.value


def test_streams_words_and_then_the_whole_reply(model, model_server):
    model_server.script(Answer("Good morning", input_tokens=1000, cached_tokens=900, output_tokens=340))
    *deltas, reply = model.stream(messages=HELLO)
    assert deltas == [TextDelta("Good"), TextDelta(" morning")]
    assert (reply.text, reply.end, reply.usage) == ("Good morning", "completed", Usage(1000, 900, 340))


def test_usage_that_is_not_reported_is_unavailable(model, model_server):
    model_server.script(Answer("Hi", reports_usage=False))
    assert model.complete(messages=HELLO).usage == Usage(None, None, None)


@pytest.mark.parametrize("end", ["max_tokens", "refused"])
def test_says_how_the_answer_ended(model, model_server, end):
    model_server.script(Answer("Well", end=end))
    assert model.complete(messages=HELLO).end == end


def test_listener_gets_the_body_that_the_server_gets(model, model_server):
    heard = []
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    model.complete(
        messages=HELLO, system="Be brief", json_schema=schema, on_request=lambda *got: heard.append(got)
    )
    assert heard == [(model.endpoint.api, model_server.requests[0].body)]
    assert "json_schema" in model_server.requests[0].text


def test_a_listener_s_own_error_is_not_called_a_network_fault(model, model_server):
    with pytest.raises(ZeroDivisionError):
        model.complete(messages=HELLO, on_request=lambda *_: 1 / 0)
    assert model_server.requests == []


def test_tool_calls_make_a_round_trip_even_when_malformed(model, model_server):
    model_server.script(Answer(calls=[("remember", {"text": "Tea"}), ("remember", '{"text": "Cof')]))
    *_, reply = model.stream(messages=HELLO, tools=[REMEMBER])
    assert [call.parsed_arguments for call in reply.tool_calls] == [{"text": "Tea"}, None]
    assert model_server.requests[0].tool_names == ["remember"]

    results = [Message("tool", "Done", tool_call_id=call.id) for call in reply.tool_calls]
    model.complete(messages=[*HELLO, message_of(reply), *results])
    sent = model_server.requests[1].text
    assert [sent.count(call.id) for call in reply.tool_calls] == [2, 2]
    assert "Cof" not in sent


def test_calls_with_one_number_or_one_id_can_each_be_answered(model_server):
    calls = [
        {"index": index, "id": call_id, "function": {"name": name, "arguments": "{}"}}
        for index, call_id, name in [(0, "a", "one"), (0, "b", "two"), (1, "b", "three"), (2, None, "four")]
    ]
    chunk = {"choices": [{"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}]}
    model_server.script(Raw(f"data: {json.dumps(chunk)}\n\n".encode()))
    reply = client_for("openai", model_server.url("openai")).complete(messages=HELLO)
    assert [call.name for call in reply.tool_calls] == ["one", "two", "three", "four"]
    assert len({call.id for call in reply.tool_calls} - {""}) == 4


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_neighbouring_user_messages_go_as_one(api, model_server):
    model = client_for(api, model_server.url(api))
    model.complete(messages=[*HELLO, Message("assistant", ""), Message("user", "Broken \ud83d\x00")])
    assert [message["role"] for message in model_server.requests[0].body["messages"]] == ["user"]
    assert "Broken \ufffd\ufffd" in model_server.requests[0].text


@pytest.mark.parametrize("key", [KEY, ""])
@pytest.mark.parametrize("api", ["openai", "responses", "anthropic"])
def test_providers_own_variables_are_not_used(model_server, monkeypatch, api, key):
    for provider in ("OPENAI", "ANTHROPIC"):
        for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{provider}_{name}", "ambient")
        monkeypatch.setenv(f"{provider}_BASE_URL", f"{model_server.origin}/ambient")
        monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", "X-Extra: ambient\nAuthorization: ambient")
    model_server.key = key
    client_for(api, model_server.url(api), key).complete(messages=HELLO)
    (request,) = model_server.requests
    assert "ambient" not in f"{request.path} {request.headers}"
    assert bool({"authorization", "x-api-key"} & request.headers.keys()) == bool(key)


@pytest.mark.parametrize(
    ("step", "kind", "advice"),
    [
        (Failure(401, f"Incorrect key {KEY}"), ErrorKind.AUTH, "Enter a valid key"),
        (Failure(403, f"{KEY} may not"), ErrorKind.AUTH, "[key] may not"),
        (Failure(404, "No model"), ErrorKind.NOT_FOUND, "Models page"),
        (Failure(429, "Slow down"), ErrorKind.RATE_LIMIT, "Slow down"),
        (Failure(400, "Odd field"), ErrorKind.BAD_REQUEST, "Odd field"),
        (Failure(529, "Overloaded"), ErrorKind.SERVER, "Retry"),
        (OVERFLOW, ErrorKind.OVERFLOW, "Compact"),
        (NO_TOOLS, ErrorKind.NO_TOOLS, "Switch off"),
        (Answer("Half an answer", cut_short=True), ErrorKind.CUT_SHORT, "Retry"),
        (Raw(b""), ErrorKind.CUT_SHORT, "Retry"),
        (Raw(b'event: message_start\ndata: {"id": \n\n'), ErrorKind.CUT_SHORT, "Retry"),
        (Raw(b"event: message_start\ndata: [1]\n\n"), ErrorKind.CUT_SHORT, "Retry"),
        (Raw(b'event: error\ndata: {"error": {"message": "Busy"}}\n\n'), ErrorKind.SERVER, "Busy"),
        (Raw(b"<html>", headers={"Content-Type": "text/html"}), ErrorKind.NOT_FOUND, "/v1"),
        (Raw(b"<html>", 502, {"Content-Type": "text/html"}), ErrorKind.SERVER, "Retry"),
    ],
)
def test_a_failure_gives_its_next_step_and_is_not_retried(model, model_server, step, kind, advice):
    model_server.script(step)
    error = failure_of(model)
    assert error.kind == kind
    assert advice in error.message
    assert KEY not in error.message
    assert len(model_server.requests) == 1


@pytest.mark.parametrize(
    "said", ["maximum context length is 4096 tokens", "prompt is too long: 5000 tokens > 4096 maximum"]
)
def test_overflow_carries_the_window_that_the_server_named(model, model_server, said):
    model_server.script(Failure(400, said))
    assert failure_of(model).window == 4096


def test_an_unreachable_server_is_named(model):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unlistening.getsockname()[1]}"
        error = failure_of(client_for(model.endpoint.api, f"http://{host}"))
    assert error.kind == ErrorKind.UNREACHABLE
    assert host in error.message


def test_a_redirect_is_not_followed(model, model_server):
    with ModelServer() as elsewhere:
        model_server.script(Raw(b"", 307, {"Location": f"{elsewhere.origin}/v1/messages"}))
        assert "redirects" in failure_of(model).message
    assert elsewhere.requests == []


def test_cancelling_hangs_up_on_a_server_that_has_not_answered(model, model_server):
    cancel, release = threading.Event(), threading.Event()

    def stay_silent(_):
        cancel.set()
        release.wait()
        return "Too late"

    model_server.script(stay_silent)
    with ThreadPoolExecutor() as pool:
        try:
            assert pool.submit(failure_of, model, cancel=cancel).result(60).kind == ErrorKind.CANCELLED
        finally:
            release.set()


def test_closing_the_stream_hangs_up(model, model_server):
    model_server.script(Answer("One two", hold=threading.Event()))
    stream = model.stream(messages=HELLO)
    assert next(stream) == TextDelta("One")
    stream.close()
    assert model_server.requests[0].hung_up.wait(30)


def test_anthropic_marks_the_opening_and_the_newest_message_for_caching(model_server):
    messages = [*HELLO, Message("assistant", "Hi"), Message("user", "More")]
    client_for("anthropic", model_server.origin).complete(system=["Rules", "Notes"], messages=messages)
    body = model_server.requests[0].body
    blocks = body["system"] + [block for message in body["messages"] for block in message["content"]]
    assert [block["text"] for block in blocks if "cache_control" in block] == ["Notes", "More"]


def test_anthropic_thinking_is_sent_back_until_what_came_before_it_changes(model_server):
    model = client_for("anthropic", model_server.origin)
    model_server.script(Answer("Hi", reasoning="They greet me"))
    reply = model.complete(system="A note", messages=HELLO)
    history = [*HELLO, message_of(reply), Message("user", "More")]
    model.complete(system="A note", messages=history)
    model.complete(system="No note", messages=history)
    kept, dropped = (request.body["messages"][1]["content"] for request in model_server.requests[1:])
    assert kept[0]["thinking"] == reply.reasoning == "They greet me"
    assert kept[0]["signature"].startswith("signed_")
    assert dropped == [{"type": "text", "text": "Hi"}]


@pytest.mark.parametrize("arguments", ["[]", "null", "{", pytest.param("[" * 100_000, id="deep")])
def test_arguments_that_are_no_object_parse_to_none(arguments):
    assert ToolCall("1", "remember", arguments).parsed_arguments is None
