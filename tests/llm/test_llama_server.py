"""The main job against a real llama.cpp server, which conda-forge has as llama.cpp."""

import shutil
import subprocess
from contextlib import ExitStack

import httpx2
import pytest

from memoryapp.llm.types import ErrorKind, Message, ModelError, Traits
from memoryapp.memory.agents.proposals import allow_proposal, waiting_proposals
from memoryapp.models import ModelCall
from memoryapp.providers.connections import active_model
from memoryapp.providers.model_setup import try_connection
from tests.support.app import free_port
from tests.support.chats import Chat
from tests.support.learning import learn
from tests.support.requests import request_text
from tests.support.site import LOOPBACK, wait_until
from tests.support.talk import configure, texts

SERVER = shutil.which("llama-server")
WINDOW = 4_096
NOTE = "The kiln is fired on Fridays."
# The tiny model has not learnt to call tools, but it copies an example. The server parses what it writes.
TEMPLATE = """\
{%- macro say(role, text) %}<|im_start|>{{ role }}
{{ text }}<|im_end|>
{% endmacro %}
{%- macro call_of(name, arguments) -%}
<tool_call>{"name": "{{ name }}", "arguments": {{ arguments | tojson }}}</tool_call>
{%- endmacro %}
{%- if tools %}<|im_start|>system
Tools:{% for tool in tools %} {{ tool.function.name }}{% endfor %}<|im_end|>
{% endif %}
{%- for message in messages %}
{%- set text = message.content or "" %}
{%- if loop.last and message.role != "assistant" and (tools or "<transcript>" in text) %}
{%- for _ in range(3) %}
{%- if "check_connection" in text %}
{{- say("user", text) + say("assistant", call_of("check_connection", {"word": "hello"})) }}
{%- elif "Remember this" in text %}
{{- say("user", text) + say("assistant", call_of("remember", {"text": "NOTE", "quote": "NOTE"})) }}
{%- else %}
{{- say(message.role, text[:40]) + say("assistant", "Very well.") }}
{%- endif %}
{%- endfor %}
{%- endif %}<|im_start|>{{ message.role }}
{{ text }}
{%- for call in message.tool_calls or [] %}
{{- call_of(call.function.name, call.function.arguments) }}
{%- endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}""".replace("NOTE", NOTE)

pytestmark = [
    pytest.mark.skipif(not SERVER, reason="needs llama.cpp's llama-server on the PATH"),
    pytest.mark.django_db(transaction=True),
]


@pytest.fixture
def serve(tiny_model, memory, tmp_path):
    """Starts the server with these arguments, and connects to it through the preset."""

    def start(*arguments):
        port = free_port()
        # Threads that must share a core stall each other.
        options = f"--port {port} --ctx-size {WINDOW} --temp 0 --predict 64 --threads 1 --poll 0".split()
        environment = {"HOME": str(tmp_path), "OMP_NUM_THREADS": "1"}
        process = started.enter_context(subprocess.Popen([SERVER, *options, *arguments], env=environment))
        started.callback(process.terminate)

        def is_up():
            assert process.poll() is None
            try:
                return httpx2.get(f"http://127.0.0.1:{port}/health", **LOOPBACK).is_success
            except httpx2.TransportError:
                return False

        wait_until(is_up, seconds=120)
        url, model = f"http://127.0.0.1:{port}/v1", tiny_model.path.stem
        return memory.tenant.model_connections.create(
            api="openai", preset="llama-cpp", url=url, model=model, is_active=True
        )

    with ExitStack() as started:
        yield start


def test_the_main_job(serve, tiny_model, memory, monkeypatch):
    monkeypatch.setattr("memoryapp.providers.model_setup.TEST_SECONDS", 600)
    # Without a limit of ours the server's applies, which stops the model's rambling.
    monkeypatch.setattr("memoryapp.chat.requests.sizes.LONG_ANSWER", 128)
    row = serve("--model", tiny_model.path, "--chat-template", TEMPLATE)
    trial = try_connection(memory=memory, row=row)
    assert (trial.error, trial.tool_use, trial.traits) == ("", "works", Traits(WINDOW, True))

    configure(memory, saves="ask")
    chat = Chat(memory)
    assert chat.say(f"Remember this: {NOTE}").state == "waiting"
    allow_proposal(proposal=waiting_proposals(memory).get())
    assert (chat.run().state, texts(memory)) == ("done", [NOTE])
    assert chat.conversation.calls.first().window == WINDOW

    assert chat.say("I prefer matte glazes. " + "Here is the firing log. " * 30).state == "done"
    turn = chat.say("/compact")
    assert (turn.state, turn.remark, len(chat.records(kind="compaction"))) == ("done", "", 1)

    run = learn(chat.conversation)
    assert (run.error, run.passed_over) == ("", 0)
    assert chat.conversation.learned_through

    turn = Chat(memory).say("When is the kiln fired?")
    assert turn.state == "done"
    assert NOTE in request_text(turn.conversation.calls.get())
    assert set(ModelCall.objects.values_list("purpose", flat=True)) == {"main", "compaction", "learning"}
    assert all(ModelCall.objects.values_list("input_tokens", flat=True))


def test_an_overflow_names_the_window(serve, tiny_model, memory):
    serve("--model", tiny_model.path)
    with pytest.raises(ModelError) as caught:
        active_model(memory).client.complete(messages=[Message("user", "kiln " * WINDOW)])
    assert (caught.value.kind, caught.value.window) == (ErrorKind.OVERFLOW, WINDOW)


def test_with_several_models_the_window_is_known_before_the_first_call(serve, tiny_model, memory):
    serve("--models-dir", tiny_model.path.parent)
    chat = Chat(memory)
    assert chat.say("Hello").state == "done"
    assert chat.conversation.calls.get().window == WINDOW
    # Its own template has no place for tools, which the server would drop without a word.
    assert not active_model(memory).supports_tools
