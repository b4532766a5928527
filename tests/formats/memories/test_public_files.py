from datetime import UTC
from zipfile import ZipFile

import pytest

from memoryapp.formats.memories.sources import read_bytes, read_path
from tests.support.data import shared_data

FILES = shared_data("memory")


@pytest.mark.parametrize(
    ("name", "format", "count"),
    [
        ("claude-code-auto-memory.zip", "claude-code", 14),
        ("claude-code-flat-MEMORY.md", "markdown", 19),
        ("mcp-fork-object-observations.jsonl", "mcp-memory", 291),
        ("mcp-memory-extra-fields.jsonl", "mcp-memory", 408 + 106),
        ("sample-AGENTS.md.txt", "markdown", 11),
        ("sample-CLAUDE.md.txt", "markdown", 22),
    ],
)
def test_real_files_give_a_note_for_each_topic_section_or_observation(name, format, count):
    reading = read_path(FILES / name, zone=UTC)
    assert (reading.format, sum(not entry.doubt for entry in reading.entries)) == (format, count)


@pytest.mark.parametrize(
    "name", ["claude-code-flat-MEMORY.md", "sample-AGENTS.md.txt", "sample-CLAUDE.md.txt"]
)
def test_no_line_of_a_real_document_is_lost(name):
    entries = read_path(FILES / name, zone=UTC).entries
    imported = "\n".join(entry.text for entry in entries)
    lines = map(str.strip, (FILES / name).read_text(encoding="utf-8").splitlines())
    assert [line for line in lines if line not in imported and not line.startswith(("#", "---"))] == []


def test_a_real_graphs_procedure_is_one_note_with_its_steps_in_order():
    entries = read_path(FILES / "mcp-fork-object-observations.jsonl", zone=UTC).entries
    [steps] = [entry.text for entry in entries if entry.title == "Publishing Process"]
    assert steps.index("verify-publish") < steps.index("Update CHANGELOG") < steps.index("with npm publish")


@pytest.mark.parametrize(("name", "count"), [("entireio", 34), ("obsessiondb", 11)])
def test_a_real_claude_md_is_its_sections_word_for_word_each_with_its_own_title(name, count):
    with ZipFile(shared_data("history") / f"{name}.zip") as archive:
        data = archive.read("CLAUDE.md")
    entries = read_bytes(data, "CLAUDE.md", zone=UTC).entries
    text = "\n".join(line.rstrip() for line in data.decode().splitlines())
    assert len({entry.title for entry in entries}) == len(entries) == count
    assert [entry.title for entry in entries if entry.text not in text] == []
