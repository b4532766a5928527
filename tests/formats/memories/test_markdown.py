from datetime import UTC

import pytest

from memoryapp.errors import Code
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


def sections(text, name=""):
    entries = read_bytes(text.encode(), name, zone=UTC).entries
    return [(entry.title, entry.text) for entry in entries if not entry.doubt]


def test_a_document_is_its_sections_word_for_word():
    assert sections(GUIDE) == [
        ("Kiln > Never", "## Never\n- push to main"),
        ("Kiln > Build", "## Build\n```sh\n# not a heading\nmake\n```"),
        ("Build > Targets", "### Targets\n| name | does |\n|---|---|\n| all | everything |"),
        ("Kiln > History", "## History\n- [2025-01-05] - first firing"),
    ]
    assert {(note.kind, note.send, note.category) for note in notes_in(GUIDE)} == {("fact", "", "")}
    assert sections(f"---\ndescription: firing\n---\n{GUIDE}") == sections(GUIDE)


def test_a_title_has_its_parents_only_where_it_says_too_little_or_is_used_twice():
    text = (
        "## Kiln\n### How to load it\nLow.\n### When it is cold\nWait.\n## Wheel\n### When it is cold\nOil."
    )
    assert [title for title, _ in sections(text)] == [
        "How to load it",
        "Kiln > When it is cold",
        "Wheel > When it is cold",
    ]


def test_a_files_name_is_no_title_and_bold_lines_stay_in_their_section():
    review = "**Needed:**\n- Glazes\n\n**Optional:**\n- Typos"
    assert sections(f"# CLAUDE.md\n\nA kiln's log.\n\n## Review\n\n{review}\n") == [
        ("A kiln's log", "A kiln's log."),
        ("Review", f"## Review\n\n{review}"),
    ]


@pytest.mark.parametrize(
    "steps",
    ["**In order:**\n\n### Dry\n\nA day.\n\n### Heat\n\nSlowly.", "### Step 1\nDry.\n### Step 2\nHeat."],
)
def test_a_procedure_keeps_its_steps(steps):
    assert sections(f"## Firing\n\n{steps}\n\n## Clay\nWedge it.") == [
        ("Firing", f"## Firing\n\n{steps}"),
        ("Clay", "## Clay\nWedge it."),
    ]


def test_subsections_stay_under_a_heading_that_forbids_them():
    forbidden = "## Never\n### Open a hot kiln\nAt night.\n### Wet a hot kiln\nEver."
    assert texts_in(f"{forbidden}\n## Clay\nWedge it.")[0] == forbidden


def test_comments_are_listed_and_are_no_notes_but_in_code():
    code = "Write `<!-- a -->`:\n```\n<!-- b -->\n```"
    text = f"# Tools\n- Use oak.<!--?-->\n<!--\n## Before\n\n- Use pine.\n-->\n{code}\n<!-- open\n## Old"
    assert sections(text) == [("Tools", f"# Tools\n- Use oak.\n{code}")]
    assert len(read(text).skipped) == 3


def test_an_instruction_file_is_a_document_whatever_its_headings():
    text = "## Instructions\n- Dry it\n- Heat it\n## Projects\n- Jugs"
    assert sections(text, "AGENTS.md") == [
        ("Instructions", "## Instructions\n- Dry it\n- Heat it"),
        ("Projects", "## Projects\n- Jugs"),
    ]


def test_an_index_keeps_its_own_facts():
    index = "# Memory\n- [A](a.md) - a\n- [B](b.md) - b\n\n## Quick facts\n- The kiln is gas.\n"
    assert texts_in(zipped({"MEMORY.md": index, "a.md": topic("A", "Is oak.")})) == [
        "## Quick facts\n- The kiln is gas.",
        "Is oak.",
    ]


def test_no_break_spaces_from_a_web_page_make_no_difference():
    assert notes_in(GUIDE.replace(" ", "\xa0")) == notes_in(GUIDE)


def test_an_example_of_a_dated_list_in_a_fence_does_not_make_a_document_a_reply():
    text = "## Log format\nWrite it so:\n```\n[2025-01-05] - fired\n```\n## Glazes\nNo lead.\n"
    assert [note.title for note in notes_in(text)] == ["Log format", "Glazes"]


def test_the_name_of_a_file_never_decides_its_format():
    assert sections(GUIDE, "memories.json") == sections(GUIDE)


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
        "## Kiln\nFires at dawn.",
        "## Loom\nIs oak.",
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
