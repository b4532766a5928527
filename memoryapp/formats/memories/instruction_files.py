"""The files in which a repository gives agents their instructions."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from memoryapp.formats.repositories import checkout_of

_INSTRUCTIONS = re.compile(
    r"(?P<folder>(?:.*?/)??)"
    r"(?:(?:\.claude/)?CLAUDE(?:\.local)?\.md|AGENTS(?:\.override)?\.md|GEMINI\.md|\.(?:cursor|windsurf)rules"
    r"|\.github/(?:copilot-instructions|instructions/.+)\.md|\.(?:claude|cursor|windsurf)/rules/.+\.mdc?)"
)
_RULE_FOLDERS = {".claude", ".cursor", ".github", ".windsurf"}
_OTHERS_CODE = {"node_modules", "vendor", "site-packages", "third_party"}


def is_instruction_file(path: str) -> bool:
    return _INSTRUCTIONS.fullmatch(path) is not None


def patterns_for(path: str) -> list[str]:
    """An instruction file below the top of its repository applies to its folder."""
    match = _INSTRUCTIONS.fullmatch(path)
    if not (match and match["folder"]):
        return []
    # No pattern can spell a comma or a brace, so any character stands for one.
    literal = re.sub(r"[,{}]", "?", re.sub(r"[\\*?\[]|^[!#]", r"\\\g<0>", match["folder"]))
    return [f"{literal}**"]


def repository_of(folder: Path) -> Path | None:
    """Not one that holds the user's own settings, such as ~ or ~/.claude: those are for every project."""
    checkout, home = checkout_of(folder), Path.home().resolve()
    if checkout is None or home.is_relative_to(checkout):
        return None
    is_settings = checkout.name.startswith(".") or home / ".config" in checkout.parents
    return None if is_settings else checkout


def instruction_files(checkout: Path) -> Iterator[Path]:
    """Outermost first. Links to folders are followed only among rules, which projects share that way."""
    seen = set()
    for parent, folders, names in os.walk(checkout, followlinks=True):
        here = Path(parent)
        is_among_rules = not _RULE_FOLDERS.isdisjoint(here.relative_to(checkout).parts)
        is_foreign = here != checkout and ".git" in (*folders, *names) and not is_among_rules
        if is_foreign or os.path.realpath(here) in seen:
            folders.clear()
            continue
        seen.add(os.path.realpath(here))
        folders[:] = sorted(
            name
            for name in folders
            if name in _RULE_FOLDERS
            or not (
                name[0] == "." or name in _OTHERS_CODE or (not is_among_rules and (here / name).is_symlink())
            )
        )
        for path in (here / name for name in sorted(names)):
            if is_instruction_file(path.relative_to(checkout).as_posix()) and path.is_file():
                yield path
