"""Conversations, and the ordered record of what happened in them."""

from typing import Any
from uuid import UUID, uuid4

from django.db.models import F, Max, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from memoryapp.context.admission import admitted_records, admitted_summary
from memoryapp.errors import Code, Refusal
from memoryapp.formats.redaction import redact
from memoryapp.formats.sessions.titles import FIRST_MESSAGES, best_title, says_little, title_from
from memoryapp.formats.wire.blocks import Block, Kind, digest
from memoryapp.formats.wire.client_text import unwrapped
from memoryapp.models import Agent, Conversation, Memory, ModelCall, Project, Record, SessionLog, Way
from memoryapp.models.deferred import waiting_writes, write_soon
from memoryapp.models.transactions import write_transaction
from memoryapp.text import shorten, storable

NAME_LENGTH = 255


def conversation_for(
    *,
    memory: Memory,
    external_id: str,
    source: str,
    client: str = "",
    agent: Agent | None = None,
    project: Project | None = None,
) -> Conversation:
    """The conversation with the client's session id, made if it is new. Without an id it is always new."""
    details: dict[str, Any] = {"client": storable(client)[:32], "agent": agent, "project": project}
    with write_transaction():
        if not external_id:
            return memory.conversations.create(source=source, **details)
        conversation, _ = memory.conversations.get_or_create(
            external_id=session_key(external_id), defaults={"source": source, **details}
        )
        _fill_in(conversation, details)
    return conversation


def conversation_at_once(
    *, memory: Memory, external_id: str, source: str, client: str = "", agent: Agent, project: Project | None
) -> Conversation:
    """As `conversation_for`, without waiting for a writer. Its row may be written later."""
    key = {"memory_id": str(memory.pk), "external_id": session_key(external_id)}
    waiting = [each["fields"] for each in waiting_writes(_save_conversation)]
    found = Conversation.objects.filter(**key).first()
    details = {
        "client": storable(client)[:32],
        "agent_id": str(agent.pk),
        "project_id": project and str(project.pk),
    }
    if found and not any(value and not getattr(found, name) for name, value in details.items()):
        return found
    fields = next((each for each in waiting if key.items() <= each.items()), None)
    if fields is None:
        fields = {**key, "id": str(uuid4()), "source": source, **details}
        write_soon(_save_conversation, fields=fields)
    return Conversation.objects.filter(**key).first() or Conversation(**fields | {"id": UUID(fields["id"])})


def _save_conversation(*, fields: dict[str, Any]) -> None:
    conversation, _ = Conversation.objects.get_or_create(
        memory_id=fields["memory_id"], external_id=fields["external_id"], defaults=fields
    )
    _fill_in(conversation, {name: fields[name] for name in ("client", "agent_id", "project_id")})


def _fill_in(conversation: Conversation, details: dict[str, Any]) -> None:
    learned = {name: value for name, value in details.items() if value and not getattr(conversation, name)}
    for name, value in learned.items():
        setattr(conversation, name, value)
    conversation.save(update_fields=list(learned))


def folder_of(conversation: Conversation) -> str:
    """Where the agent worked, as far as is known."""
    logged = SessionLog.objects.filter(conversation=conversation).values_list("folder", flat=True).first()
    return logged or (conversation.project.path if conversation.project else "")


def session_key(external_id: str) -> str:
    """The id as it is stored. Over-long ones are shortened in a way that keeps them apart."""
    key = storable(external_id)
    return key if len(key) <= NAME_LENGTH else f"{key[:200]}-{digest(key)}"


def claim(conversation: Conversation, *, is_activity: bool = True) -> None:
    """Lock the conversation until the transaction ends, and tell open pages that it changed."""
    changes = {"revision": F("revision") + 1, "active_at": timezone.now() if is_activity else F("active_at")}
    if not Conversation.objects.filter(pk=conversation.pk).update(**changes):
        raise Refusal(Code.NOT_FOUND, "That conversation was deleted.")


def last_position(conversation: Conversation) -> int:
    return conversation.records.aggregate(last=Max("position"))["last"] or 0


