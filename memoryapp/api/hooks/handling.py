"""What each hook event does. The server and a hook without a server both come through here."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from memoryapp import limits
from memoryapp.api.callers import announce_call, caller_at
from memoryapp.api.hooks import logs
from memoryapp.api.hooks.instructions import due_instructions
from memoryapp.context.merging import merge_records, record_compaction
from memoryapp.context.records import append_record, claim, conversation_for, record_from
from memoryapp.errors import Code, Refusal
from memoryapp.formats.clients.events import CONTEXT_FITS, HookEvent, adding_context, denying, parse_event
from memoryapp.formats.wire.blocks import Block, Kind
from memoryapp.formats.wire.client_text import split_text
from memoryapp.memory.agents.guards import check_may_write
from memoryapp.memory.agents.tools import TOOLS
from memoryapp.memory.agents.types import Caller
from memoryapp.models import Agent, Conversation, HookSession, Receipt, Record, Way
from memoryapp.models.transactions import write_transaction
from memoryapp.recall.ledger import reset_ledger
from memoryapp.recall.pipeline import recall
from memoryapp.text import shorten

WRITING_TOOLS = {name for name, tool in TOOLS.items() if tool.writes}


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


@dataclass(frozen=True)
class Answer:
    # What the hook prints, which is often nothing.
    output: bytes = b""
    # Work that the user's turn need not wait for. It must be done before the session's next event.
    afterwards: Callable[[], None] | None = None


def answer_event(*, agent: Agent, client: str, body: bytes, root: str = "") -> Answer:
    if client not in CONTEXT_FITS:
        known = ", ".join(CONTEXT_FITS)
        raise Refusal(Code.NOT_FOUND, f"There are no hooks for “{shorten(client, 40)}”, only for {known}.")
    event = parse_event(body)
    if event.name not in HANDLERS:
        return Answer()
    if not event.session_id:
        raise Refusal(Code.INVALID, "The hook event has no session_id.")

    caller = caller_at(agent, folder=event.folder, root=root)
    session = _session_of(event, client, caller)
    caller = replace(caller, conversation=session.conversation, read_only=bool(event.subagent_id))
    return HANDLERS[event.name](Report(event, client, caller, session))


def _session_of(event: HookEvent, client: str, caller: Caller) -> HookSession:
    """Most events find it as it should be, and then nothing is written."""
    sessions = HookSession.objects.select_related("conversation")
    try:
        session = sessions.get(conversation__memory=caller.memory, conversation__external_id=event.session_id)
    except HookSession.DoesNotExist:
        session = None
    if session is None or (caller.project and not session.conversation.project_id):
        with write_transaction():
            conversation = conversation_for(
                memory=caller.memory,
                external_id=event.session_id,
                source=Conversation.Source.HOOK,
                client=client,
                agent=caller.agent,
                project=caller.project,
            )
            session, _ = sessions.get_or_create(conversation=conversation)
    logs.follow(session, event)
    return session


def _start(report: Report) -> Answer:
    if report.event.cause in ("compact", "clear"):
        _start_afresh(report.session)
    return _send_memory(report, prompt="")


def _prompt(report: Report) -> Answer:
    return _send_memory(report, prompt=report.event.text)


def _send_memory(report: Report, *, prompt: str) -> Answer:
    caller, fits = report.caller, CONTEXT_FITS[report.client]
    # A sub-agent has a history of its own, and its prompt is not the user's.
    on_main_thread = not caller.read_only
    instructions = due_instructions(report.session, fits) if on_main_thread else ""

    def joined(block: str) -> str:
        return "\n\n".join(filter(None, [instructions, block]))

    recalled = recall(
        memory=caller.memory,
        message=prompt[-limits.MESSAGE_LENGTH :],
        project=caller.project,
        conversation=report.conversation if on_main_thread else None,
        agent=caller.agent,
        channel=Receipt.Channel.HOOK,
        fits=lambda block: fits(joined(block)),
    )
    output = adding_context(report.event, joined(recalled.text))
    if not on_main_thread:
        return Answer(output)
    # Clients also submit a background task's output as a prompt. It must not pass for the user's.
    blocks = split_text(prompt, Kind.USER) + split_text(recalled.text, Kind.INJECTION)
    blocks += split_text(instructions, Kind.INJECTION, "Kept instructions")
    return Answer(output, afterwards=lambda: _record(report.conversation, blocks))


def _record(conversation: Conversation, blocks: list[Block]) -> None:
    records = [record_from(block, conversation=conversation, thread="") for block in blocks]
    if records:
        with write_transaction():
            claim(conversation)
            merge_records(conversation=conversation, records=records, way=Way.HOOK)


def _before_tool(report: Report) -> Answer:
    event = report.event
    if event.tool in WRITING_TOOLS:
        try:
            check_may_write(report.caller)
        except Refusal as refusal:
            return Answer(denying(event, refusal.message))
    if event.tool:
        announce_call(
            caller=report.caller,
            tool=event.tool,
            arguments=event.tool_arguments,
            tool_use_id=event.tool_use_id,
        )
    return Answer()


def _before_compaction(report: Report) -> Answer:
    """Sent for OpenCode, which waits for a plugin before it compacts, and not after."""
    if not report.event.subagent_id:
        _start_afresh(report.session)
    return Answer()


def _after_compaction(report: Report) -> Answer:
    event = report.event
    record_compaction(
        conversation=report.conversation,
        summary=event.text,
        automatic={"auto": True, "manual": False}.get(event.cause),
        thread=event.subagent_id,
    )
    # The others have started afresh already: Claude Code at SessionStart, and OpenCode at PreCompact.
    if report.client == "codex" and not event.subagent_id:
        _start_afresh(report.session)
    return Answer()


def _start_afresh(session: HookSession) -> None:
    with write_transaction():
        reset_ledger(session.conversation, replayed=False)
        session.instructions_sent = []
        session.save(update_fields=["instructions_sent"])


def _stop(report: Report) -> Answer:
    event, conversation = report.event, report.conversation
    if event.session_export:
        logs.read_export(conversation, event.session_export)
    if event.text.strip() and not event.subagent_id:
        append_record(conversation=conversation, kind=Record.Kind.ASSISTANT, text=event.text, is_final=True)
    return Answer()


HANDLERS: dict[str, Callable[[Report], Answer]] = {
    "SessionStart": _start,
    "UserPromptSubmit": _prompt,
    "PreToolUse": _before_tool,
    "PreCompact": _before_compaction,
    "PostCompact": _after_compaction,
    "Stop": _stop,
}
