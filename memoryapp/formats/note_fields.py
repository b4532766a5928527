"""A note's fields, each declared once. Whatever shows, checks, hides, erases or exports them reads this."""

# ruff: noqa: RUF009 - `_option` returns a dataclass field

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field, fields, replace
from datetime import date
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from memoryapp import limits
from memoryapp.formats.file_patterns import split_patterns

if TYPE_CHECKING:
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")


class Shape(StrEnum):
    TEXT = auto()
    LINE = auto()
    LIST = auto()
    DAY = auto()
    CHOICE = auto()
    SWITCH = auto()


@dataclass(frozen=True, eq=False)
class NoteField:
    name: str
    # A terminal's form has room for eight characters.
    label: str
    shape: Shape
    # Given only if it holds wording, which is checked, hidden and erased: what a message calls one item.
    wording: str = ""
    # Each value of a choice, and its label.
    choices: Mapping[str, str] = field(default_factory=dict)
    # Where History or the Markdown export has another label.
    history_label: str = ""
    export_label: str = ""
    # The rest is for options only.
    description: str = ""
    default: Any = ""
    max_length: int | None = None
    annotation: Any = str
    # Cuts a list that a file gives as text into its items.
    split: Callable[[str], list[str]] = lambda text: list(filter(None, text.split("\n")))

    @property
    def empty(self) -> Any:
        return copy(self.default)

    def is_set(self, value: object) -> bool:
        return bool(value) and value != self.default

    def items(self, value: Any) -> list[str]:
        """The items of a list, or the value alone, as text. There are none unless it is set."""
        return (
            list(map(str, value if isinstance(value, list | tuple) else [value]))
            if self.is_set(value)
            else []
        )

    def in_words(self, value: Any) -> str:
        if self.shape is Shape.SWITCH:
            return "on" if value else "off"
        return self.choices.get(value, value) if self.choices else ", ".join(self.items(value))

    def read(self, text: str) -> Any:
        """The value that a file's text stands for, not yet validated. A day stays text."""
        if self.shape is Shape.LIST:
            return self.split(text)
        return (text.lower() if self.choices else text) or self.default


def _option(label: str, shape: Shape, *, default: object, **facts: Any) -> Any:
    declared = NoteField("", label, shape, default=default, **facts)
    return field(default_factory=lambda: declared.empty, metadata={NoteField: declared})


@dataclass(kw_only=True)
class Options:
    """The fields that a note may do without. Declare a new field here."""

    use_when: str = _option(
        "Use when",
        Shape.LINE,
        default="",
        wording="Use when line",
        max_length=limits.USE_WHEN_LENGTH,
        description="In one line, the tasks in which the note is needed.",
    )
    paths: list[str] = _option(
        "Files",
        Shape.LIST,
        default=[],
        wording="file pattern",
        history_label="Applies to files",
        export_label="Applies to",
        description="Gitignore-style patterns for the files it applies to.",
        split=split_patterns,
    )
    expires_on: date | None = _option(
        "Last day", Shape.DAY, default=None, description="The last day on which it is sent; null clears it."
    )
    commands: list[str] = _option(
        "Commands",
        Shape.LIST,
        default=[],
        wording="command",
        history_label="Applies to commands",
        description="Plain commands that it stops, such as `git commit`. A leading ! makes an exception.",
    )
    run_first: list[str] = _option(
        "First",
        Shape.LIST,
        default=[],
        wording="Run first command",
        history_label="Run first",
        export_label="Run first",
        description="Commands that must all have run since the last edit. If they have, nothing is stopped.",
    )
    on_match: str = _option(
        "On match",
        Shape.CHOICE,
        default="remind",
        choices={"remind": "Remind", "block": "Block"},
        description="`remind` lets the next try through, and `block` stops every try.",
    )


OPTIONS: tuple[NoteField, ...] = tuple(
    replace(each.metadata[NoteField], name=each.name, annotation=each.type) for each in fields(Options)
)
KINDS = {kind: kind.capitalize() for kind in ("preference", "fact", "decision", "lesson")}
SENDS = {"always": "Every message", "relevant": "When relevant"}
FIELDS = {
    each.name: each
    for each in (
        NoteField("text", "Text", Shape.TEXT, wording="text"),
        NoteField("title", "Title", Shape.LINE, wording="title"),
        NoteField("kind", "Kind", Shape.CHOICE, choices=KINDS),
        NoteField("send", "Send", Shape.CHOICE, choices=SENDS, history_label="Sent"),
        NoteField("enabled", "Switch", Shape.SWITCH),
        *OPTIONS,
    )
}
WORDING = {name: each for name, each in FIELDS.items() if each.wording}


def no_wording() -> dict[str, Any]:
    """The values that an erased or hidden note has in place of its wording."""
    return {name: each.empty for name, each in WORDING.items()}


def wording_in(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each piece of wording among a note's values, after its field's name."""
    return [(name, item) for name, each in WORDING.items() for item in each.items(values.get(name))]


def options_of(note: object) -> dict[NoteField, Any]:
    """The options that are set on a note, a version, a proposal or a row of an import."""
    return {each: value for each in OPTIONS if each.is_set(value := getattr(note, each.name))}


def is_set(name: str, value: object) -> bool:
    """Also takes a category or a project."""
    return FIELDS[name].is_set(value) if name in FIELDS else bool(value)


def with_options(use: Literal["reply", "request", "file"]) -> Callable[[type[Model]], type[Model]]:
    """Adds the options to a pydantic model. A reply has all; a request or a file may leave any out."""
    from pydantic import Field, create_model

    def definition(option: NoteField) -> Any:
        if use == "request":
            return option.annotation | None, Field(None, description=option.description)
        return option.annotation, Field(
            option.default, max_length=option.max_length
        ) if use == "file" else ...

    def extend(model: type[Model]) -> type[Model]:
        added = {option.name: definition(option) for option in OPTIONS}
        return create_model(
            model.__name__, __base__=model, __doc__=model.__doc__, __module__=model.__module__, **added
        )

    return extend
