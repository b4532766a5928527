"""The instruction files that Claude Code loads when a session starts."""

import os
from collections.abc import Iterator
from pathlib import Path

from memoryapp.clients.loaded_files import LoadedFile, folders_down_to, read_loaded
from memoryapp.formats.memories.entries import Reading

_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_IMPORT_DEPTH = 4
_MOST_FILES = 200


def loaded_files(folder: Path, *, own_folder: Path) -> list[LoadedFile]:
    folders = folders_down_to(folder)
    has_own = any(
        (each / name).exists() and each / name != own_folder / "CLAUDE.md"
        for each in (folder, *folder.parents)
        for name in _NAMES
    )
    found = [*read_loaded(own_folder / "CLAUDE.md", is_personal=True), *_rules(own_folder, is_personal=True)]
    for each in folders:
        found += [
            file for name in (_NAMES if has_own else ["AGENTS.md"]) for file in read_loaded(each / name)
        ]
        found += _rules(each / ".claude")
    return _with_imports(found, top=folders[0], own_folder=own_folder)


def _with_imports(files: list[LoadedFile], *, top: Path, own_folder: Path) -> list[LoadedFile]:
    """Each file once. An import from outside the repository loads only if the user has agreed to it."""
    found = {os.path.realpath(file.path): file for file in files}
    for _ in range(_IMPORT_DEPTH):
        importers, files = files, []
        for importer in importers:
            within = os.path.realpath(own_folder if importer.is_personal else top)
            for path in _imported_by(importer):
                if path not in found and Path(path).is_relative_to(within) and len(found) < _MOST_FILES:
                    for file in read_loaded(Path(path), is_personal=importer.is_personal):
                        files.append(found.setdefault(path, file))
    return list(found.values())


def _imported_by(file: LoadedFile) -> list[str]:
    from memoryapp.formats.memories.markdown import without_asides

    reading = Reading("markdown")
    without_asides(file.text, reading)
    return [os.path.realpath(Path(os.path.realpath(file.path)).parent / each) for each in reading.references]


def _rules(folder: Path, *, is_personal: bool = False) -> Iterator[LoadedFile]:
    """A rule that names paths loads only once such a file is read."""
    for path in sorted(folder.glob("rules/**/*.md")):
        for file in read_loaded(path, is_personal=is_personal):
            if not (file.text.startswith("---") and "paths" in file.text[3:].partition("\n---")[0]):
                yield file
