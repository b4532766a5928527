import pytest

from memoryapp.errors import Code
from memoryapp.formats.memories import doubts
from tests.support.imports import REPLY, dated_texts_in, notes_in, read, texts_in
from tests.support.refusals import refused


def test_a_reply_gives_its_memories_and_offers_the_rest_unticked():
    reading = read(REPLY)
    assert reading.format == "assistant-reply"
    assert [(note.kind, str(note.date), note.text) for note in notes_in(REPLY)] == [
        ("preference", "2024-11-03", "Use metric units - no inches."),
        ("fact", "None", "Rows on the Vltava."),
        ("fact", "None", "Tidebook: its logs are called [YYYY-MM-DD] - port.csv"),
    ]
    assert [entry.doubt for entry in reading.entries if entry.doubt] == [
        doubts.REMARK,
        doubts.PLACEHOLDER,
        doubts.REMARK,
    ]


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", " \n").encode(),
        lambda text: text.replace(" ", "\xa0").encode(),
        lambda text: text.replace("é", "e\u0301").encode(),
    ],
)
def test_encodings_and_line_ends_make_no_difference(encode):
    text = REPLY.replace("Rows", "Café – “rows”")
    assert notes_in(encode(text)) == notes_in(text)


def test_a_file_in_two_encodings_is_refused_rather_than_garbled():
    data = "[unknown] - Née à Genève\n".encode() + "[unknown] - Café noir\n".encode("cp1252")
    with refused(Code.INVALID, "see line 1. Save the file as UTF-8"):
        texts_in(data)


@pytest.mark.parametrize("word", ["École", "Gdańsk", "Plzeň", "A → B", "Tea 🍵"])
def test_a_stray_byte_does_not_garble_the_rest_unnoticed(word):
    with refused(Code.INVALID, "see line 2. Save the file as UTF-8"):
        texts_in(b"- It\x92s late\n" + f"- {word}\n".encode())


def test_zero_bytes_do_not_turn_a_file_into_another_script():
    with refused(Code.INVALID, "zero bytes"):
        texts_in("- Née à Genève, aime le\0 c\0afé\n- Rows on the river every day\n")


@pytest.mark.parametrize(
    "heading",
    [
        *(
            "# Preferences",
            "###### Preferences",
            "## 5. Preferences",
            "**Preferences**",
            "**5. Preferences:**",
        ),
        *(
            "5. **Preferences**",
            "PREFERENCES",
            "[Preferences]",
            "[PREFERENCES]",
            "Preferences:",
            "5) Preferences",
        ),
        *(
            "=== PREFERENCES ===",
            "Preferences\n-----------",
            "======\nPREFERENCES\n======",
            "## 🎯 Preferences",
        ),
        *(
            "--- Preferences ---",
            "__Preferences__",
            "## Custom Instructions",
            "#Preferences",
            "- **Preferences**",
        ),
        *("## Präferenzen", "【Preferences】", "V. PREFERENCES", "Preferences (how I should answer):"),
    ],
)
def test_headings_of_every_style_set_the_kind(heading):
    text = f"## Identity\n[unknown] - Has a cat.\n\n---\n{heading}\n[unknown] - Be brief.\n"
    assert [(note.kind, note.text) for note in notes_in(text)] == [
        ("fact", "Has a cat."),
        ("preference", "Be brief."),
    ]


@pytest.mark.parametrize("heading", ["## Hobbies", "TRAVEL", "Pets", "6. Pet Care", "**Pets**", "[Pets]"])
def test_any_other_heading_ends_the_section_before_it(heading):
    text = f"## Preferences\n[unknown] - Be brief.\n\n{heading}\n[unknown] - Has a cat.\n"
    assert [(note.kind, note.text.rpartition(": ")[2]) for note in notes_in(text)] == [
        ("preference", "Be brief."),
        ("fact", "Has a cat."),
    ]


def test_a_line_taken_for_a_heading_is_still_offered():
    reading = read("[unknown] - Has a cat.\nNEVER USE EMOJI\n[unknown] - Has a dog.")
    assert "NEVER USE EMOJI" in [entry.text for entry in reading.entries]


