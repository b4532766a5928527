from memoryapp.memory.changes import Actor
from memoryapp.memory.notes import add_note

USER = Actor()


def save(memory, text, actor=USER, **fields):
    return add_note(memory=memory, actor=actor, text=text, **fields).note


def text_of(tokens, letter="x"):
    """Text that counts as exactly this many tokens."""
    return letter * (tokens * 4)
