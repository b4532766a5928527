"""Private sessions of outside agents. All that is kept of one is its id, so that no other way records it."""

from django.db.models import QuerySet

from memoryapp.errors import Code, Refusal
from memoryapp.models import Conversation, Memory
from memoryapp.models.deferred import write_soon

TITLE = "Private session"


def make_private(conversation: Conversation) -> None:
    """For good: a resumed session's log and requests still hold what was said."""
    if not conversation.private:
        conversation.private = True
        write_soon(_save_as_private, conversation_id=str(conversation.pk))


def keep_private(deleted: Conversation) -> None:
    """A private session's id outlives it, in a row with no title, or its log could be read after all."""
    if deleted.private and deleted.external_id:
        kept = {name: getattr(deleted, name) for name in ("external_id", "source", "client", "agent_id")}
        deleted.memory.conversations.create(private=True, **kept)


def listed_conversations(memory: Memory) -> QuerySet[Conversation]:
    return memory.conversations.exclude(private=True, title="", external_id__gt="")


def check_log_may_be_read(memory: Memory, session_id: str) -> None:
    """A sub-agent's log has its parent's id before a slash."""
    ids = {session_id, session_id.partition("/")[0]} - {""}
    if memory.conversations.filter(external_id__in=ids, private=True).exists():
        raise Refusal(Code.FORBIDDEN, "That session was private, so its log is not read.")


def _save_as_private(*, conversation_id: str) -> None:
    rows = Conversation.objects.filter(pk=conversation_id)
    rows.update(private=True)
    rows.filter(title="").update(title=TITLE)
