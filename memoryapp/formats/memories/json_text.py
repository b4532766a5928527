"""JSON and JSON Lines, read so that a damaged line costs that line alone."""

import ast
import json
import re
from typing import Any

from memoryapp.formats.memories.entries import Reading, too_large, unreadable

MAX_DEPTH = 64
_OPENING = re.compile(r'\s*(?:\{\s*(?:["}\']|$)|\[\s*(?:\{|\[\s*[\[{"]|\]\s*$|"|$|[-\d.,\s]+\]\s*$))')
_PYTHON_OPENING = re.compile(r"\s*(?:\[\s*)?\{\s*'")
_MAX_PYTHON_CHARACTERS = 1_000_000
_COMMENTS = re.compile(r"\A(?:\s*//.*\n)+")
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(strict=False)


def looks_like_json(text: str) -> bool:
    if _OPENING.match(_COMMENTS.sub("", text)):
        return True
    lines = [line for line in text[:100_000].split("\n") if line.strip()]
    return sum(line.startswith('{"') for line in lines) * 2 > len(lines)


def load_values(text: str, reading: Reading) -> list[Any]:
    """The top-level values. Damaged lines of JSON Lines are listed in the reading."""
    text = _COMMENTS.sub(lambda match: "\n" * match[0].count("\n"), text)
    try:
        values = _values_in(text)
    except json.JSONDecodeError as error:
        values = _python_values(text) or _line_by_line(text, reading)
        if not values:
            raise unreadable(
                f"The JSON is {_fault(error)} at line {error.lineno}. {_advice(error)}"
            ) from None
    _check_depth(values)
    return values


def _values_in(text: str) -> list[Any]:
    values = []
    at = len(text) - len(text.lstrip())
    while at < len(text):
        try:
            value, at = _DECODER.raw_decode(text, at)
        except RecursionError:
            raise _too_deep() from None
        except json.JSONDecodeError:
            raise
        except ValueError:
            raise json.JSONDecodeError("A number is too long", text, at) from None
        values.append(value)
        at = space.end() if (space := _SPACE.match(text, at)) else at
    return values


def _python_values(text: str) -> list[Any]:
    """What `print()` shows of a Python client's reply, such as mem0's. Only literals are read."""
    if len(text) > _MAX_PYTHON_CHARACTERS or not _PYTHON_OPENING.match(text):
        return []
    try:
        return [json.loads(json.dumps(ast.literal_eval(text.strip())))]
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return []


def _line_by_line(text: str, reading: Reading) -> list[Any]:
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if _is_list_of_lines([line for _, line in lines]):
        lines = lines[1:-1]
    first = lines[0][1]
    is_cut_record = len(lines) > 1 and lines[1][1].startswith("{") and not first.endswith("[")
    if first.startswith("[") or first.endswith("[") or (first == "{" and not is_cut_record):
        return []  # One document spread over lines, not a record a line.
    values = []
    for number, line in lines:
        try:
            values += _values_in(line.removesuffix(","))
        except json.JSONDecodeError as error:
            reading.skip(line, f"Line {number} is not valid JSON: it is {_fault(error)}.")
    return values if any(isinstance(value, dict) for value in values) else []


def _is_list_of_lines(lines: list[str]) -> bool:
    """True for an array that is written with one record on each line."""
    records = lines[1:-1]
    return (lines[0], lines[-1]) == ("[", "]") and bool(records) and all(line[:2] == '{"' for line in records)


def _is_cut_off(error: json.JSONDecodeError) -> bool:
    rest = error.doc[error.pos :].strip()
    return error.msg.startswith("Unterminated") or bool(re.fullmatch(r"[\w\\.+-]{0,6}", rest))


def _fault(error: json.JSONDecodeError) -> str:
    if _is_cut_off(error):
        return "cut off"
    if re.search(r",\s*[\]}]", error.doc[max(error.pos - 40, 0) : error.pos + 1]) or "trailing" in error.msg:
        return "damaged (a comma after the last item)"
    return f"damaged ({error.msg.removesuffix(' at').lower()})"


def _advice(error: json.JSONDecodeError) -> str:
    return "Export or copy it again, whole." if _is_cut_off(error) else "Correct it, or export it again."


def _check_depth(values: list[Any]) -> None:
    for _ in range(MAX_DEPTH + 1):
        values = [
            inner
            for value in values
            if isinstance(value, dict | list)
            for inner in (value.values() if isinstance(value, dict) else value)
        ]
    if values:
        raise _too_deep()


def _too_deep() -> Exception:
    return too_large(f"The JSON is nested more than {MAX_DEPTH} levels deep, which no memory export is.")
