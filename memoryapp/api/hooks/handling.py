"""What each hook event does. The server and a hook without a server both come through here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from memoryapp import limits
from memoryapp.api.callers import announce_call, caller_at
from memoryapp.api.hooks import commands, history, logs
from memoryapp.api.hooks.delivery import Delivery, log_length, take_back_discarded
from memoryapp.api.hooks.in_files import instruction_files_of
from memoryapp.api.hooks.instructions import due_instructions, render_instructions
from memoryapp.api.hooks.reports import Answer, Report
from memoryapp.api.hooks.sessions import record_text, save_soon, session_of, start_afresh
from memoryapp.api.hooks.status_line import recalled_sentence, status_line, unread_sentence, waiting_sentence
from memoryapp.checks.progress import note_step
from memoryapp.clients.events import files_touched, parse_event
from memoryapp.clients.private_sessions import marking_answer
from memoryapp.clients.table import coding_agents, hooks_of
from memoryapp.context.admission import note_recording
from memoryapp.context.merging import record_compaction
from memoryapp.context.records import append_record
from memoryapp.errors import Code, Refusal
from memoryapp.formats.checks import Progress
from memoryapp.formats.memory_block import split_blocks
from memoryapp.memory.agents.guards import check_may_write, private_chat
from memoryapp.memory.checkouts import files_by_project
from memoryapp.memory.paths import checkout_root
from memoryapp.models import Agent, Conversation, Receipt, Record, Why
from memoryapp.models.deferred import finish_writes, write_soon
from memoryapp.models.transactions import can_write
from memoryapp.recall.appending import recall
from memoryapp.recall.ledger import reset_ledger
from memoryapp.recall.pipeline import Recalled, Recipient
from memoryapp.recall.receipts import save_receipt
from memoryapp.tools.registry import TOOLS

WRITING_TOOLS = {name for name, tool in TOOLS.items() if tool.writes}
EXPORT_PATIENCE_SECONDS = 1


def answer_event(
    *, agent: Agent, client: str, body: bytes, root: str = "", remote: str = "", is_private: bool = False
) -> Answer:
    hooks = hooks_of(client)
    event = parse_event(hooks, body)
    if event.name not in HANDLERS:
        return Answer()
    if not event.session_id:
        raise Refusal(Code.INVALID, "The hook event has no session_id.")

    caller = caller_at(agent, folder=event.folder, root=root, remote=remote)
    session = session_of(event, client, caller, is_private=is_private)
    caller = replace(caller, conversation=session.conversation, read_only=bool(event.subagent_id))
    report = Report(event, client, hooks.with_room(event.room), caller, session, is_remote=bool(root))
    if report.conversation.private:
        return _in_private(report)
    if event.name != "SessionStart":
        note_recording(report.conversation, is_on=report.is_recorded)
    answer = HANDLERS[event.name](report)
    if not agent.status_line or (event.subagent_id and event.name != "PreToolUse"):
        return answer
    is_between_turns = event.name in ("SessionStart", "UserPromptSubmit", "Stop")
    waiting = waiting_sentence(agent.memory, session) if is_between_turns else ""
    is_new = is_between_turns and session.pk is None
    line = status_line(
        answer.news, waiting, unread_sentence(caller, coding_agents()[client]) if is_new else ""
    )
    return replace(answer, output=hooks.telling_user(answer.output, line)) if line else answer


def _in_private(report: Report) -> Answer:
    if report.event.name == "PreToolUse" and report.event.tool:
        return Answer(report.hooks.denying(report.event, private_chat().message))
    if report.event.name == "PreToolUse":
        return commands.guard_own_commands(report)
    return Answer(marking_answer(report.hooks, report.event) if report.event.name == "SessionStart" else b"")


def _start(report: Report) -> Answer:
    if report.event.cause in ("compact", "clear"):
        start_afresh(report.session)
    if report.event.cause == "fork" and not history.join_fork(report):
        save_soon(report.session, is_new_fork=True)
        return Answer()
    take_back_discarded(report.session, report.hooks)
    return _send_memory(report, prompt="")


def _subagent_start(report: Report) -> Answer:
    return _send_memory(report, prompt="") if report.event.subagent_id else Answer()


def _prompt(report: Report) -> Answer:
    prompt = report.event.text
    commands.begin_turn(report)
    is_known = report.caller.read_only or history.catch_up(report)
    if report.session.is_new_fork:
        save_soon(report.session, is_new_fork=False)
        if history.may_be_private(report, is_known=is_known):
            # By the next event the hook can read the log. If it may be recorded, the log gives this prompt.
            return Answer()
        if not is_known:
            history.presume_parents(report)
    # A sub-agent's prompt is not the user's.
    if report.is_recorded and not report.caller.read_only:
        write_soon(record_text, conversation_id=str(report.conversation.pk), prompt=prompt)
    return _send_memory(report, prompt=prompt)


def _send_memory(report: Report, *, prompt: str) -> Answer:
    if report.caller.read_only:
        return _answer_with(report, _recall(report, message=prompt))
    instructions = due_instructions(report.session, report.hooks.fits)
    recalled = _recall(report, render_instructions(instructions), message=prompt)
    return _answer_with(report, recalled, instructions)


def _after_tool(report: Report) -> Answer:
    """The rules for the files that a tool has touched. Most calls touch none that has any."""
    event = report.event
    commands.after_tool(report)
    files = files_touched(report.hooks, event)
    if not files:
        return Answer()
    recalled = _recall(report, files=files)
    # The agent may have stepped into another project's folder, and be back before the next message.
    own = (None, report.conversation.project and report.conversation.project.pk)
    has_rule = any(
        sent.why == Why.FILE or (sent.new and sent.note.project_id not in own) for sent in recalled.sent
    )
    return _answer_with(report, recalled) if has_rule or recalled.retracted else Answer()


def _recall(report: Report, ahead: str = "", *, message: str = "", files: Sequence[str] = ()) -> Recalled:
    """For a message, or else for files. `ahead` is what the answer holds before the block."""
    caller, fits = report.caller, report.hooks.fits
    checkout = checkout_root(report.event.folder)
    recipient = Recipient(
        memory=caller.memory,
        project=caller.project,
        home=report.conversation.project,
        roams=True,
        conversation=report.conversation,
        thread=report.event.subagent_id,
        agent=caller.agent,
        channel=Receipt.Channel.HOOK,
        checkout=checkout,
        files_elsewhere=files_by_project(caller.memory, files, own_checkout=checkout),
        can_open_notes=not files,
        instruction_files=instruction_files_of(report),
    )
    return recall(
        recipient,
        message[-limits.MESSAGE_LENGTH :],
        files=files,
        fits=lambda block: fits(_joined(ahead, block)),
    )


def _answer_with(report: Report, recalled: Recalled, instructions: Sequence[str] = ()) -> Answer:
    text = _joined(render_instructions(list(instructions)), recalled.text)
    if not text:
        recalled.save()
        return Answer()
    receipt = recalled.make_receipt(**recalled.origin, delivery=Receipt.Delivery.UNCONFIRMED)
    write_soon(save_receipt, receipt=receipt)
    on_main_thread = not report.caller.read_only
    printed = split_blocks(_joined(*report.hooks.parts_of(text)))
    delivery = Delivery(
        receipt=receipt["id"],
        conversation=str(report.conversation.pk) if on_main_thread else None,
        change=recalled.ledger_change,
        block=_joined(*(piece.text for piece in printed if piece.is_memory)),
        instructions=list(instructions),
        log_offset=log_length(report.session) if on_main_thread else None,
    )
    return Answer(report.hooks.adding_context(report.event, text), delivery, recalled_sentence(recalled.sent))


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _before_tool(report: Report) -> Answer:
    event = report.event
    if event.tool in WRITING_TOOLS:
        try:
            check_may_write(report.caller)
        except Refusal as refusal:
            return Answer(report.hooks.denying(event, refusal.message))
    if not event.tool:
        return commands.before_command(report)
    announce_call(
        caller=report.caller, tool=event.tool, arguments=event.tool_arguments, tool_use_id=event.tool_use_id
    )
    return Answer()


def _before_compaction(report: Report) -> Answer:
    """Sent by a client that waits for its hook before it compacts, and not after."""
    if thread := report.event.subagent_id:
        note_step(report.session, Progress.note_compaction, thread=thread)
        reset_ledger(report.conversation, replayed=False, thread=thread)
    else:
        start_afresh(report.session)
    return Answer()


def _after_compaction(report: Report) -> Answer:
    event = report.event
    if event.subagent_id:
        note_step(report.session, Progress.note_compaction, thread=event.subagent_id)
        reset_ledger(report.conversation, replayed=False, thread=event.subagent_id)
    write_soon(
        _save_compaction,
        conversation_id=str(report.conversation.pk),
        summary=event.text if report.is_recorded else "",
        automatic={"auto": True, "manual": False}.get(event.cause),
        thread=event.subagent_id,
    )
    # The others have started afresh already, at SessionStart or PreCompact.
    if report.hooks.starts_afresh_after_compaction and not event.subagent_id:
        start_afresh(report.session)
    return Answer()


def _stop(report: Report) -> Answer:
    event, conversation = report.event, report.conversation
    commands.end_turn(report)
    if not report.is_recorded:
        return Answer()
    # An export holds the whole session, so the next one makes up for one that is passed over.
    if event.session_export and can_write(patience=EXPORT_PATIENCE_SECONDS):
        finish_writes()
        logs.read_export(conversation, report.client, event.session_export)
    if event.text.strip() and not event.subagent_id:
        write_soon(_save_answer, conversation_id=str(conversation.pk), text=event.text)
    return Answer()


def _save_compaction(*, conversation_id: str, **details: Any) -> None:
    for conversation in Conversation.objects.filter(pk=conversation_id):
        record_compaction(conversation=conversation, **details)


def _save_answer(*, conversation_id: str, text: str) -> None:
    conversation = Conversation.objects.filter(pk=conversation_id).first()
    if conversation and conversation.is_recorded:
        append_record(conversation=conversation, kind=Record.Kind.ASSISTANT, text=text, is_final=True)


HANDLERS: dict[str, Callable[[Report], Answer]] = {
    "SessionStart": _start,
    "SubagentStart": _subagent_start,
    "UserPromptSubmit": _prompt,
    "PreToolUse": _before_tool,
    "PostToolUse": _after_tool,
    "PostToolUseFailure": commands.after_tool,
    "PreCompact": _before_compaction,
    "PostCompact": _after_compaction,
    "Stop": _stop,
}
