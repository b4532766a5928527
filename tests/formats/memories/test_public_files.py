from datetime import UTC

import pytest

from memoryapp.formats.memories.sources import read_path
from tests.support.data import shared_data

FILES = shared_data("memory")


@pytest.mark.parametrize(
    ("name", "format", "count"),
    [
        ("claude-code-auto-memory.zip", "claude-code", 13),
        ("claude-code-flat-MEMORY.md", "markdown", 124),
        ("mcp-fork-object-observations.jsonl", "mcp-memory", 291),
        ("mcp-memory-extra-fields.jsonl", "mcp-memory", 408 + 106),
        ("sample-AGENTS.md.txt", "markdown", 40),
        ("sample-CLAUDE.md.txt", "markdown", 75),
    ],
)
def test_real_files_give_a_note_for_each_topic_bullet_or_observation(name, format, count):
    reading = read_path(FILES / name, zone=UTC)
    assert (reading.format, sum(not entry.doubt for entry in reading.entries)) == (format, count)


@pytest.mark.parametrize(
    "name", ["claude-code-flat-MEMORY.md", "sample-AGENTS.md.txt", "sample-CLAUDE.md.txt"]
)
def test_no_line_of_a_real_document_is_lost(name):
    imported = "\n".join(entry.text for entry in read_path(FILES / name, zone=UTC).entries)
    lines = (FILES / name).read_text(encoding="utf-8").splitlines()[1:]
    # A bullet loses its mark, and a bold line or a lead-in becomes a heading.
    words = [line.replace("**", "").lstrip("#- ").rstrip(": ") for line in lines]
    assert [line for line in words if line not in imported.replace("**", "")] == []


def test_a_real_graphs_procedure_is_one_note_with_its_steps_in_order():
    entries = read_path(FILES / "mcp-fork-object-observations.jsonl", zone=UTC).entries
    [steps] = [entry.text for entry in entries if entry.title == "Publishing Process"]
    assert steps.index("verify-publish") < steps.index("Update CHANGELOG") < steps.index("with npm publish")
