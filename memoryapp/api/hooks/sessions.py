"""A hook's session, and what it reports of the conversation. None of this waits for a writer."""

from memoryapp.api.hooks import logs
from memoryapp.context.merging import merge_records
from memoryapp.context.records import claim, conversation_at_once, record_from
from memoryapp.formats.clients.events import HookEvent
from memoryapp.formats.wire.blocks import Kind
from memoryapp.formats.wire.client_text import split_text
from memoryapp.memory.agents.types import Caller
from memoryapp.models import Conversation, HookSession, Way
from memoryapp.models.deferred import write_soon
from memoryapp.recall.ledger import reset_ledger


def session_of(event: HookEvent, client: str, caller: Caller) -> HookSession:
    """Most events find it as it should be, and then nothing is written."""
    conversation = conversation_at_once(
        memory=caller.memory,
        external_id=event.session_id,
        source=Conversation.Source.HOOK,
        client=client,
        agent=caller.agent,
        project=caller.project,
    )
    session = HookSession.objects.filter(conversation=conversation).first() or HookSession()
    session.conversation = conversation
    news = logs.follow(session, event)
    if news or session.pk is None:
        write_soon(_save_session, conversation_id=str(conversation.pk), fields=news)
    return session


def start_afresh(session: HookSession) -> None:
    """The client compacted or cleared its history, so memory and kept instructions are due again."""
    reset_ledger(session.conversation, replayed=False)
    session.instructions_sent = []
    write_soon(_save_session, conversation_id=str(session.conversation_id), fields={"instructions_sent": []})


def record_text(*, conversation_id: str, prompt: str = "", block: str = "", instructions: str = "") -> None:
    """Call it inside a write transaction."""
    # Clients also submit a background task's output as a prompt. It must not pass for the user's.
    blocks = split_text(prompt, Kind.USER) + split_text(block, Kind.INJECTION)
    blocks += split_text(instructions, Kind.INJECTION, "Kept instructions")
    if blocks and (conversation := Conversation.objects.filter(pk=conversation_id).first()):
        claim(conversation)
        records = [record_from(each, conversation=conversation, thread="") for each in blocks]
        merge_records(conversation=conversation, records=records, way=Way.HOOK)


def _save_session(*, conversation_id: str, fields: dict[str, object]) -> None:
    HookSession.objects.update_or_create(conversation_id=conversation_id, defaults=fields)
