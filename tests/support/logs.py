"""Invented session logs in each client's format."""

import io
import json

from memoryapp.context.logs.report import log_report
from memoryapp.conversations.session_logs import add_session_log


def jsonl(entries):
    """Strings go in as they are."""
    lines = (each if isinstance(each, str) else json.dumps(each) for each in entries)
    return "".join(f"{line}\n" for line in lines).encode()


def add_log(memory, content, **options):
    data = content if isinstance(content, bytes) else jsonl(content)
    return add_session_log(memory=memory, source=io.BytesIO(data), name="log.jsonl", **options)


def figures_of(memory, content):
    return log_report(add_log(memory, content))


def at(second):
    return f"2026-03-01T10:{second // 60:02}:{second % 60:02}.000Z"


class Claude:
    @staticmethod
    def line(kind, **fields):
        return {"type": kind, "sessionId": "session-1", "isSidechain": False, **fields}

    @staticmethod
    def user(content, **fields):
        return Claude.line("user", message={"role": "user", "content": content}, **fields)

    @staticmethod
    def reply(
        reply_id, size, content="Done.", *, output=10, usage=None, model="claude-x", stop=None, **fields
    ):
        message = {
            "id": reply_id,
            "role": "assistant",
            "model": model,
            "content": [{"type": "text", "text": content}] if isinstance(content, str) else content,
            "stop_reason": stop,
            "usage": {"input_tokens": size, "output_tokens": output, **(usage or {})},
        }
        return Claude.line("assistant", message=message, **fields)

    @staticmethod
    def tool_round(reply_id, size, result, name="Read"):
        use = {"type": "tool_use", "id": f"use-{reply_id}", "name": name, "input": {"path": "a.txt"}}
        answer = {"type": "tool_result", "tool_use_id": use["id"], "content": result}
        return [Claude.reply(reply_id, size, [use]), Claude.user([answer])]

    @staticmethod
    def compaction(pre_tokens, summary="What happened so far.", **fields):
        details = {"trigger": "auto", "preTokens": pre_tokens}
        return [
            Claude.line("system", subtype="compact_boundary", compactMetadata=details, **fields),
            Claude.user(summary, isCompactSummary=True, **fields),
        ]


class Codex:
    @staticmethod
    def line(kind, **payload):
        return {"timestamp": at(0), "type": kind, "payload": payload}

    @staticmethod
    def meta(**fields):
        return Codex.line("session_meta", **{"id": "session-1", "timestamp": at(30), **fields})

    @staticmethod
    def message(role, text):
        content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text}]
        return Codex.line("response_item", type="message", role=role, content=content)

    @staticmethod
    def event(kind, **fields):
        return Codex.line("event_msg", type=kind, **fields)

    @staticmethod
    def count(size, total, cached=0, output=10):
        info = {
            "total_token_usage": {"total_tokens": total},
            "last_token_usage": {
                "input_tokens": size,
                "cached_input_tokens": cached,
                "output_tokens": output,
            },
            "model_context_window": 100_000,
        }
        return Codex.event("token_count", info=info)


class OpenCode:
    @staticmethod
    def export(messages, indent=2, **info):
        return json.dumps({"info": {"id": "session-1", **info}, "messages": messages}, indent=indent).encode()

    @staticmethod
    def user(text, *parts):
        return {"info": {"role": "user"}, "parts": [{"type": "text", "text": text}, *parts]}

    @staticmethod
    def reply(size, text="Done.", read=0, write=0, **info):
        tokens = {"input": size, "output": 10 if size else 0, "cache": {"read": read, "write": write}}
        parts = [{"type": "text", "text": text}, {"type": "step-finish", "reason": "stop", "tokens": tokens}]
        return {"info": {"role": "assistant", "finish": "stop", "tokens": tokens, **info}, "parts": parts}
