"""Migrating takes seconds, so tests copy a SQLite database that was migrated once."""

import hashlib
import sqlite3
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

ROOT = Path(__file__).resolve().parents[2]
FILE_NAME = "memoryapp.sqlite3"
MADE_FROM = [
    "config/settings.py",
    "constraints.txt",
    "memoryapp/migrations/*.py",
    "memoryapp/conversations/search/schema.py",
]


@cache
def migrated_database():
    """Its bytes. It is kept between runs, until something that it was made from changes."""
    digest = hashlib.sha256(sqlite3.sqlite_version.encode())
    for source in sorted(path for pattern in MADE_FROM for path in ROOT.glob(pattern)):
        digest.update(source.name.encode() + source.read_bytes())
    kept = user_cache_path("memoryapp-tests", ensure_exists=True) / f"{digest.hexdigest()[:12]}.sqlite3"
    with FileLock(kept.with_suffix(".lock")):
        if not kept.exists():
            _migrate(kept)
    return kept.read_bytes()


def run_migrations(home, **variables):
    """Each in turn, as an upgrade would."""
    command = [sys.executable, "-m", "django", "migrate", "--settings=config.settings", "--skip-checks"]
    env = {"MEMORYAPP_HOME": str(home), **variables}
    subprocess.run(command, cwd=ROOT, env=env, stdout=subprocess.DEVNULL, check=True)


def _migrate(target):
    with tempfile.TemporaryDirectory(dir=target.parent) as home:
        run_migrations(home)
        Path(home, FILE_NAME).replace(target)