@pytest.mark.parametrize(
    "lead",
    [
        *("[2025-03-14] - ", "- [2025-03-14] - ", "* [2025-03-14] – ", "• [2025-03-14] — ", "[2025-03-14]—"),
        *(
            "[2025-03-14] ",
            "[2025-03-14]: ",
            "12. [2025-03-14]. ",
            "**[2025-03-14]** - ",
            "\\[2025-03-14\\] - ",
        ),
        *(
            "[2025/03/14] - ",
            "[2025-3-14] - ",
            "[14 March 2025] - ",
            "[March 14th, 2025] - ",
            "[14.03.2025] - ",
        ),
        *(
            "[3/14/2025] - ",
            "[2025‑03‑14] − ",
            "[2025-03-14T09:30:00Z] - ",
            "[2025-03-14 09:30] - ",
            "(2025-03-14) ",
        ),
        *("2025-03-14 - ", "- 2025-03-14: ", "[2025-03-14] [long-term] - ", "[recent] [2025-03-14] - "),
        *("[2025年3月14日] - ", "  [2025-03-14]  -  ", "`[2025-03-14]` - ", "> [2025-03-14] - "),
    ],
)
def test_dates_bullets_and_dashes_of_every_style_are_taken_off(lead):
    assert dated_texts_in(f"{lead}Likes pears - ripe ones.") == [("Likes pears - ripe ones.", "2025-03-14")]


@pytest.mark.parametrize(
    "tag", ["unknown", "Unknown", "date unknown", "no date", "N/A", "long-term", "????-??-??"]
)
def test_an_undated_entry_has_no_date(tag):
    [note] = notes_in(f"[{tag}] - Likes pears.")
    assert (note.text, note.date, note.unclear_date) == ("Likes pears.", None, "")


@pytest.mark.parametrize(
    "written",
    [
        "03/04/2025",
        "2025-03",
        "March 2025",
        "2024",
        "2025-03-XX",
        "~2024",
        "early 2025",
        "2. Januar 2025",
        "2025-02-30",
    ],
)
def test_a_date_that_names_no_single_day_is_not_guessed(written):
    [note] = notes_in(f"[{written}] - Likes pears.")
    assert (note.text, note.date, note.unclear_date) == ("Likes pears.", None, written)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "[work] Stand-up is at nine",
            "[x] Renewed the passport",
            "[ ] Renew the visa",
            "[2025 budget] is frozen",
        ),
        *("[2025-01-05](https://example.org/log) is the log", "-5 degrees is too cold", ".NET is the stack"),
        *("[2024-01-01] is when the lease began", "--force is banned", "June 2025: moved house"),
    ],
)
def test_only_the_leading_date_is_taken_off(text):
    assert texts_in(f"- [2025-03-14] - {text}") == [text]


def test_tags_links_and_checkboxes_are_not_dates():
    lines = ["[work] Stand-up is at nine", "[x] Renewed the passport", "[Guide](https://example.org) is good"]
    assert dated_texts_in("\n".join(f"- {line}" for line in lines)) == [(line, None) for line in lines]


def test_plain_lines_among_dated_ones_are_notes():
    text = "Likes tea\n[2025-01-02] - Has a cat.\nSings.\n\n[unknown] - Has a dog.\n\nI have two bikes.\n"
    assert texts_in(text) == ["Likes tea", "Has a cat.", "Sings.", "Has a dog.", "I have two bikes."]


def test_a_reply_with_no_dates_is_still_one_note_a_line():
    text = (
        "Here you go:\n\n## Instructions\n- Be brief.\n- Use Dutch.\n\n## Identity\nHas a cat.\nHas a dog.\n"
    )
    assert texts_in(text) == ["Be brief.", "Use Dutch.", "Has a cat.", "Has a dog."]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Sure! I looked through everything.", "That's all I have stored. Anything else?"),
        ("Ich habe Folgendes gespeichert:", "---\nDas ist alles."),
        ("I've gone through my memory and found these.", "This is the complete set."),
        ("", "Let me know if you want changes.\n\n- I can add more\n- I can remove some"),
        ("", "**This is the complete set**"),
        ("", "I don't have any other stored memories about you."),
    ],
)
@pytest.mark.parametrize("fence", ["", "```"])
def test_remarks_around_the_list_are_not_memories(before, after, fence):
    text = f"{before}\n\n{fence}\n## Identity\n[unknown] - Has a cat.\n{fence}\n\n{after}\n"
    assert texts_in(text) == ["Has a cat."]


