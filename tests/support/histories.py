"""Real developers' sessions, from the public data."""

import json
import subprocess
import zipfile
from pathlib import Path
from typing import NamedTuple

from tests.support.data import shared_data


class History(NamedTuple):
    name: str
    # A scratch checkout with the repository's CLAUDE.md, which the logs name as their folder.
    checkout: Path
    logs: Path


def unpack_histories(folder):
    return [
        _unpack(archive, Path(folder).resolve()) for archive in sorted(shared_data("history").glob("*.zip"))
    ]


def _unpack(archive, folder):
    history = History(archive.stem, folder / archive.stem, folder / f"{archive.stem}-logs")
    subprocess.run(["git", "init", "-q", history.checkout], check=True)
    checkout = json.dumps(str(history.checkout))[:-1].encode()
    with zipfile.ZipFile(archive) as files:
        (history.checkout / "CLAUDE.md").write_bytes(files.read("CLAUDE.md"))
        for name in (each for each in files.namelist() if each.endswith(".jsonl")):
            log = history.logs / name.removeprefix("logs/")
            log.parent.mkdir(parents=True, exist_ok=True)
            log.write_bytes(files.read(name).replace(b'"/repo', checkout))
    return history
