import io
import tracemalloc

import pytest

from memoryapp.formats.encoding import open_text


def text_of(data):
    with open_text(io.BytesIO(data)) as file:
        return file.read()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["", "a", "é\n", "£5", "Café", "año", "Größe: 5 €", "It’s “fine” – ok"])
def test_a_short_file_is_read(text, encoding):
    assert text_of(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("before", [4_094, 4_095, 4_096, 1_000_000])
def test_the_first_accent_can_be_anywhere(before, encoding):
    text = "x" * before + "€ for a café\n"
    assert text_of(text.encode(encoding)) == text


def test_a_character_that_is_still_being_written_costs_that_character():
    assert text_of("Née à Genève é".encode()[:-1]) == "Née à Genève \ufffd"


def test_a_large_file_is_not_held_in_memory():
    file = io.BytesIO((b"x" * 999 + b"\n") * 20_000 + "Café\n".encode("cp1252"))
    text_of("Loads the models: é\n".encode("cp1252"))
    tracemalloc.start()
    try:
        with open_text(file) as text:
            assert "Café\n" in text
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
