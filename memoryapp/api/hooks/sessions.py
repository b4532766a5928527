"""A hook's session, and what it reports of the conversation. None of this waits for a writer."""

from memoryapp.accounts.agents import note_sees_commands
from memoryapp.api.hooks import logs
from memoryapp.checks.progress import note_step
from memoryapp.clients.hooks import HookEvent
from memoryapp.context.merging import merge_records
from memoryapp.context.privacy import make_private, turn_out_private
from memoryapp.context.records import claim, conversation_at_once, record_from
from memoryapp.errors import Code, Refusal
from memoryapp.formats.checks import Progress
from memoryapp.formats.wire.blocks import Kind
from memoryapp.formats.wire.client_text import split_text
from memoryapp.memory.agents.types import Caller
from memoryapp.models import Conversation, HookSession, Way
from memoryapp.models.deferred import write_soon
from memoryapp.recall.ledger import reset_ledger


def session_of(event: HookEvent, client: str, caller: Caller, *, is_private: bool) -> HookSession:
    """Most events find it as it should be, and then nothing is written."""
    conversation = conversation_at_once(
        memory=caller.memory,
        external_id=event.session_id,
        source=Conversation.Source.HOOK,
        client=client,
        agent=caller.agent,
        project=caller.project,
    )
    if not caller.agent.may_speak_for(conversation.agent_id):
        raise Refusal(Code.FORBIDDEN, "This session belongs to another connection. Use that one's token.")
    if event.name == "PreToolUse" and not event.tool and not caller.agent.sees_commands:
        write_soon(note_sees_commands, agent_id=str(caller.agent.pk))
    if caller.project and str(conversation.project_id) == str(caller.project.pk):
        conversation.project = caller.project
    if is_private and not conversation.private and event.name in ("PreToolUse", "PostToolUse", "Stop"):
        # In mid-turn, only its log can have shown that: it is a fork of a private session.
        write_soon(_drop_recorded, conversation_id=str(conversation.pk))
    if is_private:
        make_private(conversation)
    session = HookSession.objects.filter(conversation=conversation).first() or HookSession()
    session.conversation = conversation
    news = logs.follow(session, client, event) if conversation.is_recorded else {}
    if news or session.pk is None:
        save_soon(session, **news)
    # A log that is not recorded still tells which notes its client has.
    session.log_path = session.log_path or logs.own_log(client, event)
    return session


def save_soon(session: HookSession, **fields: object) -> None:
    write_soon(_save_session, conversation_id=str(session.conversation_id), fields=fields)


def start_afresh(session: HookSession) -> None:
    """The client compacted or cleared its history, so memory and kept instructions are due again."""
    reset_ledger(session.conversation, replayed=False)
    note_step(session, Progress.note_compaction, thread="")
    session.instructions_sent = []
    save_soon(session, instructions_sent=[])


def record_text(*, conversation_id: str, prompt: str = "", block: str = "", instructions: str = "") -> None:
    """Call it inside a write transaction."""
    conversation = Conversation.objects.select_related("agent", "project").filter(pk=conversation_id).first()
    if conversation is None or not conversation.is_recorded or conversation.paused:
        return
    # Neither a background task's output nor the prompt of a run that only reads may pass for the user's.
    speaker = Kind.INJECTION if conversation.agent and conversation.agent.only_reads else Kind.USER
    blocks = split_text(prompt, speaker) + split_text(block, Kind.INJECTION)
    blocks += split_text(instructions, Kind.INJECTION, "Kept instructions")
    if blocks:
        claim(conversation)
        records = [record_from(each, conversation=conversation, thread="") for each in blocks]
        merge_records(conversation=conversation, records=records, way=Way.HOOK)


def _drop_recorded(*, conversation_id: str) -> None:
    for conversation in Conversation.objects.filter(pk=conversation_id):
        turn_out_private(conversation)


def _save_session(*, conversation_id: str, fields: dict[str, object]) -> None:
    HookSession.objects.update_or_create(conversation_id=conversation_id, defaults=fields)
