"""What the user can do to a built-in chat. Each action only writes rows; the runner does the work."""

from django.db.models import QuerySet

from memoryapp import limits
from memoryapp.chat.commands import mistyped_command
from memoryapp.chat.running import leases
from memoryapp.context.privacy import delete_conversation
from memoryapp.context.records import append_record
from memoryapp.errors import Code, Refusal
from memoryapp.formats.redaction import redact
from memoryapp.memory.locking import touch
from memoryapp.memory.validation import within
from memoryapp.models import Conversation, Memory, Project, Record, Turn
from memoryapp.models.agents import builtin_agent
from memoryapp.models.transactions import write_transaction
from memoryapp.text import is_blank, one_line, shorten, suggest_title, tidy

TITLE_LENGTH = 200
COMPACT_COMMAND = "/compact"


def chats_of(memory: Memory) -> QuerySet[Conversation]:
    return memory.conversations.filter(source=Conversation.Source.CHAT)


def start_chat(
    *,
    memory: Memory,
    text: str,
    project: Project | None = None,
    earlier: Conversation | None = None,
    private: bool = False,
) -> Turn:
    text = _checked_message(text)
    if text.lower() == COMPACT_COMMAND:
        raise Refusal(Code.INVALID, "There is nothing to compact yet. Send a message first.", field="text")
    with write_transaction():
        conversation = _new_chat(memory, project, suggest_title(redact(text)), private=private)
        return send_message(conversation=conversation, text=text, earlier=earlier)


def send_message(*, conversation: Conversation, text: str, earlier: Conversation | None = None) -> Turn:
    """Store the message before anything can go wrong with its answer."""
    text = _checked_message(text)
    if text.lower() == COMPACT_COMMAND:
        return request_compaction(conversation=conversation)
    if earlier and earlier.private and not conversation.private:
        raise Refusal(Code.FORBIDDEN, "That chat is private, so only another private chat can draw on it.")
    with write_transaction():
        number = _next_turn_number(conversation)
        message = append_record(conversation=conversation, kind=Record.Kind.USER, text=text)
        return conversation.turns.create(number=number, message=message, earlier=earlier)


def request_compaction(*, conversation: Conversation) -> Turn:
    with write_transaction():
        return conversation.turns.create(number=_next_turn_number(conversation), kind=Turn.Kind.COMPACT)


def continue_in_new_chat(*, conversation: Conversation) -> Turn:
    with write_transaction():
        title = f"{shorten(conversation.title.removesuffix(' (continued)'), TITLE_LENGTH - 20)} (continued)"
        project = (
            conversation.project if conversation.project and not conversation.project.removed_at else None
        )
        chat = _new_chat(conversation.memory, project, title, private=conversation.private)
        return chat.turns.create(number=1, kind=Turn.Kind.HAND_OVER, earlier=conversation)


def stop(*, conversation: Conversation) -> None:
    """It ends at once, even where the model hangs. A proposal that it made stays in the inbox."""
    if turn := conversation.turns.unfinished().first():
        leases.end(turn, Turn.State.STOPPED)


def retry(*, turn: Turn) -> Turn:
    """Redo the last turn, or a failed hand-over. Its answer is set aside; what its tools did stands."""
    conversation = turn.conversation
    with write_transaction():
        number = _next_turn_number(conversation)
        if turn.kind == Turn.Kind.HAND_OVER:
            if conversation.records.filter(form=Record.Form.RELAY).exists():
                raise Refusal(Code.CONFLICT, "This chat has its hand-over already.")
        elif number != turn.number + 1:
            raise Refusal(Code.CONFLICT, "The chat has moved on. Only its last answer can be retried.")
        return conversation.turns.create(
            number=number,
            kind=turn.kind,
            message=turn.message,
            earlier=turn.earlier,
            replaces=_answer_of(turn),
        )


def rename_chat(*, conversation: Conversation, title: str) -> None:
    title = one_line(redact(title))
    if is_blank(title):
        raise Refusal(Code.INVALID, "Give the chat a name.", field="title")
    if len(title) > TITLE_LENGTH:
        raise Refusal(Code.TOO_LONG, f"Keep the name to {TITLE_LENGTH} characters.", field="title")
    with write_transaction():
        touch(conversation.memory)
        conversation.title = title
        conversation.save(update_fields=["title"])


def delete_chat(*, conversation: Conversation) -> None:
    """Its notes stay, and say that their chat was deleted."""
    memory = conversation.memory
    with write_transaction():
        touch(memory)
        leases.lock_conversation(conversation.pk)
        delete_conversation(conversation)


def _checked_message(text: str) -> str:
    text = tidy(text)
    if is_blank(text):
        raise Refusal(Code.INVALID, "Type a message first.", field="text")
    if meant := mistyped_command(text):
        message = f"There is no such command. Did you mean {meant}? To send it as it is, put a word first."
        raise Refusal(Code.INVALID, message, field="text")
    return within(text, limits.MESSAGE_LENGTH, field="text", advice="Send it in parts.")


def _new_chat(memory: Memory, project: Project | None, title: str, *, private: bool) -> Conversation:
    agent = builtin_agent(memory)
    return memory.conversations.create(
        source=Conversation.Source.CHAT, agent=agent, project=project, title=title, private=private
    )


def _next_turn_number(conversation: Conversation) -> int:
    """Locks the chat. A turn that only waits for the user is ended, and one that is at work refuses."""
    leases.lock_conversation(conversation.pk)
    last = conversation.turns.last()
    if last and last.is_unfinished and not leases.end(last, Turn.State.DONE, state=Turn.State.WAITING):
        raise Refusal(Code.CONFLICT, "The chat is still answering. Wait for it, or press Stop.", field="text")
    return last.number + 1 if last else 1


def _answer_of(turn: Turn) -> Record | None:
    if turn.message is None:
        return None
    said = turn.conversation.records.filter(
        position__gt=turn.message.position,
        kind__in=[Record.Kind.ASSISTANT, Record.Kind.TOOL_RESULT],
        replaced_by=None,
    )
    last = said.last()
    return last if last and last.kind == Record.Kind.ASSISTANT else None
