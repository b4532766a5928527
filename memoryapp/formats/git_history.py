"""What a repository's default branch has lost. Only its refs and objects are read, and never its settings."""

import logging
import stat
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memoryapp.formats.repositories import git_folders

if TYPE_CHECKING:
    from dulwich.object_store import DiskObjectStore

MOST_COMMITS = 2_000
_USUAL_DEFAULTS = (b"main", b"master", b"trunk", b"develop")
_REMOTE = b"refs/remotes/origin/"
_MOST_CACHED = 50
# Whether each path has been removed, by repository and the commit that its default branch is at.
_answers: dict[tuple[Path, bytes], dict[str, bool]] = {}

logger = logging.getLogger(__name__)


def removed_from_default_branch(checkout: Path, paths: Collection[str]) -> set[str]:
    """Those that one of its recent commits had, and its latest lacks. None where there is no telling."""
    if not paths:
        return set()
    from dulwich.object_store import DiskObjectStore

    folder = git_folders(checkout)[1]
    store = DiskObjectStore(folder / "objects")
    try:
        if (tip := _default_tip(folder, store)) is None:
            return set()
        if len(_answers) >= _MOST_CACHED:
            _answers.clear()
        known = _answers.setdefault((folder, tip.id), {})
        if unknown := [path for path in paths if path not in known]:
            removed = _removed(store, tip, unknown)
            known.update({path: path in removed for path in unknown})
        return {path for path in paths if known[path]}
    except Exception as error:  # A damaged repository fails in many ways, and none may hold up Review.
        logger.info("The history of %s could not be read: %r", checkout, error)
        return set()
    finally:
        store.close()


def _default_tip(folder: Path, store: "DiskObjectStore") -> Any:
    """The later of the local branch and origin's."""
    from dulwich.refs import DiskRefsContainer

    refs: Any = DiskRefsContainer(folder)
    pointer = refs.read_ref(_REMOTE + b"HEAD") or b""
    branches = list(refs.keys(base=b"refs/heads/"))
    names = [pointer.partition(_REMOTE)[2], *_USUAL_DEFAULTS, *(branches if len(branches) == 1 else ())]
    for name in filter(None, names):
        tips: list[Any] = [store[refs[ref]] for ref in (b"refs/heads/" + name, _REMOTE + name) if ref in refs]
        if tips:
            return max(tips, key=lambda commit: commit.commit_time)
    return None


def _removed(store: "DiskObjectStore", tip: Any, paths: Collection[str]) -> set[str]:
    wanted: dict[bytes, Any] = {}
    for path in paths:
        level = wanted
        for name in path.encode().split(b"/"):
            level = level.setdefault(name, {})
    seen: set[tuple[bytes, bytes]] = set()

    def found_in(tree_id: Any, level: dict[bytes, Any], prefix: bytes = b"") -> set[bytes]:
        """Most of a commit's folders are as in the one before, and are read only once."""
        if (prefix, tree_id) in seen:
            return set()
        seen.add((prefix, tree_id))
        tree: Any = store[tree_id]
        found = set()
        for name in (name for name in level if name in tree):
            mode, child = tree[name]
            found.add(prefix + name)
            if level[name] and stat.S_ISDIR(mode):
                found |= found_in(child, level[name], prefix + name + b"/")
        return found

    present, earlier = found_in(tip.tree, wanted), set[bytes]()
    commit: Any = tip
    for _ in range(MOST_COMMITS):
        # A shallow clone's history ends early.
        if not commit.parents or commit.parents[0] not in store:
            break
        commit = store[commit.parents[0]]
        if commit.tree in store:
            earlier |= found_in(commit.tree, wanted)
    return {path for path in paths if path.encode() in earlier - present}