@pytest.mark.parametrize("fence", ["", "```"])
def test_banners_are_not_memories(fence):
    text = (
        f"{fence}\n=====\nUSER MEMORY EXPORT\nGenerated: 2026-03-02\n=====\n1. INSTRUCTIONS\n"
        "[unknown] - Be brief.\n=====\nPart two of two.\n=====\n2. IDENTITY\n[unknown] - Has a cat.\n\n"
        f"END OF EXPORT\n{fence}"
    )
    assert texts_in(text) == ["Be brief.", "Has a cat."]


def test_talk_about_the_list_is_told_from_plain_lines_without_headings():
    text = "I found two saved memories.\n\n[unknown] - Has a cat.\nThis is my first pet and all is well.\n\n"
    assert texts_in(text + "Nothing else is stored.") == [
        "Has a cat.",
        "This is my first pet and all is well.",
    ]


def test_each_section_may_have_its_own_fence_and_the_last_may_be_cut_off():
    text = "## Instructions\n```\n[unknown] - Be brief.\n```\n## Identity\n```\n[unknown] - Has a cat."
    assert [(note.kind, note.text) for note in notes_in(text)] == [
        ("preference", "Be brief."),
        ("fact", "Has a cat."),
    ]


def test_what_runs_on_stays_with_its_entry():
    text = (
        "```\n[unknown] - Packs for a trip:\n  - boots\n  - a map\n"
        "[unknown] - Wants every long answer to open with a summary of two lines and\nthen the details.\n"
        "[unknown] - Runs the tests with:\n```sh\n# all of them\n\nmake test\n```\n"
        "[unknown] - Has a cat.\n```"
    )
    assert texts_in(text) == [
        "Packs for a trip:\n- boots\n- a map",
        "Wants every long answer to open with a summary of two lines and then the details.",
        "Runs the tests with:\n```sh\n# all of them\n\nmake test\n```",
        "Has a cat.",
    ]


def test_a_heading_that_is_the_subject_goes_with_its_lines():
    assert texts_in("Allergic to:\n- nuts\n- wasps") == ["Allergic to: nuts", "Allergic to: wasps"]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "None",
            "N/A",
            "(none stored)",
            "No instructions stored.",
            "No stored instructions.",
            "Nothing saved yet.",
        ),
        *(
            "No preferences have been recorded in memory.",
            "I don't have any stored career information.",
        ),
        *("No information available for this category.", "No entries.", "No career information is stored."),
        *("User asked to export all stored memories.", "Export all of my stored memories and any context."),
        *doubts.PROMPT.splitlines(),
    ],
)
def test_placeholders_and_echoes_are_offered_unticked(text):
    [entry] = read(f"[unknown] - {text}").entries
    assert entry.doubt in (doubts.PLACEHOLDER, doubts.ECHO)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "No emoji in answers.",
            "No stored procedures in SQL.",
            "No personal information should be shared.",
        ),
        *(
            "Not available on Fridays.",
            "Is building a tool to export memories.",
            "None of the cats like fish.",
        ),
        *(
            "No known allergies.",
            "Nothing spicy.",
            "Wants exports as CSV.",
            "No customer data is stored in the US.",
        ),
        *("Sure-footed on ice.", "Here is where the keys are kept: the shed."),
    ],
)
def test_real_memories_that_sound_like_them_are_kept(text):
    assert texts_in(f"[unknown] - {text}") == [text]


def test_geminis_evidence_gives_the_date_and_is_no_note():
    text = (
        "1. Demographics Information:\n* The user lives in Ghent.\n"
        '    * Evidence: User said "here in Ghent". Date: [2025-04-09].\n\n'
        "**5. Instructions**\n* Answer in Dutch.\n    * Evidence: “Dutch, please.” Date: [unknown].\n\n"
        "Imported from: Gemini\n"
    )
    assert dated_texts_in(text) == [("The user lives in Ghent.", "2025-04-09"), ("Answer in Dutch.", None)]
    assert [note.kind for note in notes_in(text)] == ["fact", "preference"]
    assert len(read(text).skipped) == 2


def test_chatgpts_numbered_list():
    text = "# Model Set Context\n\n1. [2024-05-02]. Has a cat.\n\n2. [2024-06-11]. Learns Czech.\n"
    assert dated_texts_in(text) == [("Has a cat.", "2024-05-02"), ("Learns Czech.", "2024-06-11")]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_paragraphs_pasted_from_settings_are_a_note_each(gap):
    paragraphs = ["Has a cat, a dog and a hen.", "Learns Czech. Finds it hard.", "Lives in Ghent, Belgium."]
    assert texts_in(gap.join(paragraphs)) == paragraphs
