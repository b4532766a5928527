"""A throwaway PostgreSQL server on loopback. As a module, it runs a command with the tests pointed at one."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import psycopg
import pytest

from tests.support.app import free_port
from tests.support.data import missing
from tests.support.database import run_migrations


def programs_folder():
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class Postgres:
    def __init__(self, folder):
        self.data = Path(folder) / "data"
        self.port = free_port()
        self._numbers = itertools.count()
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        self._run(
            "initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C", "--no-sync"
        )

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self, *, empty=False):
        """The address of a database that has the tables and no rows, or with `empty` not even tables."""
        name = f"memoryapp{next(self._numbers)}"
        self._create(name, "template0" if empty else self.template)
        return self.url(name)

    @cached_property
    def template(self):
        """The name of a database that the migrations have run on, once."""
        self._create("migrated", "template0")
        run_migrations(self.data.parent / "home", MEMORYAPP_DATABASE_URL=self.url("migrated"))
        return "migrated"

    def _create(self, name, template):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")

    def start(self):
        # A crash of the server alone loses nothing without fsync.
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c max_connections=200 -c fsync=off"
        self._run("pg_ctl", "start", "--wait", f"--log={self.data}/log", "-o", options)

    def stop(self):
        """As a crash would: without finishing anything."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, program, *arguments):
        command = [programs_folder() / program, f"--pgdata={self.data}", *arguments]
        subprocess.run(command, user=self._user, cwd="/", stdout=subprocess.DEVNULL, check=True)


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory(prefix="memoryapp-postgres-") as folder:
        server = Postgres(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    if not programs_folder():
        missing("needs PostgreSQL's server programs (Debian: postgresql)")
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """Each kind of database in turn, for `App(DATABASE_URL=...)`. It has no rows."""
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_database_url(request):
    """As `database_url`, before the first use: it has no tables either."""
    is_sqlite = request.param == "sqlite"
    return None if is_sqlite else request.getfixturevalue("postgres").new_database(empty=True)


if __name__ == "__main__":
    with running_postgres() as server:
        names = {"MEMORYAPP_TEST_DATABASE_URL": server.url(), "MEMORYAPP_TEST_TEMPLATE": server.template}
        status = subprocess.call(sys.argv[1:], env=os.environ | names)
    sys.exit(status)
