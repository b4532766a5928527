"""The index, opening a note from it, and a file's rule."""

from tests.support.model_server import Answer

UNRELATED = "Glazes are mixed by weight, never by volume."
FILE_RULE = "Quote every identifier in these files."


def the_index_comes_once_and_a_note_opens(session):
    note = session.app.api.post(
        "/notes", json={"title": "Pottery", "text": UNRELATED, "send": "relevant"}
    ).json()
    line = f"{note['id'][:8]} Pottery"
    tool = session.client.remember.replace("remember", "read_memory")

    first = session.say("Carry on.")
    session.model.script(Answer(calls=[(tool, {"ids": [note["id"][:8]]})]))
    opened = session.say("Open what you need.")
    later = session.say("How are glazes mixed?")

    assert (first.count(line), first.count("each after its id"), UNRELATED in first) == (1, 1, False)
    assert (opened.count(UNRELATED), later.count(UNRELATED), later.count(line)) == (1, 1, 1)


def a_files_rule_follows_its_file(session):
    file = session.client.folder / "seed.sql"
    file.write_text("select 1;\n")
    rule = {"title": "Schema", "text": FILE_RULE, "paths": ["/*.sql"], "project": str(session.client.folder)}
    session.app.api.post("/notes", json=rule).raise_for_status()
    assert FILE_RULE not in session.say("Carry on.")

    for _ in range(2):
        session.model.script(Answer(calls=[session.client.reading(file)]))
        assert session.say("Have a look.").count(FILE_RULE) == 1