def append_record(
    *,
    conversation: Conversation,
    kind: str,
    text: str = "",
    data: dict[str, Any] | None = None,
    thread: str = "",
    form: str = "",
    producer: str = "",
    summary: str = "",
    is_final: bool = False,
    call: ModelCall | None = None,
) -> Record:
    """Add a record at the end. `data` holds what the inspector shows beside the text:

    tool_call, tool_result  name, id; is_error
    instructions            files: [{path, change: loaded | added | updated | removed}]
    catalog                 entries: [{name, description}]
    relay                   conversation_id, title
    recall                  conversation_id, title, kept, left_out, shortened

    In an outside session the record counts as a hook's, and a log or the gateway will not repeat it.
    Where the conversation is not recorded, the record comes back unsaved.
    """
    record = Record(
        conversation=conversation,
        kind=kind,
        text=text,
        data=data or {},
        thread=storable(thread)[:NAME_LENGTH],
        form=form,
        producer=shorten(producer, 120),
        summary=summary,
        is_final=is_final,
        call=call,
    )
    if not admitted_records(conversation, [record]):
        return record
    with write_transaction(savepoint=False):
        claim(conversation)
        last = conversation.records.order_by("-position").values("position")[:1]
        memory = Memory.objects.values_list("enabled", Coalesce(Subquery(last), 0) + 1)
        record.memory_was_on, record.position = memory.get(pk=conversation.memory_id)
        if conversation.source != Conversation.Source.CHAT:
            record.fingerprint, record.seen_by = fingerprint(record), Way.HOOK
            if twin := _take_over_latest(record):
                return twin
            name_after(conversation, [record])
        record.save()
    return record


def _take_over_latest(record: Record) -> Record | None:
    """A hook can report an answer just after the gateway or the log did."""
    spoken = record.conversation.records.filter(
        thread=record.thread, kind__in=[Record.Kind.USER, Record.Kind.ASSISTANT]
    )
    latest = spoken.last()
    if latest is None or latest.fingerprint != record.fingerprint or latest.seen_by & Way.HOOK:
        return None
    latest.seen_by |= Way.HOOK
    latest.is_final |= record.is_final
    latest.save(update_fields=["seen_by", "is_final"])
    return latest


def record_system_prompt(*, conversation: Conversation, text: str, thread: str = "") -> Record | None:
    """Record the system prompt as sent, unless it is the same as last time."""
    with write_transaction(savepoint=False):
        if redact(text) == current_system_prompt(conversation, thread):
            return None
        return append_record(
            conversation=conversation, kind=Record.Kind.SYSTEM_PROMPT, text=text, thread=thread
        )


def current_system_prompt(conversation: Conversation, thread: str) -> str:
    prompts = conversation.records.filter(kind=Record.Kind.SYSTEM_PROMPT, thread=thread)
    return prompts.values_list("text", flat=True).last() or ""


def memory_is_on(conversation: Conversation) -> bool:
    return Memory.objects.filter(pk=conversation.memory_id, enabled=True).exists()


def fingerprint(record: Record) -> str:
    """Equal for the same record seen in two ways, which may spell a tool's arguments differently."""
    is_tool = record.kind in (Record.Kind.TOOL_CALL, Record.Kind.TOOL_RESULT)
    text = unwrapped(record.text) if record.kind == Record.Kind.INJECTION else record.text.strip()
    identity = (is_tool and record.data.get("id")) or text
    return digest(str(record.conversation_id), record.kind, record.thread, str(identity))


def is_worth_recording(block: Block) -> bool:
    """Tool definitions and the wrapping around a hook's text count in a request, but are no events."""
    if block.kind == Kind.INJECTION:
        return bool(unwrapped(block.text))
    return block.kind != Kind.TOOL_DEFINITION


def record_from(block: Block, *, conversation: Conversation, thread: str) -> Record:
    """An unsaved record, neither admitted nor given a position yet."""
    is_injection = block.kind == Kind.INJECTION
    data = dict(block.data)
    if block.name and not is_injection:
        data["name"] = block.name
    if block.call_id:
        data["id"] = block.call_id
    return Record(
        conversation_id=conversation.pk,
        kind=block.kind.value,
        text=block.text,
        data=data,
        thread=thread,
        form=block.form,
        producer=shorten(block.name, 120) if is_injection else "",
    )


def set_title(conversation: Conversation, title: str) -> None:
    """A title that the client gave its session. It is drawn from the first messages, and goes with them."""
    title = shorten(admitted_summary(conversation, title, stored=conversation.title), 200)
    if title and not conversation.expired_at:
        conversation.title = title
        conversation.save(update_fields=["title"])


def name_after(conversation: Conversation, records: list[Record]) -> None:
    """Name a conversation after its first message that says something, unless the client has named it."""
    if conversation.title and not says_little(conversation.title):
        return
    if not (new := [record for record in records if record.kind == Record.Kind.USER]):
        return
    stored = conversation.records.filter(kind=Record.Kind.USER, thread="")
    said = [*(stored[:FIRST_MESSAGES] if conversation.title else ()), *new]
    messages = [each.text for each in said if not each.thread and not each.data.get("replayed")]
    if not conversation.title or conversation.title in map(title_from, messages):
        rows = Conversation.objects.filter(pk=conversation.pk, title=conversation.title)
        conversation.title = best_title(messages[:FIRST_MESSAGES])
        rows.update(title=conversation.title)
