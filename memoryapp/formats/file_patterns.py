"""Which files a note applies to. Patterns are gitignore's, with {a,b} as editors' rules have it."""

import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache

from pathspec import GitIgnoreSpec

MOST_FILES = 200
_SCANNED_LENGTH = 50_000
_ADDRESS = re.compile(r"\bhttps?://\S+")
_WORD = re.compile(r"(?:\b[A-Za-z]:[\\/])?[\w./\\~+$-]{1,300}")
# A folder, an extension, or a name such as Dockerfile.
_LIKE_A_FILE = re.compile(r"\w[/\\]|\.[^\W\d]|^[A-Z][a-z]+file$|^[A-Z]{6,}$")
# More of either would make matching slow.
_MOST_STARS = 6
_MOST_EXPANSIONS = 32
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_SEPARATOR = re.compile(r"\n|,(?![^{}\n]*\})")


def split_patterns(text: str) -> list[str]:
    """Patterns that were written a line each, or with commas between them."""
    return [pattern for part in _SEPARATOR.split(text) if (pattern := part.strip())]


def pattern_fault(pattern: str) -> str:
    """What is wrong with a pattern, or ""."""
    if split_patterns(pattern) != [pattern]:
        return "is several patterns; give each by itself"
    if len(re.findall(r"\*+", pattern)) > _MOST_STARS:
        return f"has more than {_MOST_STARS} wildcards"
    try:
        spec = _compile((pattern,))
    except (ValueError, re.error):
        return f"is not a valid pattern, or stands for more than {_MOST_EXPANSIONS}"
    is_empty = all(each.include is None for each in spec.patterns)
    return "can match no file: look for a leading # or an unclosed [" if is_empty else ""


def matches_any(patterns: Iterable[str], files: Iterable[str]) -> bool:
    """`files` are relative to the project's folder, with forward slashes."""
    return any(map(_compile(tuple(patterns)).match_file, files))


@lru_cache(maxsize=2_000)
def _compile(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    lines = [line for pattern in patterns for line in _expand(re.sub(r"^(!?)\./", r"\1/", pattern))]
    return GitIgnoreSpec.from_lines(lines)


def _expand(pattern: str) -> list[str]:
    waiting = [pattern]
    done: list[str] = []
    while waiting:
        if len(waiting) + len(done) > _MOST_EXPANSIONS:
            raise ValueError("too many alternatives")
        line = waiting.pop()
        if found := _BRACES.search(line):
            waiting += [
                line[: found.start()] + choice.strip() + line[found.end() :] for choice in found[1].split(",")
            ]
        else:
            done.append(line)
    return done


def files_named_in(text: str) -> list[str]:
    """The words of a message or a command that could be files, each once."""
    words = (word.rstrip(".") for word in _WORD.findall(_ADDRESS.sub(" ", text[:_SCANNED_LENGTH])))
    return list(dict.fromkeys(filter(_LIKE_A_FILE.search, words)))[:MOST_FILES]


def relative_paths(files: Iterable[str], *, roots: Iterable[str]) -> list[str]:
    """Each file from the first root that holds it. Any other keeps its whole path, less the leading slash."""
    folders = [f"{_normal(root).rstrip('/')}/" for root in roots if root]
    return [
        path.removeprefix(next(filter(path.startswith, folders), "/"))
        for path in map(_normal, filter(None, files))
    ]


def _normal(path: str) -> str:
    path = path.replace("\\", "/")
    return posixpath.normpath(path) + ("/" if path.endswith("/") and path != "/" else "")
