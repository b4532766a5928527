"""What each hook event does. The server and a hook without a server both come through here."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from memoryapp import limits
from memoryapp.api.callers import announce_call, caller_at
from memoryapp.api.hooks import logs
from memoryapp.api.hooks.instructions import due_instructions
from memoryapp.chat.tools import FORGET, REMEMBER, UPDATE
from memoryapp.context.merging import record_compaction
from memoryapp.context.records import append_record, conversation_for
from memoryapp.errors import Code, Refusal
from memoryapp.formats.clients.events import CONTEXT_FITS, HookEvent, adding_context, denying, parse_event
from memoryapp.memory.agent_types import Caller
from memoryapp.memory.guards import check_may_write
from memoryapp.models import Agent, Conversation, Receipt, Record
from memoryapp.models.hooks import HookSession
from memoryapp.models.transactions import write_transaction
from memoryapp.recall.delivery import forget_delivered, recall
from memoryapp.text import counted, shorten

WRITING_TOOLS = {tool.name for tool in (REMEMBER, UPDATE, FORGET)}


@dataclass(frozen=True)
class Report:
    """An event, with who sent it and from where."""

    event: HookEvent
    client: str
    caller: Caller
    session: HookSession

    @property
    def conversation(self) -> Conversation:
        return self.session.conversation


def answer_event(*, agent: Agent, client: str, body: bytes, root: str = "") -> bytes:
    """What the hook prints, which is often nothing."""
    if client not in CONTEXT_FITS:
        known = ", ".join(CONTEXT_FITS)
        raise Refusal(Code.NOT_FOUND, f"There are no hooks for “{shorten(client, 40)}”, only for {known}.")
    event = parse_event(body)
    if event.name not in HANDLERS:
        return b""
    if not event.session_id:
        raise Refusal(Code.INVALID, "The hook event has no session_id.")

    caller = caller_at(agent, folder=event.folder, root=root)
    with write_transaction():
        session = _session_of(event, client, caller)
        _record(event, session)
    caller = replace(caller, conversation=session.conversation, read_only=bool(event.subagent_id))
    return HANDLERS[event.name](Report(event, client, caller, session))


def _session_of(event: HookEvent, client: str, caller: Caller) -> HookSession:
    conversation = conversation_for(
        memory=caller.memory,
        external_id=event.session_id,
        source=Conversation.Source.HOOK,
        client=client,
        agent=caller.agent,
        project=caller.project,
    )
    session, _ = HookSession.objects.get_or_create(conversation=conversation)
    session.conversation = conversation
    logs.follow(session, event)
    return session


def _record(event: HookEvent, session: HookSession) -> None:
    """A sub-agent's prompt is not the user's, and must not pass for their words."""
    kind = {"UserPromptSubmit": Record.Kind.USER, "Stop": Record.Kind.ASSISTANT}.get(event.name)
    if kind and event.text.strip() and not event.subagent_id:
        is_final = kind == Record.Kind.ASSISTANT
        append_record(conversation=session.conversation, kind=kind, text=event.text, is_final=is_final)


def _start(report: Report) -> bytes:
    if report.event.cause in ("compact", "clear"):
        _start_afresh(report.session)
    return _send_memory(report, message="")


def _prompt(report: Report) -> bytes:
    return _send_memory(report, message=report.event.text[-limits.MESSAGE_LENGTH :])


def _send_memory(report: Report, *, message: str) -> bytes:
    caller, fits = report.caller, CONTEXT_FITS[report.client]
    # A sub-agent has a history of its own, so what it is sent says nothing of its parent's.
    on_main_thread = not caller.read_only
    instructions = due_instructions(report.session, fits) if on_main_thread else ""

    def joined(block: str) -> str:
        return "\n\n".join(filter(None, [instructions, block]))

    recalled = recall(
        memory=caller.memory,
        message=message,
        project=caller.project,
        conversation=report.conversation if on_main_thread else None,
        agent=caller.agent,
        channel=Receipt.Channel.HOOK,
        fits=lambda block: fits(joined(block)),
    )
    if recalled.text and on_main_thread:
        summary = counted(len(recalled.sent), "note") if recalled.sent else "Notes withdrawn"
        _record_injection(report, recalled.text, "Memory", summary)
    if instructions:
        _record_injection(report, instructions, "memoryapp", "Kept instructions")
    return adding_context(report.event, joined(recalled.text))


def _record_injection(report: Report, text: str, producer: str, summary: str) -> None:
    append_record(
        conversation=report.conversation,
        kind=Record.Kind.INJECTION,
        text=text,
        form=Record.Form.NOTICE,
        producer=producer,
        summary=summary,
    )


def _before_tool(report: Report) -> bytes:
    event = report.event
    if event.tool in WRITING_TOOLS:
        try:
            check_may_write(report.caller)
        except Refusal as refusal:
            return denying(event, refusal.message)
    if event.tool:
        announce_call(
            caller=report.caller,
            tool=event.tool,
            arguments=event.tool_arguments,
            tool_use_id=event.tool_use_id,
        )
    return b""


def _after_compaction(report: Report) -> bytes:
    event = report.event
    record_compaction(
        conversation=report.conversation,
        summary=event.text,
        automatic={"auto": True, "manual": False}.get(event.cause),
        thread=event.subagent_id,
    )
    # Claude Code has already run SessionStart for this compaction, and been sent memory there.
    if report.client != "claude-code" and not event.subagent_id:
        _start_afresh(report.session)
    return b""


def _start_afresh(session: HookSession) -> None:
    with write_transaction():
        forget_delivered(session.conversation)
        session.instructions_sent = []
        session.save(update_fields=["instructions_sent"])


def _stop(report: Report) -> bytes:
    if report.event.session_export:
        logs.read_export(report.conversation, report.event.session_export)
    return b""


HANDLERS: dict[str, Callable[[Report], bytes]] = {
    "SessionStart": _start,
    "UserPromptSubmit": _prompt,
    "PreToolUse": _before_tool,
    "PostCompact": _after_compaction,
    "Stop": _stop,
}
