"""How the scripted server writes an Answer in each of the three formats."""

import json
import re
import uuid

PATHS = {"/chat/completions": "openai", "/responses": "responses", "/messages": "anthropic"}
AFTER_FIRST_WORD = object()


def whole(request, answer):
    build = {"openai": _completion, "responses": _response, "anthropic": _message}[request.api]
    reply = build(answer, answer.input_tokens or len(request.raw) // 4) | {"model": request.body.get("model")}
    if request.provider:
        reply = request.provider.reply(request, reply)
    return reply if answer.reports_usage else reply | {"usage": None}


def events(request, answer):
    split = {"openai": _completion_events, "responses": _response_events, "anthropic": _message_events}
    for event in split[request.api](whole(request, answer)):
        if event is AFTER_FIRST_WORD:
            yield event
        else:
            name = f"event: {event['type']}\n" if "type" in event else ""
            yield f"{name}data: {json.dumps(event)}\n\n".encode()
    if request.api == "openai":
        yield b"data: [DONE]\n\n"


def error(api, failure):
    if api == "anthropic":
        return {"type": "error", "error": {"type": failure.code, "message": failure.message}}
    return {"error": {"message": failure.message, "type": failure.code, "param": None, "code": failure.code}}


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def _as_json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _word_by_word(text, event_for):
    for number, word in enumerate(re.findall(r"\s*\S+|\s+", text)):
        yield event_for(word)
        if number == 0:
            yield AFTER_FIRST_WORD


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _completion(answer, input_tokens):
    message = {"role": "assistant", "content": answer.text}
    if answer.reasoning:
        message["reasoning_content"] = answer.reasoning
    if answer.calls:
        message["tool_calls"] = [
            {
                "id": _new_id("call"),
                "type": "function",
                "function": {"name": name, "arguments": _as_json(given)},
            }
            for name, given in answer.calls
        ]
    usual = "tool_calls" if answer.calls else "stop"
    reason = {"max_tokens": "length", "refused": "content_filter"}.get(answer.end, usual)
    return {
        "id": _new_id("chatcmpl"),
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": input_tokens,
            "prompt_tokens_details": {"cached_tokens": answer.cached_tokens},
            "completion_tokens": answer.output_tokens,
            "total_tokens": input_tokens + answer.output_tokens,
        },
    }


def _completion_events(reply):
    head = reply | {"object": "chat.completion.chunk", "usage": None}
    message = reply["choices"][0]["message"]

    def chunk(finish_reason=None, **delta):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk(role="assistant", content="")
    if "reasoning_content" in message:
        yield chunk(reasoning_content=message["reasoning_content"])
    for half in _halves(message["reasoning"]) if "reasoning" in message else ():
        yield chunk(reasoning=half)
    for detail in message.get("reasoning_details", []):
        # Text comes in pieces, and its signature after them.
        for half in _halves(detail["text"]) if "text" in detail else ():
            yield chunk(reasoning_details=[detail | {"text": half, "signature": ""}])
        yield chunk(reasoning_details=[{name: value for name, value in detail.items() if name != "text"}])
    yield from _word_by_word(message["content"], lambda word: chunk(content=word))
    for index, call in enumerate(message.get("tool_calls", [])):
        yield chunk(tool_calls=[call | {"index": index, "function": call["function"] | {"arguments": ""}}])
        for half in _halves(call["function"]["arguments"]):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": half}}])
    yield chunk(reply["choices"][0]["finish_reason"])
    if reply["usage"]:
        yield head | {"choices": [], "usage": reply["usage"]}


def _message(answer, input_tokens):
    content = []
    if answer.reasoning:
        content.append({"type": "thinking", "thinking": answer.reasoning, "signature": _new_id("signed")})
    if answer.text:
        content.append({"type": "text", "text": answer.text})
    content += [
        {"type": "tool_use", "id": _new_id("toolu"), "name": name, "input": given}
        for name, given in answer.calls
    ]
    usual = "tool_use" if answer.calls else "end_turn"
    return {
        "id": _new_id("msg"),
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": {"max_tokens": "max_tokens", "refused": "refusal"}.get(answer.end, usual),
        "stop_sequence": None,
        "usage": {
            "input_tokens": input_tokens - answer.cached_tokens,
            "cache_read_input_tokens": answer.cached_tokens,
            "cache_creation_input_tokens": 0,
            "output_tokens": answer.output_tokens,
        },
    }


def _message_events(reply):
    usage = reply["usage"]
    opening = {"content": [], "stop_reason": None, "usage": usage and usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": reply | opening}
    yield {"type": "ping"}
    for index, block in enumerate(reply["content"]):
        yield from _block_events(index, block)
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": reply["stop_reason"], "stop_sequence": None},
        "usage": usage and {"output_tokens": usage["output_tokens"]},
    }
    yield {"type": "message_stop"}


def _block_events(index, block):
    def delta(kind, **fields):
        return {"type": "content_block_delta", "index": index, "delta": {"type": kind, **fields}}

    empty = {"text": {"text": ""}, "thinking": {"thinking": "", "signature": ""}, "tool_use": {"input": {}}}
    yield {"type": "content_block_start", "index": index, "content_block": block | empty[block["type"]]}
    if block["type"] == "text":
        yield from _word_by_word(block["text"], lambda word: delta("text_delta", text=word))
    elif block["type"] == "thinking":
        yield delta("thinking_delta", thinking=block["thinking"])
        yield delta("signature_delta", signature=block["signature"])
    else:
        for half in _halves(_as_json(block["input"])):
            yield delta("input_json_delta", partial_json=half)
    yield {"type": "content_block_stop", "index": index}


def _response(answer, input_tokens):
    output = []
    if answer.reasoning:
        summary = [{"type": "summary_text", "text": answer.reasoning}]
        output.append({"type": "reasoning", "id": _new_id("rs"), "summary": summary})
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        output.append({"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content})
    for name, given in answer.calls:
        # "namespace/name" calls a tool inside a namespace, which is how Codex offers MCP tools.
        namespace, _, name = name.rpartition("/")
        call = {"type": "function_call", "id": _new_id("fc"), "call_id": _new_id("call"), "name": name}
        output.append(call | {"arguments": _as_json(given)} | ({"namespace": namespace} if namespace else {}))
    reason = {"max_tokens": "max_output_tokens", "refused": "content_filter"}.get(answer.end)
    return {
        "id": _new_id("resp"),
        "object": "response",
        "created_at": 1,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "usage": {
            "input_tokens": input_tokens,
            "input_tokens_details": {"cached_tokens": answer.cached_tokens},
            "output_tokens": answer.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": input_tokens + answer.output_tokens,
        },
    }


def _response_events(reply):
    yield {
        "type": "response.created",
        "response": reply | {"status": "in_progress", "output": [], "usage": None},
    }
    for index, item in enumerate(reply["output"]):
        is_message = item["type"] == "message"
        opened = item | {"content": []} if is_message else item
        yield {"type": "response.output_item.added", "output_index": index, "item": opened}
        if is_message:
            yield from _output_text_events(index, item)
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{reply['status']}", "response": reply}


def _output_text_events(index, item):
    place = {"item_id": item["id"], "output_index": index, "content_index": 0}
    part = item["content"][0]
    yield {"type": "response.content_part.added", "part": part | {"text": ""}, **place}
    yield from _word_by_word(
        part["text"], lambda word: {"type": "response.output_text.delta", "delta": word, **place}
    )
