import gzip
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.memories import entries, sources
from memoryapp.formats.memories.splitting import split_text
from memoryapp.text import is_blank, storable
from tests.support.imports import REPLY, json_lines, read, texts_in, topic, zipped
from tests.support.refusals import refused

ARCHIVE = zipped({"a.md": topic("Kiln", "Fires at dawn."), "b.txt": REPLY})
CAUSES = [
    (b"", "empty"),
    (b"\xef\xbb\xbf \r\n", "empty"),
    (b"[]", "empty"),
    (b'{"results": []}', "empty"),
    (zipped({}), "empty"),
    (b"text,date\n", "no rows"),
    (random.Random(1).randbytes(5_000), "binary"),
    (bytes(100), "binary"),
    (b"%PDF-1.7 words", "PDF"),
    (b"\x89PNG\r\n", "image"),
    (zipped({"[Content_Types].xml": "<x/>"}), "Save it as CSV"),
    (zipped({"a.png": b"\x89PNG"}), "a.png: This is an image"),
    (ARCHIVE[:-30], "cut off"),
    (gzip.compress(REPLY.encode())[:-9], "cut off"),
    (b'[\n{"memory": "One"},\n{"memory": "Tw', "cut off at line 3"),
    (b'{\n "results": [\n {"memory": "One"}\n', "cut off"),
    (b'[{"memory": "One"},]', "comma"),
    (b"---\nname: Kiln\ntype: proj", "cut off"),
    (b'{"name": "kiln", "version": "1.0"}', "no known memory format: its fields are name, version"),
    (b'{"type": "user", "sessionId": "1", "message": {}}', "session log"),
    (b'[{"role": "user", "content": "Hello"}]', "chat history"),
    (b"<!DOCTYPE html><p>Hello</p>", "HTML"),
    (b"import os\n\ndef main():\n    x = 1\n    print(x);\n", "source code"),
    ("[unknown] - Любит чай с лимоном".encode("cp1251"), "Save the file as UTF-8"),
    (b'{"format": "memoryapp", "version": 99}', "newer memoryapp"),
    (b'{"format": "memoryapp", "version": 1}', "damaged at settings"),
]


@pytest.mark.parametrize(("data", "cause"), CAUSES, ids=[cause for _, cause in CAUSES])
def test_a_file_that_cannot_be_read_gets_its_cause(data, cause):
    with refused(Code.INVALID, cause):
        read(data)


@pytest.mark.parametrize("depth", [100, 100_000])
def test_deep_json_is_refused(depth):
    with refused(Code.TOO_LARGE, "nested more than 64"):
        read("[" * depth + "]" * depth)


def test_each_limit_refuses_with_its_size(monkeypatch):
    with refused(Code.TOO_LARGE, "more than 50,000 entries"):
        read(["x"] * (entries.MAX_ENTRIES + 1))
    with refused(Code.TOO_LARGE, "larger than 64 MB"):
        read(gzip.compress(bytes(entries.FILE_BYTES + 9), compresslevel=1))
    with refused(Code.INVALID, "nested more than 3"):
        read(zipped({"a": zipped({"b": zipped({"c": ARCHIVE})})}))
    monkeypatch.setattr(sources, "UNPACKED_BYTES", entries.MEGABYTE)
    with refused(Code.TOO_LARGE, "unpack to more than 1 MB"):
        read(zipped({name: bytes(600_000) for name in "abc"}))
    monkeypatch.setattr(sources, "MAX_FILES", 2)
    with refused(Code.TOO_LARGE, "more than 2 files"):
        read(zipped(dict.fromkeys("abc", "Has a cat.")))


def test_one_huge_or_damaged_file_in_a_zip_costs_that_file_alone(monkeypatch):
    monkeypatch.setattr(sources, "FILE_BYTES", 1_000)
    reading = read(zipped({"big.json": "x" * 2_000, "cut.json": '[{"a', "ok.txt": "Has a cat."}))
    assert [entry.text for entry in reading.entries] == ["Has a cat."]
    assert [item.text for item in reading.skipped] == ["big.json", "cut.json"]


def test_names_in_a_zip_never_reach_the_disk(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    archive = zipped({"../out.md": "Has a cat.", f"{tmp_path}/abs.md": "Has a dog.", "__MACOSX/._a": b"\0\5"})
    assert texts_in(archive) == ["Has a cat.", "Has a dog."]
    assert [path.name for path in tmp_path.rglob("*")] == ["inner"]


SAMPLES = [
    ARCHIVE,
    REPLY.encode(),
    REPLY.encode("utf-16"),
    topic("Kiln", "## A\n| a |\n|---|\n").encode(),
    b'text,date\n"Has a cat",2025-01-31\n',
    json_lines({"name": "A", "observations": [{"text": "B", "timestamp": 1_717_000_000}]}).encode(),
]
PIECES = [
    *'\n\n\n []-*#:,;"{}|>\t',
    "```",
    "---\n",
    "[unknown]",
    "[2025-01-02]",
    "text",
    "Evidence:",
    "**",
    "Identity",
]
KEYS = "memory content results name observations from to key value date state category memory_files path"
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*KEYS.split(), "project_memories"]), inner, max_size=4)
    ),
)


@st.composite
def damaged_samples(draw):
    sample = draw(st.sampled_from(SAMPLES))
    start = draw(st.integers(0, len(sample)))
    return sample[:start] + draw(st.binary(max_size=6)) + sample[start + draw(st.integers(0, 6)) :]


@pytest.mark.slow
@settings(max_examples=600)
@given(
    st.binary()
    | damaged_samples()
    | st.lists(st.sampled_from(PIECES), max_size=30).map("".join).map(str.encode)
    | JSON_VALUES.map(json.dumps).map(str.encode)
)
def test_any_bytes_give_notes_that_fit_or_a_clear_error(data):
    try:
        reading = read(data)
    except Refusal as refusal:
        assert refusal.message.endswith(".")  # noqa: PT017 - either outcome is right
        return
    assert reading.entries or reading.skipped
    for entry in reading.entries:
        assert not is_blank(entry.text)
        assert not is_blank(entry.title)
        assert len(entry.text) <= limits.TEXT_LENGTH
        assert len(entry.title) <= limits.TITLE_LENGTH
    everything = json.dumps(
        [reading.entries, reading.skipped, reading.warnings], default=vars_or_text, ensure_ascii=False
    )
    assert storable(everything) == everything
    assert "\\u0000" not in everything


def vars_or_text(value):
    return getattr(value, "__dict__", None) or str(value)


@given(st.lists(st.sampled_from(["word", " ", ". ", "\n", "\n\n", "```\n", "|", "词"])).map("".join))
def test_splitting_keeps_every_character_in_order(text):
    parts = split_text(text, limit=20)
    assert all(len(part) <= 20 for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())
