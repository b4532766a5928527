"""The paths that a note names, and that its project's checkout once had and has no longer."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from uuid import UUID

from memoryapp.formats.git_history import removed_from_default_branch
from memoryapp.memory.paths import checkout_at
from memoryapp.models import Note, Project

_WORD = re.compile(r"[^\s`'\"“”‘’()<>,;|=]+")
_LINE_OR_ANCHOR = re.compile(r"(?::\d+)+(?:-\d+)?$|::.*|#.*")
# A slash or an extension. Most such words are no paths, which the repository's history settles.
_LIKE_A_PATH = re.compile(r"/|\.[^\W\d]")


def gone_paths(notes: Iterable[Note]) -> dict[UUID, list[str]]:
    """For each note that has any. There are none in team mode, or where the checkout can't be read."""
    by_project: dict[Project, list[Note]] = defaultdict(list)
    for note in notes:
        if note.project:
            by_project[note.project].append(note)
    return {pk: paths for project, own in by_project.items() for pk, paths in _gone_in(project, own).items()}


def _gone_in(project: Project, notes: list[Note]) -> dict[UUID, list[str]]:
    if not os.path.isdir(project.path) or (checkout := checkout_at(project.path)) is None:  # noqa: PTH112
        return {}
    named = {note.pk: _paths_in(note, project.path) for note in notes}
    folders = [project.path, *project.other_paths, checkout]
    below_top = Path(project.path).relative_to(checkout)
    missing = {
        (below_top / path).as_posix(): path
        for path in {path for paths in named.values() for path in paths}
        if not any(os.path.lexists(Path(folder, path)) for folder in folders)
    }
    gone = {missing[path] for path in removed_from_default_branch(checkout, missing.keys())}
    return {pk: found for pk, paths in named.items() if (found := [path for path in paths if path in gone])}


def _paths_in(note: Note, folder: str) -> list[str]:
    """Each from the top of the project's folder. A pattern without a slash inside matches anywhere."""
    words = [*_WORD.findall(note.text), *(each.lstrip("/") for each in note.paths if "/" in each.rstrip("/"))]
    paths = []
    for word in words:
        word = _LINE_OR_ANCHOR.sub("", word.rstrip(".:!?")).removeprefix("@")
        if _LIKE_A_PATH.search(word) and "://" not in word:
            path = posixpath.normpath(word.removeprefix(f"{folder}/"))
            paths += [] if path == "." or path.startswith(("/", "..", "~")) else [path]
    return list(dict.fromkeys(paths))
