"""Record a release: its interface, a small database with its export, and a used home. Run it once for each.

.venv/bin/python -m tests.release.freeze
"""

import gzip
import json
import os
from importlib.metadata import version
from pathlib import Path

import django

RELEASES = Path(__file__).parent / "releases"


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.conf import settings

    from memoryapp.accounts.people import owner_memory
    from memoryapp.cli.backups import back_up
    from memoryapp.cli.migrating import migrate
    from memoryapp.memory.exporting import export_json
    from memoryapp.models.ownership import rows_by_table
    from tests.release.interface import current_interface
    from tests.release.used_home import record_downloads, record_home
    from tests.support.furnished import furnish
    from tests.support.model_server import ModelServer

    migrate()
    memory = owner_memory()
    with ModelServer() as model_server:
        furnish(memory, model_server, "Größe 游泳")
    back_up(settings.HOME / "frozen")

    folder = RELEASES / version("memoryapp")
    folder.mkdir(parents=True)
    (folder / "database.sqlite3.gz").write_bytes(gzip.compress((settings.HOME / "frozen").read_bytes()))
    (folder / "export.json").write_text(export_json(memory), encoding="utf-8")
    counts = {table._meta.db_table: rows.count() for table, rows in rows_by_table(memory).items()}
    (folder / "rows.json").write_text(json.dumps(counts, indent=2, sort_keys=True) + "\n")
    (folder / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(current_interface())))
    record_downloads(record_home())


if __name__ == "__main__":
    main()
