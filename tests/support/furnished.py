"""A memory with one of everything, and every route of the app, for tests that walk them all."""

import itertools
import re
from contextlib import suppress
from datetime import UTC

from django.urls import URLResolver, get_resolver
from django.urls.converters import IntConverter, UUIDConverter

from memoryapp.accounts.tokens import create_token
from memoryapp.chat.turns import request_compaction
from memoryapp.formats.memories.sources import read_bytes
from memoryapp.memory.agents import writes
from memoryapp.memory.agents.types import Caller
from memoryapp.memory.categories import add_category
from memoryapp.memory.clearing import delete_category
from memoryapp.memory.importing.previews import store_preview
from memoryapp.memory.notes import edit_note
from memoryapp.memory.projects import add_project
from memoryapp.models.ownership import rows_by_table
from tests.support.chats import Chat, is_summary_request, remembers
from tests.support.notes import USER, save


def furnish(memory, model_server, word):
    """Puts `word` into every kind of text that a person or a model can write.

    Call it before `site` starts, whose own runner would race this one for the chat's turns.
    """
    model_server.connect(memory)
    project = add_project(memory=memory, name=f"Kiln {word}", path=f"/repos/{word}")
    category = add_category(memory=memory, name=f"C {word}", guidance=f"Guidance {word}")
    note = save(memory, f"Ferry first {word}", title=f"Title {word}", category=category)
    edit_note(note=note, actor=USER, text=f"Ferry second {word}")
    save(memory, f"Ferry in a project {word}", project=project, send="relevant")
    gone = add_category(memory=memory, name=f"D {word}")
    save(memory, f"Deleted {word}", category=gone)
    delete_category(category=gone, actor=USER)

    agent, _ = create_token(memory=memory, name=f"A {word}")
    writes.remember(caller=Caller(agent), text=f"Ferry second proposal {word}", quote=f"Quote {word}")
    memory.gateways.create(name="private", url=model_server.url(), project=project)
    store_preview(
        memory=memory, reading=read_bytes(f"[2025-02-11] - Imported {word}".encode(), zone=UTC), label=word
    )

    chat = Chat(memory, project)
    for number in range(4):
        model_server.script(f"Answer {word}\n\n" + "Filler. " * 200)
        chat.say(f"Always say {word} about ferry {number}.")
    model_server.script(lambda request: f"Summary {word}" if is_summary_request(request) else "Done")
    request_compaction(conversation=chat.conversation)
    chat.run()
    model_server.script(remembers(f"Likes {word}"))
    chat.say(f"Remember this: Likes {word}")
    assert chat.conversation.compactions.exists()


def routes(urlconf=None):
    """Each route as ("/notes/<note_id>/", {"note_id": converter})."""

    def walk(patterns, prefix, converters):
        for entry in patterns:
            route = prefix + re.sub(r"<\w+:", "<", str(entry.pattern))
            known = converters | entry.pattern.converters
            if isinstance(entry, URLResolver):
                yield from walk(entry.url_patterns, route, known)
            else:
                yield route, known

    return list(walk(get_resolver(urlconf).url_patterns, "/", {}))


def ids_by_table(memory):
    tables = rows_by_table(memory).items()
    ids = {model._meta.model_name: list(rows.values_list("pk", flat=True)) for model, rows in tables}
    return {table: pks for table, pks in ids.items() if pks and not isinstance(pks[0], int)}


def addresses(route, converters, ids):
    """The route, filled in with these rows. An id that names no table is tried with a row of each."""

    def values(name, converter):
        if isinstance(converter, UUIDConverter) or name.endswith("_id"):
            with suppress(StopIteration):
                return next(pks for table, pks in ids.items() if table.endswith(name.removesuffix("_id")))[:4]
            return [pks[0] for pks in ids.values()]
        return [1] if isinstance(converter, IntConverter) else ["unknown"]

    for chosen in itertools.product(*itertools.starmap(values, converters.items())):
        filled = dict(zip(converters, chosen, strict=True))
        yield re.sub(r"<(\w+)>", lambda match, filled=filled: str(filled[match[1]]), route)
