"""A throwaway PostgreSQL server on loopback. As a module, it runs a command with the tests pointed at one."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.support.app import free_port
from tests.support.data import missing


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

    def new_database(self):
        name = f"memoryapp{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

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
    """Each kind of database in turn, empty, for `App(DATABASE_URL=...)`."""
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


if __name__ == "__main__":
    with running_postgres() as server:
        status = subprocess.call(sys.argv[1:], env=os.environ | {"MEMORYAPP_TEST_DATABASE_URL": server.url()})
    sys.exit(status)
