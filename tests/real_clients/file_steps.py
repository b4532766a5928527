"""Instruction files, and a start that is larger than one hook may be."""

IN_FILE = "Kilns are loaded from the back."
IMPORTED = "Shelves are washed after each firing."
ONLY_OURS = "Cones go on the middle shelf."


def first_request(session):
    """Of a new session."""
    earlier = len(session.model.requests)
    session.client.say("Carry on.")
    return next(request.text for request in session.model.requests[earlier:] if request.tool_names)


def no_note_that_the_instruction_file_has(session):
    folder, api = session.client.folder, session.app.api
    own = "CLAUDE.md" if session.client.key == "claude-code" else "AGENTS.md"
    # Only Claude Code follows the import, so the others must get that note from us.
    files = {folder / own: f"# Kiln\n\n{IN_FILE}\n\n@shelves.md\n", folder / "shelves.md": IMPORTED}
    for file, text in files.items():
        file.write_text(text)
    long = [f"Recipe {number}: {'ash and clay, ' * 200}then water." for number in range(8)]
    texts = [IN_FILE, IMPORTED, ONLY_OURS, *long]
    notes = [api.post("/notes", json={"text": text, "send": "always"}).json() for text in texts]

    sent = first_request(session)

    for file in files:
        file.unlink()
    for note in notes:
        api.delete(f"/notes/{note['id']}").raise_for_status()
    assert [sent.count(text) for text in texts] == [1] * len(texts), [sent.count(text) for text in texts]
    assert (f">{IN_FILE}</note>" in sent, f">{ONLY_OURS}</note>" in sent) == (False, True)
