import pytest

from memoryapp.formats.memories import doubts
from tests.support.imports import notes_in, read, texts_in


def test_a_pages_buttons_are_offered_unticked():
    text = "ChatGPT said:\n\nInstructions\n\nPlaintext\nCopy code\n[2025-01-01] - Be brief.\n"
    assert [(note.kind, note.text) for note in notes_in(text)] == [("preference", "Be brief.")]
    assert [entry.doubt for entry in read(text).entries if entry.doubt] == [doubts.CONTROL] * 3


def test_the_settings_dialog_around_pasted_memories_is_not_imported():
    text = "Saved memories\nChatGPT tries to remember most of your chats.\nHas a dog.\nRows.\nDelete all\n"
    assert texts_in(text) == ["Has a dog.", "Rows."]


def test_a_word_in_a_plain_list_is_not_taken_for_a_button():
    assert texts_in("Python\nMarkdown\nRust") == ["Python", "Markdown", "Rust"]


def test_entries_that_a_page_ran_together_come_apart():
    notes = notes_in("Instructions\n\n[2025-01-01] - Be brief. [unknown] - Use tabs. [2025-01-03] - Ask.")
    assert [(str(note.date), note.text) for note in notes] == [
        ("2025-01-01", "Be brief."),
        ("None", "Use tabs."),
        ("2025-01-03", "Ask."),
    ]


@pytest.mark.parametrize("text", ["Dates logs, e.g. [2025-02-02] - Rain", "Named it [2025-02-02] - a.csv"])
def test_a_date_inside_an_entry_does_not_split_it(text):
    assert texts_in(f"[unknown] - {text}") == [text]


def test_a_list_that_kept_its_line_breaks_is_not_split_further():
    assert len(texts_in("[unknown] - Her log began so. [2025-02-02] - Rain\n[unknown] - Rows.")) == 2


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_numbered_memory_keeps_the_bullets_that_it_introduces(gap):
    text = f"1. [2024-05-03]. The novel has:{gap}- Thaw\n- Flood\n\n2. [2024-05-04]. Rows."
    assert texts_in(text) == [f"The novel has:{gap}- Thaw\n- Flood", "Rows."]


def test_a_dated_entry_keeps_its_subheading():
    (note,) = notes_in("## Projects\n### Tidebook\n[2025-01-01] - Uses Rust")
    assert (note.title, note.text) == ("Tidebook: Uses Rust", "Tidebook: Uses Rust")


def test_a_table_of_memories_gives_a_note_for_each_row():
    text = "Here you go:\n\n| Date | Memory |\n|---|:--|\n| 2025-01-01 | Types a \\| b |\n| unknown | Rows |"
    assert [(str(note.date), note.text) for note in notes_in(text)] == [
        ("2025-01-01", "Types a | b"),
        ("None", "Rows"),
    ]


def test_a_tables_other_columns_are_named():
    reading = read("| Date | Memory | Mood |\n|---|---|---|\n| 2025-01-01 | Rows | Glad |")
    assert reading.warnings == ["These columns are not imported: Mood."]


def test_any_other_table_stays_whole():
    text = "| Host | Memory |\n|---|---|\n| kiln | 8 GB |\n| loom | 4 GB |"
    assert texts_in(text) == [text]


def test_a_heading_may_count_its_entries():
    notes = notes_in("**1. Preferences** (1 entry)\n[unknown] - Be brief.")
    assert [(note.kind, note.text) for note in notes] == [("preference", "Be brief.")]


@pytest.mark.parametrize("rule", ["Let me know before deleting files", "If you need a date format, use ISO"])
def test_a_last_line_that_gives_a_rule_is_no_sign_off(rule):
    assert texts_in(f"[unknown] - Rows.\n{rule}") == ["Rows.", rule]


def test_the_template_line_of_an_export_request_is_no_memory():
    assert texts_in("[date saved, if available] - memory content\n[unknown] - Rows.") == ["Rows."]


def test_a_reply_printed_by_python_is_read_like_its_json():
    printed = str({"results": [{"memory": "Rows on Ira's boat", "metadata": None}], "next": None})
    assert texts_in(printed) == ["Rows on Ira's boat"]


def test_a_damaged_line_of_an_array_costs_that_line():
    text = '[\n{"memory": "one"},\n{"memory": "tw\n{"memory": "three"}\n]\n'
    assert texts_in(text) == ["one", "three"]
    assert [item.reason for item in read(text).skipped] == ["Line 3 is not valid JSON: it is cut off."]
