"""A note means the same outside its file."""

from datetime import date

import pytest

from memoryapp.errors import Code
from tests.support.imports import dated_texts_in, notes_in, read, texts_in, topic, zipped
from tests.support.refusals import refused


@pytest.mark.parametrize("before", ["", "## Identity\n- Pots\n\n## Career\n- Kilns\n\n"])
def test_a_list_keeps_what_it_is_a_list_of(before):
    assert texts_in(f"{before}Never do any of these to a hot kiln:\n\n- Open it\n- Wet it")[-2:] == [
        "Never do any of these to a hot kiln: Open it",
        "Never do any of these to a hot kiln: Wet it",
    ]


@pytest.mark.parametrize(
    "heading", ["# What I know about you", "Things I remember about you:", "# My memories"]
)
def test_a_numbered_list_of_memories_is_no_procedure(heading):
    assert texts_in(f"{heading}\n1. Has a cat\n2. Has a dog") == ["Has a cat", "Has a dog"]


def test_the_line_that_says_what_the_file_is_for_is_no_note():
    opening = "# CLAUDE.md\n\nThis file provides guidance to agents working in this repository.\n\n"
    assert texts_in(f"{opening}## Kiln\n- Is hot") == ["## Kiln\n- Is hot"]


def test_numbers_are_steps_only_under_what_they_are_for():
    assert texts_in("To fire:\n\n1. Dry\n2. Heat") == ["To fire:\n1. Dry\n2. Heat"]
    assert texts_in("1. Has a cat\n2. Has a dog") == ["Has a cat", "Has a dog"]


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("Firing Process", ["Dry", "Heat"]),
        ("How to fire", ["Dry", "Heat"]),
        ("Firing", ["Step 1: Dry", "Step 2: Heat"]),
    ],
)
def test_an_entitys_steps_stay_in_order(name, steps):
    entity = {"name": name, "observations": [{"text": step} for step in steps]}
    assert texts_in([entity]) == [f"{name}:\n- {steps[0]}\n- {steps[1]}"]


def test_a_files_name_and_a_replys_subheading_say_who_it_is_about():
    assert texts_in("---\nname: Ada\ndescription: Aunt\n---\nAvoids nuts") == ["Ada: Avoids nuts"]
    assert texts_in("## Projects\n### Tidebook\n[unknown] - Uses Redis") == ["Tidebook: Uses Redis"]


def test_a_topic_file_stays_whole_and_its_description_says_when_to_use_it():
    body = "## Rules\n- Dry it\n- Heat it\n\n**Why:** it cracks."
    [note] = notes_in(topic("Firing", body))
    assert (note.title, note.text, note.use_when) == ("Firing", body, "About Firing")


@pytest.mark.parametrize(
    "field",
    [
        "globs: **/*.{ts,tsx},docs/*.md\nalwaysApply: false",
        'globs: "**/*.{ts,tsx}, docs/*.md"',
        "globs: [**/*.{ts,tsx}, docs/*.md]",
        'description: a: b: c\nglobs: ["**/*.{ts,tsx}", "docs/*.md"]',
        'paths:\n  - "**/*.{ts,tsx}"\n  - docs/*.md',
        'applyTo: "**/*.{ts,tsx},docs/*.md"',
        "paths:\n- **/*.{ts,tsx}\n- 'docs/*.md'",
    ],
)
def test_a_rules_patterns_however_they_are_written(field):
    [note] = notes_in(f"---\n{field}\n---\nUse tabs.")
    assert (note.paths, note.send) == (["**/*.{ts,tsx}", "docs/*.md"], "relevant")


@pytest.mark.parametrize("fields", ["globs: *.py\nalwaysApply: true", "trigger: always_on", 'applyTo: "**"'])
def test_a_rule_that_always_applies_goes_with_every_message(fields):
    [note] = notes_in(f"---\ndescription:\n{fields}\n---\n\nUse tabs.\n")
    assert (note.kind, note.send, note.paths) == ("preference", "always", [])


def test_claudes_memory_files_name_their_subject_and_keep_their_project():
    def file(path, name, description, body=""):
        return {"path": path, "content": f"---\nname: {name}\ndescription: {description}\n---\n{body}"}

    files = [
        file("/people/ada.md", "ada", "Aunt", "- [stated] Avoids nuts\n- [stated] Rows"),
        file("/projects/p1/preferences.md", "preferences", "Tone", "- [stated] Use Czech"),
        file("/projects/p1/index.md", "Loom", "A weaving blog"),
        file("/projects/p2/preferences.md", "preferences", "Tone", "- [stated] Use Greek"),
    ]
    assert [(note.project, note.kind, note.text) for note in notes_in({"memory_files": files})] == [
        ("", "fact", "Ada (Aunt): Avoids nuts"),
        ("", "fact", "Ada (Aunt): Rows"),
        ("Loom", "preference", "Use Czech"),
        ("Loom", "fact", "Loom: A weaving blog"),
        ("p2", "preference", "Use Greek"),
    ]


@pytest.mark.parametrize("value", ["Frankfurt am Main", "Łódź"])
def test_a_key_is_part_of_the_text(value):
    assert texts_in({"memories": [{"key": "home_town", "value": value}]}) == [f"Home town: {value}"]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_memories_in_a_row_each_under_its_frontmatter(gap):
    memories = [("decision", "We use oak."), ("user_preference", "Be brief.\n\n- Very\n- Truly")]
    text = "".join(
        f"---\nid: {kind}\ntype: {kind}\ncategories: \n---\n{body}{gap}" for kind, body in memories
    )
    reading = read(text + "---\nid: cut off")
    assert [(note.kind, note.text) for note in reading.entries] == [
        ("decision", "We use oak."),
        ("preference", memories[1][1]),
    ]
    assert "no closing" in reading.skipped[0].reason


