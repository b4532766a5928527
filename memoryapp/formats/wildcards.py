"""One gitignore pattern as a regular expression whose work grows only with the length of the path.

What stands between two wildcards is matched at the first place where it fits, and an atomic group keeps
the engine from trying later ones. No match is lost, since the next wildcard can take up the difference.
"""

import re
from fnmatch import translate

_TOKEN = re.compile(r"\\.|\[[!^]?+\]?+[^\]]*\]|.", re.DOTALL)


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """It matches the start of a path that has a slash added at its end. Raises ValueError."""
    names = [name for name in pattern.split("/") if name]
    if not names:
        raise ValueError("it names nothing")
    is_anchored = "/" in pattern.rstrip("/")
    runs = [""] if is_anchored else ["", ""]
    for name in names:
        if name == "**":
            runs.append("")
        else:
            runs[-1] += _name(name)
    # A folder must have something in it.
    inside = "." if pattern.endswith("/") or names[-1] == "**" else ""
    return re.compile(runs[0] + "".join(f"(?>(?:[^/]*+/)*?{run})" for run in runs[1:]) + inside, re.DOTALL)


def _name(name: str) -> str:
    """Brackets are a choice of characters, and also themselves, as in a web route's folder `[id]`."""
    readings = dict.fromkeys(_reading(name, with_choices=each) for each in (False, True))
    return f"(?=[^/])(?>{'|'.join(readings)})"


def _reading(name: str, *, with_choices: bool) -> str:
    pieces = [""]
    for token in _TOKEN.findall(name):
        if token in ("[", "\\"):
            raise ValueError(f"a {token} is left open")
        if token == "*":
            pieces.append("")
        elif token == "?":
            pieces[-1] += "[^/]"
        elif token[0] == "[" and with_choices:
            pieces[-1] += _choice(token)
        else:
            pieces[-1] += re.escape(token.removeprefix("\\"))
    pieces[-1] += "/"
    return pieces[0] + "".join(f"(?>[^/]*?{piece})" for piece in pieces[1:])


def _choice(brackets: str) -> str:
    return "(?!/)" + translate(re.sub(r"^\[\^", "[!", brackets))[: -len(r"\Z")]
