"""Drives the built-in chat through its services, running each turn in the test's own thread."""

from memoryapp.chat import turns
from memoryapp.chat.running import leases
from memoryapp.chat.running.runner import run_to_end
from memoryapp.models import Turn
from tests.support.model_server import Answer


def run_ready_turns():
    for turn_id in list(Turn.objects.ready().values_list("pk", flat=True)):
        run_to_end(leases.claim(turn_id))


def remembers(text, quote=None, **arguments):
    """A model's reply that saves the text."""
    return Answer(calls=[("remember", {"text": text, "quote": quote or text, **arguments})])


def is_summary_request(request):
    return "<transcript>" in request.text


class Chat:
    def __init__(self, memory, project=None, conversation=None):
        self.memory = memory
        self.project = project
        self.conversation = conversation

    def send(self, text, earlier=None):
        """Store the message, and leave its turn queued."""
        if self.conversation:
            return turns.send_message(conversation=self.conversation, text=text, earlier=earlier)
        turn = turns.start_chat(memory=self.memory, text=text, project=self.project, earlier=earlier)
        self.conversation = turn.conversation
        return turn

    def say(self, text, earlier=None):
        self.send(text, earlier)
        return self.run()

    def retry(self):
        turns.retry(turn=self.turn)
        return self.run()

    def run(self):
        run_ready_turns()
        return self.turn

    @property
    def turn(self):
        return self.conversation.turns.last()

    def records(self, **filters):
        return list(self.conversation.records.filter(**filters))

    def texts(self, kind):
        return [record.text for record in self.records(kind=kind)]


DUTCH = "From now on, answer in Dutch."


def filler(number, tokens):
    return f"Log {number}: " + "the tide came in and went out " * (tokens // 8)


def continue_from(chat):
    continued = Chat(
        chat.memory, conversation=turns.continue_in_new_chat(conversation=chat.conversation).conversation
    )
    continued.run()
    return continued
