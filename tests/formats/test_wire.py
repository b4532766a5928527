import json
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.formats import memory_block
from memoryapp.formats.wire.blocks import ToolCall
from memoryapp.formats.wire.pieces import cut_pieces
from memoryapp.formats.wire.reading import read_reply, read_request

APIS = ["openai", "responses", "anthropic"]
CACHED = {"cache_control": {"type": "ephemeral"}}


class Note:
    noted_on = None

    def __init__(self, text):
        self.id, self.text = uuid4(), text


def pieces(api, body):
    return [piece for block in read_request(api, body) for piece in cut_pieces(block)]


def streamed(api, *events):
    stream = "".join(f"event: x\r\ndata: {json.dumps(event)}\r\n\r\n" for event in events)
    return read_reply(api, stream.encode())


REQUESTS = {
    "openai": {
        "tools": [{"type": "function", "function": {"name": "grep"}}],
        "messages": [
            {"role": "system", "content": "Rules"},
            {"role": "user", "content": "hi"},
            {
                "role": "assistant",
                "tool_calls": [{"id": "1", "function": {"name": "grep", "arguments": "{}"}}],
            },
            {"role": "tool", "tool_call_id": "1", "content": "found"},
        ],
    },
    "responses": {
        "input": [
            {"type": "additional_tools", "tools": [{"type": "function", "name": "grep"}]},
            {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": "Rules"}]},
            {"role": "user", "content": "hi"},
            {"type": "function_call", "call_id": "1", "name": "grep", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "1", "output": "found"},
        ]
    },
    "anthropic": {
        "tools": [{"name": "grep"}],
        "system": "Rules",
        "messages": [
            {"role": "user", "content": "hi"},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "grep", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "found"}]},
        ],
    },
}


@pytest.mark.parametrize("api", APIS)
def test_each_format_gives_the_same_pieces(api):
    tool, *rest = pieces(api, REQUESTS[api])
    assert (tool.slice, tool.name) == ("tools", "grep")
    assert [piece[:4] for piece in rest] == [
        ("system", "system_prompt", "", "Rules"),
        ("messages", "user", "", "hi"),
        ("messages", "tool_call", "grep", "{}"),
        ("messages", "tool_result", "grep", "found"),
    ]


def test_cache_markers_billing_lines_and_deferred_tools_change_no_digest():
    plain = {"system": "Rules", "tools": [{"name": "a"}], "messages": [{"role": "user", "content": "hi"}]}
    marked = {
        "system": [
            {"type": "text", "text": "x-anthropic-billing-header: 7"},
            {"type": "text", "text": "Rules"},
        ],
        "tools": [{"name": "a", **CACHED}, {"name": "b", "defer_loading": True}],
        "messages": [{"role": "user", "content": [{"type": "text", "text": "hi", **CACHED}]}],
        "metadata": {"user_id": "7"},
    }
    assert pieces("anthropic", marked) == pieces("anthropic", plain)


def test_images_are_told_apart_but_neither_kept_nor_estimated_and_unknown_parts_are_kept():
    parts = [{"type": "image", "source": {"data": data}} for data in ("AAAA", "BBBB")] + [{"type": "smell"}]
    first, second, unknown = pieces("anthropic", {"messages": [{"role": "user", "content": parts}]})
    assert (first.text, first.tokens, first.digest == second.digest) == ("[Image]", 0, False)
    assert (unknown.kind, unknown.text) == ("unknown", '{"type": "smell"}')


TRICKY = st.lists(
    st.sampled_from(["a", "\n", "<", "</note>", "<system-reminder>", "</system-reminder>"]), min_size=1
)


@given(
    texts=st.lists(TRICKY.map("".join), min_size=1, max_size=3),
    role=st.sampled_from(["system", "user", "tool"]),
)
def test_each_note_counts_as_memory_wherever_its_block_stands_and_whatever_it_says(texts, role):
    notes = [Note(text) for text in texts]
    content = f"<system-reminder>\n{memory_block.render(notes)}\n</system-reminder>\nmine"
    cut = pieces("openai", {"messages": [{"role": role, "content": content}]})
    assert [piece.name for piece in cut if piece.kind == "note"] == [note.id.hex[:8] for note in notes]
    assert [piece.text for piece in cut if piece.kind == "user"] == (["\nmine"] if role == "user" else [])


