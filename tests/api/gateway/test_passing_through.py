import gzip
import http.client
import json
import threading
from contextlib import closing

import anthropic
import httpx2
import openai
import pytest
from django.core import serializers

from memoryapp.models import ModelCall, Part, Record
from tests.support.model_server import Answer, Failure, Raw
from tests.support.requests import request_text
from tests.support.site import wait_until

APIS = ["openai", "responses", "anthropic"]
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
QUESTION = [{"role": "user", "content": "Weather in Oslo?"}]


def ask(sdk, api, stream):
    """The text and the tool calls that the SDK makes of the reply."""
    if api == "anthropic":
        options = {
            "messages": QUESTION,
            "max_tokens": 99,
            "tools": [{"name": "weather", "input_schema": SCHEMA}],
        }
        if stream:
            with sdk.messages.stream(model="scripted", **options) as events:
                text, call = events.get_final_message().content
        else:
            text, call = sdk.messages.create(model="scripted", **options).content
        return text.text, call.name, call.input
    tool = {"name": "weather", "parameters": SCHEMA}
    if api == "responses":
        reply = sdk.responses.create(
            model="scripted", input=QUESTION, tools=[{"type": "function", **tool}], stream=stream
        )
        reply = list(reply)[-1].response if stream else reply
        return reply.output_text, reply.output[-1].name, json.loads(reply.output[-1].arguments)
    options = {"model": "scripted", "messages": QUESTION, "tools": [{"type": "function", "function": tool}]}
    if stream:
        state = openai.lib.streaming.chat.ChatCompletionStreamState()
        for chunk in sdk.chat.completions.create(stream=True, **options):
            state.handle_chunk(chunk)
        message = state.get_final_completion().choices[0].message
    else:
        message = sdk.chat.completions.create(**options).choices[0].message
    function = message.tool_calls[0].function
    return message.content, function.name, json.loads(function.arguments)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_an_sdk_gets_the_answer_and_the_call_is_recorded(through, model_server, api, stream):
    model_server.key = through.provider_key
    calls = [("weather", {"city": "Oslo"})]
    model_server.script(Answer("Let me look.", calls, input_tokens=1000, cached_tokens=900, output_tokens=34))
    assert ask(through.sdk(api), api, stream) == ("Let me look.", "weather", {"city": "Oslo"})

    (call,) = through.calls(1)
    assert (call.end, call.input_tokens, call.cached_tokens, call.output_tokens) == (
        "completed",
        1000,
        900,
        34,
    )
    assert "Weather in Oslo?" in request_text(call)
    assert [record.kind for record in call.conversation.records.all()] == ["user", "assistant", "tool_call"]
    assert call.conversation.agent == through.agent


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_an_sdk_gets_the_provider_s_own_error(through, model_server, api, stream):
    model_server.script(Failure(429, "Slow down", "rate_limit_error"))
    with pytest.raises((openai.RateLimitError, anthropic.RateLimitError)) as caught:
        ask(through.sdk(api), api, stream)
    assert caught.value.response.content == model_server.requests[0].sent
    (call,) = through.calls(1)
    assert call.end == "error"
    assert "Slow down" in call.error


@pytest.mark.parametrize("api", APIS)
def test_bytes_and_provider_headers_pass_unchanged(through, model_server, api):
    body = b'{ "stream" :true,\n"novel_field": [1.50, "\\u00e9"], "messages": [], "input": []}'
    headers = {"anthropic-beta": "one,two", "OpenAI-Project": "p1", "Cookie": "session=ours"}
    response = through.post(body, api, headers, params={"beta": "true"})
    (request,) = model_server.requests
    assert (request.raw, response.content) == (body, request.sent)
    assert request.path.endswith("?beta=true")
    assert (request.headers["anthropic-beta"], request.headers["openai-project"]) == ("one,two", "p1")
    assert not {"cookie", "x-memoryapp-token"} & request.headers.keys()
    assert response.headers["x-request-id"] == "req_scripted"


def test_a_compressed_reply_passes_as_it_is_and_is_still_read(through, model_server):
    reply = {
        "choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 9},
    }
    headers = {"Content-Encoding": "gzip", "Set-Cookie": "theirs=1"}
    model_server.script(Raw(gzip.compress(json.dumps(reply).encode()), headers=headers))
    response = through.post({"messages": QUESTION})
    assert response.json() == reply
    assert "set-cookie" not in response.headers
    assert through.calls(1)[0].input_tokens == 9


