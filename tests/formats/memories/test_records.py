import gzip
import json

import pytest

from memoryapp.errors import Code
from tests.support.imports import dated_texts_in, json_lines, notes_in, read, texts_in, zipped
from tests.support.refusals import refused

SUMMARY = (
    "**Work context**\n\nRepairs organs in Ghent.\n\n**Other instructions**\n\n- Be brief.\n- Use Dutch."
)
MEM0 = [{"id": "1", "memory": "Has a cat", "created_at": "2024-07-20T01:30:36.275141-07:00", "user_id": "a"}]


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: [x], lambda x: zipped({"data/memories.json": [x]})])
def test_claudes_export_bare_in_an_array_or_zipped(wrap):
    export = {
        "conversations_memory": SUMMARY,
        "project_memories": {"0199-abc": "**Purpose**\n\nA pipe catalogue."},
        "memory_files": [{"path": "/people/ada.md", "content": "---\nname: Ada\n---\nAda tunes reeds."}],
    }
    assert [(note.kind, note.project, note.text) for note in notes_in(wrap(export))] == [
        ("fact", "", "Repairs organs in Ghent."),
        ("preference", "", "Be brief."),
        ("preference", "", "Use Dutch."),
        ("fact", "0199-abc", "A pipe catalogue."),
        ("fact", "", "Ada tunes reeds."),
    ]


def test_any_key_of_claudes_export_may_be_missing():
    assert texts_in([{"conversations_memory": None, "project_memories": {"p": "Is oak."}}]) == ["Is oak."]
    assert texts_in({"memory_files": [{"content": "Is oak."}]}) == ["Is oak."]


def test_the_rest_of_claudes_zip_is_listed_and_names_the_projects():
    reading = read(
        zipped(
            {
                "memories.json": [{"project_memories": {"p1": "Is oak."}}],
                "conversations.json": [{"uuid": "c", "name": "Hi", "chat_messages": [{"text": "Hello"}]}],
                "projects.json": [{"uuid": "p1", "name": "Loom", "description": "A loom", "docs": []}],
                "users.json": [{"uuid": "u", "full_name": "A B"}],
            }
        )
    )
    assert [(entry.project, entry.text) for entry in reading.entries] == [("Loom", "Is oak.")]
    assert [item.text for item in reading.skipped] == ["conversations.json", "projects.json", "users.json"]


def test_a_manifest_names_the_zip_to_fetch():
    files = [
        {"filename": f"{name}-000.zip", "export_url": "https://example.org/x"}
        for name in ("chats", "memories")
    ]
    with refused(Code.INVALID, "Download memories-000.zip"):
        read({"data_files": files})


@pytest.mark.parametrize(
    "dump", [MEM0, MEM0[0], {"results": MEM0, "next": None}, {"results": {"results": MEM0}}]
)
def test_mem0_bare_or_under_results(dump):
    assert (read(dump).format, read(dump).warnings) == ("mem0", [])
    assert dated_texts_in(dump) == [("Has a cat", "2024-07-20")]


def test_a_partial_dump_says_so():
    assert "partial" in read({"results": MEM0, "next": "https://example.org/?page=2"}).warnings[0]


def test_openmemory_gives_each_memory_once_and_obeys_its_state():
    states = ["active", "paused", "archived", "deleted"]
    records = [{"id": state, "content": f"Is {state}", "state": state} for state in states]
    archive = {
        "memories.json": {"memories": records},
        "memories.jsonl.gz": gzip.compress(json_lines(*records).encode()),
    }
    reading = read(zipped(archive))
    assert [(entry.text, entry.enabled) for entry in reading.entries] == [
        ("Is active", True),
        ("Is paused", False),
        ("Is archived", False),
    ]
    assert [item.text for item in reading.skipped] == ["Is deleted"]


def test_open_webui_and_librechat():
    webui = [{"id": "1", "user_id": "u", "content": "Has a cat", "created_at": 1_717_000_000}]
    assert dated_texts_in(webui) == [("Has a cat", "2024-05-29")]
    librechat = {"memories": [{"key": "pet_care", "value": "Feed the cat. " * 700}], "totalTokens": 9}
    notes = notes_in(librechat)
    assert [note.title for note in notes] == [f"Pet care ({part} of 3)" for part in (1, 2, 3)]
    keys, parts = zip(*(note.text.split(": ") for note in notes), strict=True)
    assert ({*keys}, " ".join(parts)) == ({"Pet care"}, librechat["memories"][0]["value"].strip())


def test_a_bare_value_keeps_its_key():
    assert texts_in({"memories": [{"key": "favourite_colour", "value": "teal"}]}) == [
        "Favourite colour: teal"
    ]