KEYS = "type role content text messages input tools system tool_calls function name choices delta usage"
ANY_JSON = st.recursive(
    st.sampled_from([None, 1, "user", "assistant", "text", "tool_use", "content_block_delta", "reasoning"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
)


@given(api=st.sampled_from(APIS), body=ANY_JSON)
def test_any_json_can_be_read_as_a_request_and_as_a_reply(api, body):
    assert all(isinstance(piece.text, str) for piece in pieces(api, body))
    assert streamed(api, body).end == "interrupted"


def test_a_streamed_messages_reply_adds_the_cache_to_its_input():
    usage = {"input_tokens": 5, "cache_creation_input_tokens": 95, "cache_read_input_tokens": 900}
    reply = streamed(
        "anthropic",
        {"type": "message_start", "message": {"id": "m1", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "name": "grep"}},
        *({"type": "content_block_delta", "delta": {"partial_json": text}} for text in ('{"q":', '"é"}')),
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": {"output_tokens": 340}},
    )
    assert (reply.response_id, reply.end, reply.blocks[0].text) == ("m1", "max_tokens", '{"q": "é"}')
    assert (reply.usage.input_tokens, reply.usage.cached_tokens, reply.usage.output_tokens) == (
        1_000,
        900,
        340,
    )


def test_a_streamed_completion_joins_its_text_and_takes_usage_from_the_last_chunk():
    usage = {"prompt_tokens": 60_000, "prompt_tokens_details": {"cached_tokens": 58_000}}
    chunks = [{"choices": [{"delta": {"content": text}}]} for text in ("Hel", "lo")]
    reply = streamed("openai", *chunks, {"choices": [{"finish_reason": "content_filter"}]}, {"usage": usage})
    assert (reply.blocks[0].text, reply.end) == ("Hello", "refused")
    assert (reply.usage.input_tokens, reply.usage.cached_tokens, reply.usage.output_tokens) == (
        60_000,
        58_000,
        None,
    )


def call_chunk(name=None, arguments="", **fields):
    call = {"function": {"name": name, "arguments": arguments}, **fields}
    return {"choices": [{"delta": {"tool_calls": [call]}}]}


@pytest.mark.parametrize("number", [{"index": 0}, {}])
def test_two_tool_calls_with_one_number_stay_two(number):
    reply = streamed(
        "openai",
        call_chunk("grep", '{"q":', id="a", **number),
        call_chunk(None, "1}", **number),
        call_chunk("read", '{"q":', id="b", **number),
        call_chunk(None, "2}", **number),
    )
    assert reply.tool_calls == (ToolCall("a", "grep", '{"q":1}'), ToolCall("b", "read", '{"q":2}'))


@pytest.mark.parametrize("names", [("grep", None), ("grep", "grep"), ("gr", "ep")])
def test_fragments_of_interleaved_calls_find_their_call(names):
    reply = streamed(
        "openai",
        call_chunk(names[0], '"\ud83d', id="a", index=0),
        call_chunk("read", {"q": 2}, id="b", index=1),
        call_chunk(names[1], '\ude00"', id="a", index=0),
    )
    assert reply.tool_calls == (ToolCall("a", "grep", '"😀"'), ToolCall("b", "read", '{"q": 2}'))


def test_a_completion_keeps_the_fields_that_its_provider_wants_back():
    details = [{"choices": [{"delta": {"reasoning_details": [{"data": data}]}}]} for data in "xy"]
    reply = streamed(
        "openai", *details, call_chunk("grep", "{}", id="a", index=0, extra_content={"sig": "s"})
    )
    call = {"id": "a", "function": {"name": "grep", "arguments": "{}"}, "extra_content": {"sig": "s"}}
    assert reply.output == [{"reasoning_details": [{"data": "x"}, {"data": "y"}], "tool_calls": [call]}]


def test_a_messages_reply_keeps_its_blocks_in_order_with_their_signatures():
    blocks = [
        {"type": "text", "text": "Hi"},
        {"type": "redacted_thinking", "data": "sealed"},
        {"type": "thinking", "thinking": "Hm"},
    ]
    reply = streamed(
        "anthropic",
        *({"type": "content_block_start", "index": i, "content_block": b} for i, b in enumerate(blocks)),
        {"type": "content_block_delta", "index": 2, "delta": {"signature": "signed"}},
    )
    assert reply.output == [*blocks[:2], blocks[2] | {"signature": "signed"}]
    assert (reply.text, reply.reasoning) == ("Hi", "Hm")


def test_a_response_that_is_cut_off_keeps_its_text_so_far():
    started = {"type": "response.created", "response": {"id": "r1", "status": "in_progress"}}
    reply = streamed("responses", started, {"type": "response.output_text.delta", "delta": "Hel"})
    assert (reply.response_id, reply.end, reply.blocks[0].text) == ("r1", "interrupted", "Hel")


@pytest.mark.parametrize("api", APIS)
def test_an_error_body_is_an_error(api):
    reply = read_reply(api, b'{"error": {"message": "Overloaded"}}')
    assert (reply.end, reply.error) == ("error", "Overloaded")


def test_notices_joined_into_one_system_message_count_under_their_own_categories():
    notices = ["# Environment\nLinux", "Available agent types: a", "The following skills are available: b"]
    messages = [{"role": "user", "content": "hi"}, {"role": "system", "content": "\n\n".join(notices)}]
    cut = pieces("anthropic", {"messages": messages})[1:]
    assert [(piece.slice, piece.text) for piece in cut] == list(
        zip(["system", "tools", "skills"], notices, strict=True)
    )


def test_an_underscore_marks_a_servers_tool_only_among_opencodes_tools():
    def slices(*names):
        return [piece.slice for piece in pieces("anthropic", {"tools": [{"name": name} for name in names]})]

    assert slices("run_query", "memoryapp_remember") == ["tools", "mcp"]
    assert slices("run_query", "apply_patch", "todowrite", "webfetch") == ["mcp", "tools", "tools", "tools"]


@pytest.mark.parametrize("cache", [{"prompt_cache_hit_tokens": 80}, {"cached_tokens": 80}])
def test_usage_inside_a_choice_and_under_other_names_is_read(cache):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, **cache}
    chunk = {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop", "usage": usage}]}
    read = read_reply("openai", f"data: {json.dumps(chunk)}\n\n".encode()).usage
    assert (read.input_tokens, read.cached_tokens, read.output_tokens) == (100, 80, 5)
