from django.utils.text import slugify

from memoryapp.memory.changes import Actor
from memoryapp.memory.notes import add_note

USER = Actor()


def save(memory, text, actor=USER, **fields):
    return add_note(memory=memory, actor=actor, text=text, **fields).note


def text_of(tokens, letter="x"):
    """Text that counts as exactly this many tokens."""
    return letter * (tokens * 4)


def file_in(folder, note):
    """The file that the notes folder gave a note, or would give it."""
    ending = f"-{note.pk.hex[:8]}.md"
    return next(folder.glob(f"*{ending}"), folder / f"{slugify(note.title, allow_unicode=True)}{ending}")
