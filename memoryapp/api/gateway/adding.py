"""Add memory: recalls into a Chat Completions request. The client never sees it, so we replay it."""

from collections import Counter
from typing import Any

from memoryapp import limits
from memoryapp.api.gateway.access import Access
from memoryapp.formats.loose import Json, as_dict, as_list, as_text
from memoryapp.formats.private import without_private
from memoryapp.formats.wire.blocks import digest
from memoryapp.formats.wire.content import plain_text
from memoryapp.models import Conversation, Receipt
from memoryapp.recall.pipeline import Recipient
from memoryapp.recall.replaying import replay
from memoryapp.tools.registry import read_memory


def add_memory(
    *, access: Access, conversation: Conversation, thread: str, request: Json
) -> tuple[Json, Receipt | None]:
    """A copy of the request with memory in it, or the request itself when there is none to add."""
    messages = request.get("messages")
    if not isinstance(messages, list):
        return request, None
    anchors = _anchors(messages)
    latest = plain_text(messages[max(anchors.values())].get("content")) if anchors else ""
    recipient = Recipient(
        memory=conversation.memory,
        project=conversation.project,
        conversation=conversation,
        thread=thread,
        agent=access.agent,
        channel=Receipt.Channel.GATEWAY,
        can_open_notes=_can_open_notes(request),
        window=access.gateway.window,
    )
    recalled = replay(recipient, without_private(latest)[-limits.MESSAGE_LENGTH :], anchors=list(anchors))
    recalled.save()
    if not (recalled.text or recalled.blocks):
        return request, recalled.receipt

    messages = list(messages)
    for anchor, block in recalled.blocks.items():
        messages[anchors[anchor]] = _joined(messages[anchors[anchor]], block, before=True)
    if recalled.text and messages and as_dict(messages[0]).get("role") in ("system", "developer"):
        messages[0] = _joined(messages[0], recalled.text, before=False)
    elif recalled.text:
        messages.insert(0, {"role": "system", "content": recalled.text})
    return request | {"messages": messages}, recalled.receipt


def _can_open_notes(request: Json) -> bool:
    """Clients put the server's name in front of an MCP tool's."""
    names = (
        as_text(as_dict(as_dict(tool).get("function")).get("name")) for tool in as_list(request.get("tools"))
    )
    return any(name.endswith(read_memory.name) for name in names)


def _anchors(messages: list[Any]) -> dict[str, int]:
    """Each user message's position, under a name that outlives the dropping of other messages."""
    seen: Counter[str] = Counter()
    anchors = {}
    for position, message in enumerate(messages):
        if as_dict(message).get("role") == "user":
            name = digest(plain_text(message.get("content")))
            seen[name] += 1
            anchors[f"{name}-{seen[name]}"] = position
    return anchors


def _joined(message: Json, block: str, *, before: bool) -> Json:
    content = message.get("content") or ""
    if isinstance(content, str):
        pieces = (block, content) if before else (content, block)
        return message | {"content": "\n\n".join(filter(None, pieces))}
    parts, added = content if isinstance(content, list) else [content], [{"type": "text", "text": block}]
    return message | {"content": added + parts if before else parts + added}
