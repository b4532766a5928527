"""The files in which a repository gives agents their instructions."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_INSTRUCTIONS = re.compile(
    r"(?P<folder>(?:.*?/)??)"
    r"(?:(?:\.claude/)?CLAUDE(?:\.local)?\.md|AGENTS(?:\.override)?\.md|GEMINI\.md|\.(?:cursor|windsurf)rules"
    r"|\.github/(?:copilot-instructions|instructions/.+)\.md|\.(?:claude|cursor|windsurf)/rules/.+\.mdc?)"
)
_RULE_FOLDERS = {".claude", ".cursor", ".github", ".windsurf"}
_OTHERS_CODE = {"node_modules", "vendor", "site-packages", "third_party"}


def is_instruction_file(path: str) -> bool:
    return _INSTRUCTIONS.fullmatch(path) is not None


def folder_ruled_by(path: str) -> str:
    """For an instruction file below the top of its repository, the folder that it is about."""
    match = _INSTRUCTIONS.fullmatch(path)
    return match["folder"].rstrip("/") if match else ""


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
