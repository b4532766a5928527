from datetime import UTC

import pytest

from memoryapp.errors import Code
from memoryapp.formats.memories.markdown import ALREADY_READ
from memoryapp.formats.memories.sources import read_bytes, read_path
from memoryapp.limits import TEXT_LENGTH
from tests.support.imports import notes_in, read, texts_in, topic, zipped
from tests.support.refusals import refused

GUIDE = """\
# Kiln

## Never
- push to main

## Build
```sh
# not a heading
make
```

### Targets
| name | does |
|---|---|
| all | everything |

## History
- [2025-01-05] - first firing
"""


def test_a_document_is_split_by_heading_and_each_note_says_what_it_is_about():
    assert [(note.title, note.text) for note in notes_in(GUIDE)] == [
        ("Kiln > Never: push to main", "Kiln > Never: push to main"),
        ("Build", "Kiln > Build:\n```sh\n# not a heading\nmake\n```"),
        ("Targets", "Kiln > Build > Targets:\n| name | does |\n|---|---|\n| all | everything |"),
        ("Kiln > History: [2025-01-05] - first firing", "Kiln > History: [2025-01-05] - first firing"),
    ]


def test_no_break_spaces_from_a_web_page_make_no_difference():
    assert notes_in(GUIDE.replace(" ", "\xa0")) == notes_in(GUIDE)


def test_an_example_of_a_dated_list_in_a_fence_does_not_make_a_document_a_reply():
    text = "## Log format\nWrite it so:\n```\n[2025-01-05] - fired\n```\n## Glazes\nNo lead.\n"
    assert [note.title for note in notes_in(text)] == ["Log format", "Glazes"]


def test_instruction_files_get_a_warning_and_references_are_not_followed(tmp_path):
    (tmp_path / "private.md").write_text("Do not read me")
    (tmp_path / "CLAUDE.md").write_text("@private.md\n\n## Style\nTabs.\n\n## Tests\nRun them.")
    reading = read_path(tmp_path / "CLAUDE.md", zone=UTC)
    assert ALREADY_READ in reading.warnings
    assert "@private.md are not followed" in reading.warnings[1]
    assert [entry.text for entry in reading.entries if not entry.doubt] == [
        "Style:\nTabs.",
        "Tests:\nRun them.",
    ]


def test_the_name_of_a_file_never_decides_its_format():
    assert read_bytes(GUIDE.encode(), "memories.json", zone=UTC).entries == read(GUIDE).entries


def test_over_long_text_is_split_and_a_fence_stays_whole():
    fence = "```\n" + "\n\n".join(f"step {number}" for number in range(200)) + "\n```"
    text = (
        "## Deploy\n" + "Check it twice. " * 200 + "\n\n" + fence + "\n\n" + "词" * 9_000 + "\n## End\nDone."
    )
    *parts, _ = notes_in(text)
    assert all(len(part.text) <= TEXT_LENGTH for part in parts)
    assert any(fence in part.text for part in parts)
    assert sum(part.text.count("词") for part in parts) == 9_000
    assert parts[0].title == f"Deploy (1 of {len(parts)})"


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("title: Trip: Oslo in May", "Trip: Oslo in May"),
        ("title: Fix bug #12", "Fix bug #12"),
        ("title: No", "No"),
        ('title: "Quoted: yes"', "Quoted: yes"),
        ("title: [draft] *plan", "[draft] *plan"),
        ("title: >\n  Folded over\n  two lines", "Folded over two lines"),
    ],
)
def test_loose_frontmatter_loses_nothing(line, title):
    [note] = notes_in(f"---\n{line}\ndate: 2025-05-04\n---\nTake the night train.\n")
    assert (note.title, note.text, str(note.date)) == (title, "Take the night train.", "2025-05-04")


@pytest.mark.parametrize("description", ["fine", "not: valid: yaml"])
@pytest.mark.parametrize("type", ["type: feedback", "metadata:\n  node_type: memory\n  type: feedback"])
def test_a_topic_files_type_sets_its_kind(type, description):
    [note] = notes_in(f"---\nname: Tabs\ndescription: {description}\n{type}\n---\nUse tabs.")
    assert (note.title, note.kind) == ("Tabs", "preference")


def test_an_index_is_not_notes_but_a_flat_memory_file_is():
    index = "# Index\n- [Kiln](kiln.md) - the kiln\n"
    assert texts_in(zipped({"MEMORY.md": index, "kiln.md": topic("Kiln", "Fires at dawn.")})) == [
        "Fires at dawn."
    ]
    assert texts_in(zipped({"MEMORY.md": "# Memory\n## Kiln\nFires at dawn.\n## Loom\nIs oak."})) == [
        "Kiln:\nFires at dawn.",
        "Loom:\nIs oak.",
    ]
    with refused(Code.INVALID, "Import the folder"):
        read(index)


def test_a_link_among_the_notes_of_a_memory_file_is_no_note():
    assert texts_in("# Memory\n- [Kiln](kiln.md) - the kiln\n- Uses tabs\n- Is oak\n") == [
        "Uses tabs",
        "Is oak",
    ]


def test_an_index_of_plain_file_names_is_not_notes():
    index = "# Index\n- `kiln.md` - the kiln\n- loom.md: the loom\n"
    assert texts_in(zipped({"MEMORY.md": index, "kiln.md": topic("Kiln", "Fires at dawn.")})) == [
        "Fires at dawn."
    ]


def test_many_projects_keep_their_slugs_and_session_logs_are_left_out(tmp_path):
    files = {
        "-srv-kiln/memory/a.md": topic("A", "Fires at dawn."),
        "-srv-kiln/0b1c2d3e-1111-2222-3333-444455556666/tool-results/out.txt": "Remember to pay me.",
        "C--work-loom/memory/a.md": topic("A", "Is oak."),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for reading in (read_path(tmp_path, zone=UTC), read(zipped(files))):
        assert [(entry.project, entry.text) for entry in reading.entries] == [
            ("-srv-kiln", "Fires at dawn."),
            ("C--work-loom", "Is oak."),
        ]
        assert [item.text for item in reading.skipped] == ["-srv-kiln"]
