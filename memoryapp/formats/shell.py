"""The simple commands that a shell line runs, in the order that it runs them."""

import posixpath
import re
import time
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, takewhile
from math import inf
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LINE_LENGTH = 64_000
MOST_COMMANDS = 1_000
# Of shells within shells.
DEEPEST = 5
_PARSE_SECONDS = 0.5

_SHELLS = {"bash", "dash", "ksh", "sh", "zsh"}
# Programs that run their arguments, each with its options that take a value.
_WRAPPERS = {
    "command": set[str](),
    "env": {"-u", "--unset", "-C", "--chdir"},
    "exec": {"-a"},
    "nice": {"-n", "--adjustment"},
    "nohup": set[str](),
    "sudo": {
        "-u",
        "--user",
        "-g",
        "--group",
        "-C",
        "-D",
        "--chdir",
        "-h",
        "-p",
        "-R",
        "-r",
        "-t",
        "-T",
        "-U",
    },
    "time": {"-f", "--format", "-o", "--output"},
    "timeout": {"-k", "--kill-after", "-s", "--signal"},
    "xargs": {"-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"},
}
# With these, a wrapper only says what it would run.
_ONLY_ASKS = {"command": {"-v", "-V"}, "sudo": {"-l", "-v", "-e"}}
_ASSIGNMENT = re.compile(r"\w+=")
_EXPANSIONS = {"simple_expansion", "expansion", "command_substitution", "arithmetic_expansion"}
# A `cd` lasts until the end of one of these.
_SUBSHELLS = {"subshell", "command_substitution", "process_substitution"}
_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*(['"]?)(\w+)\1(?!\w)(?P<rest>[^\n]*)\n(?:[^\n]*\n)*?\t*\2$""", re.M)
_MOST_HEREDOCS = 20
_TIMED_BLOCK = re.compile(rb"time[ \t]+(-p[ \t]+)?(?=(\{|for|if|until|while)\s)")
_LINE_BREAK = re.compile(rb"(?<!\\)(?<!\\\r)\n")


class Word(NamedTuple):
    # Without its quotes. An expansion stands as it was written.
    text: str
    is_quoted: bool = False
    # It may expand to any words.
    is_open: bool = False


class Command(NamedTuple):
    # Without its folder.
    program: str
    arguments: tuple[Word, ...]
    # The program as it was named, with any folder.
    path: str
    # Where it runs, from where the line starts. Empty where that is the same, or can't be told.
    folder: str


class Unreadable(Exception):
    """The line is no valid shell, or is past a limit."""


def commands_in(line: str) -> list[Command]:
    """Empty where the line can't be read. A wrapper such as `sudo` is followed by what it runs."""
    try:
        return list(_commands(line, "", depth=0))
    except Unreadable:
        return []


def single_command(line: str) -> Command | None:
    """The line as one command with no pipe, redirection, assignment or expansion; or else None."""
    try:
        statements = _parse(line).named_children
    except Unreadable:
        return None
    if len(statements) != 1 or statements[0].type != "command" or line.rstrip().endswith("&"):
        return None
    plain = {"command", "command_name", "word", "number", "string", "string_content", "raw_string"}
    if any(node.type not in plain | {"concatenation"} for node in _nodes(statements[0])):
        return None
    return _command(_words(statements[0]))


def folder_from(start: str, step: str) -> str:
    """Where `cd` would go. A step that only the shell could work out gives ""."""
    if step == "-" or "$" in step or "`" in step:
        return ""
    if step.startswith("~") or step[1:2] == ":":
        return step
    return posixpath.join(start, step) if step else start


def _commands(line: str, folder: str, *, depth: int) -> Iterator[Command]:
    if depth > DEEPEST:
        raise Unreadable
    nodes = list(_nodes(_parse_mended(line)))
    found = [node for node in nodes if node.type == "command"]
    subshells = [node.byte_range for node in nodes if node.type in _SUBSHELLS]
    if max(len(found), len(subshells)) > MOST_COMMANDS:
        raise Unreadable
    # Each folder that the line has moved to, and up to which byte that lasts.
    moves = [(folder, inf)]
    # A substitution ends, and runs, before the command that holds it.
    for node in sorted(found, key=lambda node: node.end_byte):
        place = node.end_byte
        while moves[-1][1] <= place:
            moves.pop()
        words, folder = _words(node), moves[-1][0]
        yield from _unwrapped(words, folder, depth)
        if (moved := _folder_after(words, folder)) is not None:
            moves.append((moved, min((end for start, end in subshells if start < place < end), default=inf)))


def _folder_after(words: list[Word], folder: str) -> str | None:
    """None unless the command changes the shell's folder."""
    name, *given = [word.text for word in words if word.text not in ("--", "-L", "-P")] or [""]
    if name == "popd":
        return ""
    return folder_from(folder, given[0] if given else "~") if name in ("cd", "pushd") else None


def _unwrapped(words: list[Word], folder: str, depth: int, *, wrappers: int = 0) -> Iterator[Command]:
    if not words or wrappers == DEEPEST:
        return
    yield (command := _command(words, folder))
    if script := _script_of(command):
        yield from _commands(script, folder, depth=depth + 1)
    for wrapped in _actions_of_find(command) if command.program == "find" else [_wrapped_by(command)]:
        yield from _unwrapped(wrapped, folder, depth, wrappers=wrappers + 1)


def _command(words: list[Word], folder: str = "") -> Command:
    path, arguments = words[0].text.replace("\\", "/"), tuple(words[1:])
    program = posixpath.basename(path).removesuffix(".exe").removesuffix(".cmd")
    # After a sub-command, git's -C means other things.
    if program == "git" and len(arguments) > 1 and arguments[0].text == "-C":
        folder = folder_from(folder, arguments[1].text)
    return Command(program, arguments, path, folder)


def _script_of(command: Command) -> str:
    texts = [word.text for word in command.arguments]
    if command.program == "eval":
        return " ".join(texts)
    for place, text in enumerate(texts if command.program in _SHELLS else ()):
        if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", text):
            return next((each for each in texts[place + 1 :] if not each.startswith("-")), "")
        if text[:1] not in "-+" and (place == 0 or not texts[place - 1].endswith("o")):
            break  # A script's file, after which the arguments are its own.
    return ""


def _wrapped_by(command: Command) -> list[Word]:
    if command.program in _SHELLS and command.arguments and command.arguments[0].text[:1] not in "-+":
        script, *arguments = command.arguments
        return [Word(posixpath.join(".", script.text)), *arguments]
    if command.program not in _WRAPPERS:
        return []
    words, place = command.arguments, 0
    while place < len(words) and (words[place].text.startswith("-") or _ASSIGNMENT.match(words[place].text)):
        if words[place].text in _ONLY_ASKS.get(command.program, ()):
            return []
        place += 2 if words[place].text in _WRAPPERS[command.program] else 1
    # The first word after timeout's options is the time.
    return list(words[place + (command.program == "timeout") :])


def _actions_of_find(command: Command) -> Iterator[list[Word]]:
    words = iter(command.arguments)
    for word in words:
        if word.text in ("-exec", "-execdir", "-ok", "-okdir"):
            yield list(takewhile(lambda each: each.text not in (";", "+"), words))


def _words(command: "Node") -> list[Word]:
    name = command.child_by_field_name("name")
    nodes = [*(name.children if name else ()), *command.children_by_field_name("argument")]
    # The grammar gives the words after a redirection to the redirection.
    outer = command.parent
    while outer and outer.type in ("list", "pipeline") and outer.end_byte == command.end_byte:
        outer = outer.parent
    is_redirected = outer is not None and outer.type == "redirected_statement"
    for redirect in outer.children_by_field_name("redirect") if outer and is_redirected else ():
        nodes += redirect.children_by_field_name("destination")[1:]
        nodes += redirect.children_by_field_name("argument")
    return [_word(node) for node in nodes]


def _word(node: "Node") -> Word:
    text = (node.text or b"").decode(errors="replace")
    if node.type == "concatenation":
        parts = [_word(child) for child in node.children]
        is_open = any(part.is_open for part in parts) and not re.match(r"-[\w-]+=", text)
        return Word("".join(part.text for part in parts), parts[0].is_quoted, is_open)
    if node.type == "string":
        return Word(re.sub(r'\\([\\"$`])', r"\1", text[1:-1]), True, text.endswith(('@"', '@]}"', '@}"')))
    if node.type in ("raw_string", "ansi_c_string"):
        return Word(text.removeprefix("$")[1:-1], True)
    if node.type in _EXPANSIONS:
        return Word(text, is_open=True)
    # A Windows path keeps its backslashes.
    return Word(text if ":\\" in text or text.startswith(".\\") else re.sub(r"\\(.)", r"\1", text))


def _nodes(top: "Node") -> Iterator["Node"]:
    """Without recursion, and without the bodies of functions, which may never be called."""
    waiting = [top]
    while waiting:
        yield (node := waiting.pop())
        if node.type != "function_definition":
            waiting += node.named_children


def _parse_mended(line: str) -> "Node":
    """The grammar misreads three things that agents often write."""
    try:
        root = _parse(line)
    except Unreadable:
        # It fails on much that may follow a heredoc's opening, such as `<<EOF 2>&1 | tail`.
        if len(line) > LINE_LENGTH or not 0 < line.count("<<") <= _MOST_HEREDOCS:
            raise
        root = _parse(line := _HEREDOC.sub(r"\g<rest>", line))
    source = bytearray(line.encode(errors="replace"))
    commands = [node for node in _nodes(root) if node.type == "command"]
    # It takes `time` before a group or a loop for a program, and the rest for its arguments.
    timed = [found for node in commands if (found := _TIMED_BLOCK.match(source, node.start_byte))]
    for found in timed:
        source[found.start() : found.end()] = b" " * len(found[0])
    # After a long pipeline, it may take the next lines for more arguments.
    ends = {
        one.end_byte
        for node in commands
        for one, following in pairwise(each for each in node.children if each.type != "comment")
        if _LINE_BREAK.search(source, one.end_byte, following.start_byte + 1)
    }
    for end in sorted(ends, reverse=True):
        source[end:end] = b";"
    return _parse(source.decode(errors="replace")) if ends or timed else root


def _parse(line: str) -> "Node":
    from tree_sitter import Parser

    # Recovering from an error in a long pipeline is slow, and can't be cut short.
    if len(line) > LINE_LENGTH or line.count("|") > 2 * MOST_COMMANDS:
        raise Unreadable
    source, deadline = line.encode(errors="replace"), time.monotonic() + _PARSE_SECONDS

    def read(start: int, _: object) -> bytes:
        # Some lines take the grammar quadratic time. Ending the text early ends that.
        return source[start : start + 4_096] if time.monotonic() < deadline else b""

    parser = Parser(_bash())
    # Nodes of a tree that was read in pieces have no text, so only a line that is quick is parsed whole.
    if len(source) > 4_096 and (parser.parse(read).root_node.has_error or time.monotonic() >= deadline):
        raise Unreadable
    root = parser.parse(source).root_node
    if root.has_error:
        raise Unreadable
    return root


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