def test_a_last_day_is_kept_and_an_unclear_one_switches_its_note_off():
    reading = read("text,expires\nIn room 4,2026-02-08\nOn leave,soon\nRows,\n")
    assert [(note.expires_on, note.enabled) for note in reading.entries] == [
        (date(2026, 2, 8), True),
        (None, False),
        (None, True),
    ]
    assert "“soon”" in reading.warnings[0]


def test_chatgpts_export_holds_no_memories():
    ratings = [{"conversation_id": "c", "rating": "thumbs_up", "content": "{}"}]
    files = {"conversations.json": [], "message_feedback.json": ratings, "a.txt": "Hi"}
    with refused(Code.INVALID, "no memories. Copy them from"):
        read(zipped(files))
    with refused(Code.INVALID, "chat history"):
        read(ratings)


@pytest.mark.parametrize(
    "table", ["name,kind,date\nCat,fact,2025-01-02\n", "thing;kind\nCat;fact\n", "title, kind\nCat, fact\n"]
)
def test_a_row_is_not_taken_for_a_header_that_lacks_its_text_column(table):
    with refused(Code.INVALID, "no text column"):
        read(table + table.partition("\n")[2].replace("fact", "lesson"))


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["03.04.2025", "24.03.2025"], "2025-04-03"),
        (["03/04/2025", "3/24/2025"], "2025-03-04"),
        (["03/04/2025", "05/05/2025"], None),
        (["03/04/2025", "24/03/2025", "03/24/2025"], None),
        (["45750", "45751.5"], "2025-04-03"),
    ],
)
def test_a_spreadsheets_other_rows_settle_a_dates_order_and_serial_numbers_are_days(cells, first):
    rows = "".join(f"Note {number},{cell}\n" for number, cell in enumerate(cells))
    assert dated_texts_in(f"text,date\n{rows}")[0] == ("Note 0", first)


@pytest.mark.parametrize("heading", ["## {}", "**{}**", "{}:"])
def test_a_dated_list_keeps_every_heading_that_does_more_than_sort_it(heading):
    sections = {
        "Identity": "Rows",
        "Sister": "Avoids nuts",
        "Never": "Fly at night",
        "Tidebook": "Tidebook is slow",
    }
    text = "".join(f"{heading.format(name)}\n[2025-01-02] - {line}\n\n" for name, line in sections.items())
    assert texts_in(f"# Memory export for Ada\n\n{text}") == [
        "Rows",
        "Sister: Avoids nuts",
        "Never: Fly at night",
        "Tidebook is slow",
    ]


def test_a_dated_list_keeps_the_headings_above_its_own():
    assert texts_in("## Projects\n### Loom\n#### Never\n[unknown] - Rebase") == ["Loom > Never: Rebase"]


def test_a_line_over_bullets_heads_them_without_a_colon():
    text = "About me:\n- Rows\n\nThings to never do\n- Call after ten"
    assert texts_in(text) == ["Rows", "Things to never do: Call after ten"]
    assert texts_in("- Rows\nSings\n- Has a cat") == ["Rows", "Sings", "Has a cat"]


@pytest.mark.parametrize(
    ("path", "description", "body", "text"),
    [
        (
            "/people/may.md",
            "Aunt",
            "## What she may never do\n- Fly",
            "May (Aunt) > What she may never do: Fly",
        ),
        ("/people/may.md", "Aunt", "- May faint", "May (Aunt): May faint"),
        ("/people/family.md", "Parents", "- Live in Hull", "Family (Parents): Live in Hull"),
        ("/topics/rex.md", "A beagle", "- [inferred] Takes insulin", "Rex (A beagle): Takes insulin"),
        ("/people/bo.md", "Son", "-\xa0[stated]\xa0Rows", "Bo (Son): Rows"),
        ("/profile.md", "The user", "- [stated] Rows", "Rows"),
    ],
)
def test_a_memory_file_on_someone_else_never_reads_as_the_users(path, description, body, text):
    file = {"path": path, "content": f"---\ndescription: {description}\n---\n{body}"}
    assert [(note.kind, note.text) for note in notes_in({"memory_files": [file]})] == [("fact", text)]


@pytest.mark.parametrize("field", ["name", "person", "subject"])
def test_a_record_keeps_who_it_is_about(field):
    rows = {"Ada": "Avoids nuts", "Bo": "Bo rows"}
    table = f"{field},note\n" + "".join(f"{name},{text}\n" for name, text in rows.items())
    records = [{field: name, "note": text} for name, text in rows.items()]
    assert texts_in(table) == texts_in(records) == ["Ada: Avoids nuts", "Bo rows"]


@pytest.mark.parametrize(
    "record",
    [
        {"memory": "In room 4", "expiration_date": "2026-02-08"},
        {"memory": "In room 4", "expiration_date": None, "metadata": {"expires_on": "2026-02-08"}},
        {"name": "Ada", "observations": [{"text": "In room 4", "validUntil": "2026-02-08"}]},
        {"name": "Ada", "observations": ["In room 4"], "expiresAt": "2026-02-08T09:00:00Z"},
        {"from": "Ada", "to": "Room 4", "relationType": "stays_in", "validTo": "2026-02-08"},
    ],
)
def test_a_last_day_is_kept_wherever_a_record_has_it(record):
    assert [note.expires_on for note in notes_in([record])] == [date(2026, 2, 8)]


def test_a_project_in_a_records_metadata_is_kept():
    assert notes_in([{"memory": "Uses Yarn", "metadata": {"project": "Loom"}}])[0].project == "Loom"
