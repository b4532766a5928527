"""The host behind an SSH alias, read from the user's SSH settings. ssh itself is never run."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

_CONFIG_BYTES = 1024 * 1024
_MOST_FILES = 100
_SETTING = re.compile(r"^[ \t]*(host|hostname|match|include)(?:[ \t]*=[ \t]*|[ \t]+)([^#\n]+)", re.I | re.M)
_WORD = re.compile(r'"([^"]+)"|(\S+)')
_ADDRESS = re.compile(r"[\d.]+|.*:.*|localhost")


def host_behind(alias: str) -> str:
    """A public name that is only routed elsewhere stays, as clones over HTTPS go by it too."""
    folder = Path(os.path.expanduser("~/.ssh"))  # noqa: PTH111 - Path.home raises where there is none
    host = next(_host_names(folder / "config", alias.lower(), folder, seen=set()), alias)
    host = host.replace("%h", alias).lower()
    is_sibling = host.split(".")[-2:] == alias.split(".")[-2:] and not alias.endswith(f".{host}")
    return alias if "." in alias and (is_sibling or _ADDRESS.fullmatch(host)) else host


def _host_names(file: Path, alias: str, folder: Path, *, seen: set[Path]) -> Iterator[str]:
    """`Match` can depend on a command, so its blocks are passed over."""
    if file in seen or len(seen) >= _MOST_FILES or not os.path.isfile(file):  # noqa: PTH113
        return
    seen.add(file)
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            text = lines.read(_CONFIG_BYTES).replace("\0", "")
    except OSError:
        return
    applies = True
    for name, value in _SETTING.findall(text):
        words = [quoted or bare for quoted, bare in _WORD.findall(value)]
        if name.lower() in ("host", "match"):
            hits = [word for word in words if fnmatchcase(alias, word.lower().removeprefix("!"))]
            applies = name.lower() == "host" and bool(hits) and not any(hit[0] == "!" for hit in hits)
        elif applies and name.lower() == "hostname":
            yield from words[:1]
        elif applies:
            for word in words:
                for path in sorted(glob.glob(os.path.expanduser(word), root_dir=folder)):  # noqa: PTH111, PTH207
                    yield from _host_names(folder / path, alias, folder, seen=seen)