def test_lists_beside_the_memories_are_read_or_named():
    dump = {"memories": ["Has a cat"], "preferences": ["Be brief"], "apps": [{"id": 1}]}
    assert [(note.kind, note.text) for note in notes_in(dump)] == [
        ("fact", "Has a cat"),
        ("preference", "Be brief"),
    ]
    assert read(dump).warnings == ["These parts of the JSON are not imported: apps."]


def test_the_mcp_graph_keeps_each_entitys_name():
    graph = [
        {"type": "entity", "name": "Ada", "entityType": "person", "observations": ["Tunes reeds"]},
        {"name": "Ada", "observations": [{"text": "Is tall", "timestamp": "2025-05-11T15:54:05Z"}, {"n": 1}]},
        {"type": "relation", "from": "Ada", "to": "Nobody known", "relationType": "works_with"},
        {"type": "entity", "name": "Bo", "observations": []},
    ]
    expected = [
        ("Ada: Tunes reeds", None),
        ("Ada: Is tall", "2025-05-11"),
        ("Ada works with Nobody known", None),
    ]
    assert dated_texts_in(json_lines(*graph)) == dated_texts_in(graph) == expected
    assert texts_in({"entities": graph[:2], "relations": graph[2:3]}) == [text for text, _ in expected]
    assert len(read(graph).skipped) == 2


@pytest.mark.parametrize("damaged", [1, 3, 5])
@pytest.mark.parametrize("cut", [slice(1), slice(12), slice(-1), slice(5, None)])
def test_a_damaged_line_costs_that_line_alone(damaged, cut):
    lines = [json.dumps({"memory": f"Fact {number}"}) for number in range(1, 6)]
    lines[damaged - 1] = lines[damaged - 1][cut]
    reading = read("\n".join(lines))
    assert [entry.text for entry in reading.entries] == [f"Fact {n}" for n in range(1, 6) if n != damaged]
    assert [item.reason[:7] for item in reading.skipped] == [f"Line {damaged} "]


def test_json_copied_from_a_chat_with_its_fence():
    assert texts_in(f"Here it is:\n```json\n{json.dumps(MEM0, indent=2)}\n```\nEnjoy!") == ["Has a cat"]


def test_broken_characters_are_made_storable():
    assert texts_in('[{"text": "half \\ud83d pair\\u0000"}]') == ["half \ufffd pair"]


TABLE = 'Title,Text,Category,Date\nCat,"Has a cat, grey",Pets,2025-01-31\n,"Two\nlines",,\n'


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE.replace(",", ";").replace("cat;", "cat,"),
        TABLE.replace(",", "\t").replace("cat\t", "cat,"),
        "sep=,\n" + TABLE,
        "My memories,,,\n,,,\n" + TABLE + ",,,\n,,,\n",
        "# Exported: today\nNotes\n\n" + TABLE,
        TABLE.replace("Title,Text,Category,Date", " TITLE , text ,CATEGORY,Created At"),
        TABLE.replace("2025-01-31", "31/01/2025").replace("\n,", "\n\n,"),
        TABLE.replace("Text", "Memory content"),
        f"```csv\n{TABLE}```",
        TABLE.encode("utf-16"),
    ],
)
def test_a_spreadsheet_however_it_was_saved(table):
    assert dated_texts_in(table) == [("Has a cat, grey", "2025-01-31"), ("Two\nlines", None)]
    assert (notes_in(table)[0].title, notes_in(table)[0].category) == ("Cat", "Pets")


def test_a_damaged_row_costs_that_row_alone():
    reading = read(
        'text,date\n"Never closed,2025-01-01\nHas a cat,\nHas a dog, a hen,2025-01-01\n"Dune" is best,\n'
    )
    assert [entry.text for entry in reading.entries] == ["Has a cat", '"Dune" is best']
    assert [item.reason[:6] for item in reading.skipped] == ["Line 2", "Line 4"]


def test_one_column_needs_no_quotes():
    assert texts_in('memory\nHas a cat, grey\n"Has a dog, brown"\n') == [
        "Has a cat, grey",
        "Has a dog, brown",
    ]


def test_columns_that_are_left_out_are_named():
    assert read("text,mood\nHas a cat,glad\n").warnings == ["These columns are not imported: mood."]


@pytest.mark.parametrize(
    "table", ["city,size\nGhent,3\nBrno,4\n", "2025-01-02;Has a cat\n2025-01-03;Has a dog\n"]
)
def test_a_table_without_a_text_column_is_refused_not_garbled(table):
    with refused(Code.INVALID, "no text column"):
        read(table)