def test_events_arrive_before_the_end_and_hanging_up_cancels_upstream(through, model_server):
    model_server.script(Answer("One two", hold=threading.Event()))
    with through.sdk("openai").chat.completions.create(model="m", messages=QUESTION, stream=True) as chunks:
        assert any(chunk.choices[0].delta.content == "One" for chunk in chunks)
    assert model_server.requests[0].hung_up.wait(30)
    assert through.calls(1)[0].end == "interrupted"


def test_hanging_up_before_any_reply_cancels_upstream(through, model_server):
    model_server.script(Answer("Late", hold=threading.Event()))
    with closing(http.client.HTTPConnection(httpx2.URL(through.url).netloc.decode())) as client:
        client.request("POST", "/gateway/main/v1/responses", "{}", {"X-Memoryapp-Token": through.token})
        wait_until(lambda: model_server.requests)
    assert model_server.requests[0].hung_up.wait(30)
    assert through.calls(1)[0].end == "interrupted"


def test_a_stream_cut_short_does_not_look_complete(through, model_server):
    model_server.script(Answer("One two", cut_short=True))
    with pytest.raises(httpx2.RemoteProtocolError):
        through.post({"messages": QUESTION, "stream": True})
    assert "stopped before" in through.calls(1)[0].error


@pytest.mark.parametrize("step", ["begin_exchange", "end_exchange", "add_memory", "conversation_for"])
def test_a_fault_in_recording_never_breaks_the_call(through, model_server, monkeypatch, caplog, step):
    def fail(**_):
        raise RuntimeError(QUESTION)

    through.configure(adds_memory=True)
    monkeypatch.setattr(f"memoryapp.api.gateway.recording.{step}", fail)
    assert through.post({"messages": QUESTION}).content == model_server.requests[0].sent
    wait_until(lambda: "RuntimeError" in caplog.text)
    assert "Oslo" not in caplog.text


@pytest.mark.parametrize(
    "body",
    [
        b"not json \xff",
        b"[1]",
        b'{"messages": 7}',
        b'{"messages": [{"role": "user", "content": "\\ud83d\\u0000"}]}',
    ],
)
def test_a_broken_request_goes_to_the_provider_and_is_recorded(through, model_server, caplog, body):
    through.configure(adds_memory=True)
    model_server.script(Raw(b"No", 400, {}))
    assert through.post(body).status_code == 400
    assert model_server.requests[0].raw == body
    assert through.calls(1)[0].end == "error"
    assert "despite" not in caplog.text


def test_model_lists_and_token_counts_pass_unrecorded(through, model_server):
    model_server.pages["/v1/messages/count_tokens"] = {"input_tokens": 12}
    assert [model.id for model in through.sdk("openai").models.list()] == ["scripted"]
    assert through.sdk("anthropic").messages.count_tokens(model="m", messages=QUESTION).input_tokens == 12
    through.chat("Hi")
    assert len(through.calls(1)) == ModelCall.objects.count() == 1


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_our_token_stands_in_for_a_stored_key(through, model_server, api):
    model_server.key = "the-stored-key"
    through.gateway.api = api
    through.configure(key=model_server.key)
    model_server.script(Answer("Looking.", [("weather", {})]))
    assert ask(through.sdk(api, api_key=through.token, default_headers={}), api, False)[0] == "Looking."
    assert through.token not in str(model_server.requests[0].headers)


def test_our_token_never_reaches_a_provider_that_needs_no_key(through, model_server):
    through.sdk("openai", api_key=through.token, default_headers={}).models.list()
    assert "authorization" not in model_server.lookups[0].headers


@pytest.mark.parametrize("status", [401, 403])
def test_a_key_that_the_provider_quotes_is_not_stored(through, model_server, status):
    model_server.script(Failure(status, f"Bad key {through.provider_key}"))
    through.post({"messages": QUESTION}, headers={"Authorization": f"Bearer {through.provider_key}"})
    stored = serializers.serialize("json", [*through.calls(1), *Part.objects.all(), *Record.objects.all()])
    assert "Oslo" in stored
    assert through.provider_key not in stored
    assert through.token not in stored
