"""What hook events mean for checks: a command is judged before it runs, and noted afterwards."""

from functools import partial
from pathlib import Path

from memoryapp.api.hooks.delivery import Delivery
from memoryapp.api.hooks.reports import Answer, Report
from memoryapp.api.hooks.status_line import NAMED, TITLE_LENGTH
from memoryapp.checks import own_commands
from memoryapp.checks.places import Places
from memoryapp.checks.progress import note_step
from memoryapp.checks.stopping import ShellCall, judge, note_command_ran, note_turn_ended
from memoryapp.formats.checks import Progress
from memoryapp.formats.shell import folder_from
from memoryapp.formats.wire.blocks import Kind
from memoryapp.formats.wire.client_text import split_text
from memoryapp.memory.paths import checkout_root
from memoryapp.text import shorten


def before_command(report: Report) -> Answer:
    """It never allows anything, so the client's own permissions stand."""
    line, hooks, event = report.action.shell_line, report.hooks, report.event
    if not line:
        return Answer()
    # Only a log that we follow is ours to read.
    is_sibling = partial(hooks.in_one_reply, Path(report.session.log_path), event.tool_use_id)
    verdict = judge(_call(report), is_sibling=is_sibling, remark=hooks.stop_remark)
    if verdict is None:
        return guard_own_commands(report)
    delivery = Delivery(
        receipt=verdict.stopped["receipt"],
        conversation=None,
        change=None,
        block="",
        instructions=[],
        log_offset=None,
        stopped=verdict.stopped,
    )
    titles = ", ".join(f"“{shorten(note.title, TITLE_LENGTH)}”" for note in verdict.notes[:NAMED])
    return Answer(hooks.denying(event, verdict.reason), delivery, f"Stopped a command for {titles}.")


def guard_own_commands(report: Report) -> Answer:
    if own_commands.changes_memory(report.action.shell_line):
        return Answer(report.hooks.asking(report.event, own_commands.REASON))
    return Answer()


def after_tool(report: Report) -> Answer:
    action = report.action
    if action.shell_line:
        note_command_ran(_call(report))
    elif action.edited:
        folders = [checkout_root(report.event.folder), report.caller.project_path]
        for project in filter(None, (report.caller.project, report.conversation.project)):
            folders += project.folders
        if _places(report).holds_any(action.edited, folders):
            note_step(report.session, Progress.note_edit)
    return Answer()


def begin_turn(report: Report) -> None:
    """An interrupted turn ends without a Stop event. A background task's news is no message of the user's."""
    kinds = {block.kind for block in split_text(report.event.text, Kind.USER)}
    if not report.event.subagent_id and kinds != {Kind.INJECTION}:
        note_turn_ended(report.session)
        note_step(report.session, Progress.note_message)


def end_turn(report: Report) -> None:
    if not report.event.subagent_id:
        note_turn_ended(report.session)


def _call(report: Report) -> ShellCall:
    event, action = report.event, report.action
    return ShellCall(
        caller=report.caller,
        session=report.session,
        line=action.shell_line,
        thread=event.subagent_id,
        tool_use_id=event.tool_use_id,
        folder=folder_from(event.folder, action.folder),
        places=_places(report),
    )


def _places(report: Report) -> Places:
    return Places(report.caller.memory, is_remote=report.is_remote)
