"""Requests in the Chat Completions format, recorded as the chat or the gateway would."""

import json

from memoryapp.context.calls import finish_call, start_call
from memoryapp.context.exchanges import begin_exchange, end_exchange
from memoryapp.context.parts import request_parts
from memoryapp.formats.wire.reading import read_reply


def words(tokens, word="abc"):
    """A text whose estimate is exactly `tokens`."""
    return f"{word:<4.4}" * tokens


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def system(text):
    return {"role": "system", "content": text}


def tool(name, description=""):
    return {"type": "function", "function": {"name": name, "description": description}}


def tool_round(name, result, call_id="call-1"):
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": "{}"}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


def record_call(conversation, messages, *, tools=(), reported=None, cached=None, output=None, **fields):
    body = {"messages": messages, "tools": list(tools)}
    call = start_call(conversation=conversation, api="openai", body=body, **fields)
    finish_call(call=call, input_tokens=reported, cached_tokens=cached, output_tokens=output)
    return call


def exchange(conversation, messages, answer, *, reported=100, reply_id="", tools=(), **fields):
    body = {"model": "m", "messages": messages, "tools": list(tools)}
    call = begin_exchange(conversation=conversation, api="openai", body=body, **fields)
    choice = {"message": assistant(answer), "finish_reason": "stop"}
    usage = {"prompt_tokens": reported, "completion_tokens": 7}
    reply = read_reply("openai", json.dumps({"id": reply_id, "choices": [choice], "usage": usage}).encode())
    end_exchange(call=call, reply=reply)
    return call


def request_text(call):
    return "\n".join(part.text for part in request_parts(call))
