"""All that a command writes to a terminal passes through here, so that no text can control it."""

import codecs
import io
import sys
from typing import Any, TextIO

import click

from memoryapp.text import printable


class _Guard(io.BufferedIOBase):
    """Below the text layer, so that it also sees what is written as bytes."""

    def __init__(self, terminal: TextIO) -> None:
        self.terminal = terminal
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def write(self, data: Any) -> int:
        self.terminal.write(printable(self._decoder.decode(bytes(data))))
        self.terminal.flush()
        return len(data)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return True


def guard_terminal() -> None:
    """A pipe or a file gets exactly what is written."""
    sys.stdout, sys.stderr = map(_guarded, (sys.stdout, sys.stderr))


def _guarded(stream: TextIO) -> TextIO:
    if not stream or not stream.isatty():
        return stream
    guard: Any = _Guard(stream)
    return io.TextIOWrapper(guard, encoding="utf-8", errors="replace", newline="\n", write_through=True)


def unguarded(stream: TextIO) -> TextIO:
    """For our own styles and progress bars. Any other text must be made `printable` first."""
    guard = getattr(stream, "buffer", None)
    return guard.terminal if isinstance(guard, _Guard) else stream


def show(*pieces: tuple[str, dict[str, Any]], err: bool = False) -> None:
    """Print a line of texts, each with its own arguments for `click.style`."""
    stream = unguarded(sys.stderr if err else sys.stdout)
    line = "".join(click.style(printable(text), **style) for text, style in pieces)
    click.echo(line, file=stream, color=stream.isatty())
