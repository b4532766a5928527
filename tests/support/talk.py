"""An agent in a recorded chat, without a model."""

from memoryapp.memory.agents.types import Caller
from memoryapp.models import Conversation, Memory, Record
from memoryapp.tools.running import run_tool


def configure(memory, **settings):
    Memory.objects.filter(pk=memory.pk).update(**settings)
    memory.refresh_from_db()


def texts(memory):
    return sorted(memory.notes.live().values_list("text", flat=True))


class Talk:
    def __init__(self, memory, *, agent=None, project=None, source=Conversation.Source.CHAT, title="A chat"):
        self.memory = memory
        self.agent = agent or memory.agents.get(is_builtin=True)
        self.conversation = memory.conversations.create(
            source=source, agent=self.agent, project=project, title=title
        )
        self.caller = Caller(self.agent, self.conversation, project)

    def record(self, kind, text, **fields):
        position = self.conversation.records.count() + 1
        return self.conversation.records.create(position=position, kind=kind, text=text, **fields)

    def user(self, text, **fields):
        return self.record(Record.Kind.USER, text, **fields)

    def answer(self, text, **fields):
        return self.record(Record.Kind.ASSISTANT, text, is_final=True, **fields)

    def call(self, name, key="", **arguments):
        return run_tool(caller=self.caller, name=name, arguments=arguments, key=key)

    def ask(self, message, name, **arguments):
        """The user says something, and the agent calls a tool, quoting it."""
        self.user(message)
        return self.call(name, quote=message, **arguments)

    def remember(self, text, **arguments):
        return self.ask(f"Remember this: {text}", "remember", text=text, **arguments)

    def forget(self, description):
        return self.ask(f"Forget {description}", "forget", description=description)
