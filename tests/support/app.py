"""The real memoryapp command, in processes of its own, on a scratch home folder."""

import os
import re
import socket
import subprocess
import sys
from functools import cached_property
from pathlib import Path

import httpx2

from tests.support.database import FILE_NAME, migrated_database
from tests.support.site import LOOPBACK, wait_until

COMMAND = os.environ.get("MEMORYAPP_TEST_COMMAND") or str(Path(sys.executable).with_name("memoryapp"))
# What a model download needs; nothing else of this machine's environment reaches the app.
PASSED_ON = re.compile(r"PATH|HF_(?!TOKEN).*|SSL_CERT_.*|REQUESTS_CA_BUNDLE|(?i:(https?|no)_proxy)")
MODEL_CACHE = os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))


def free_port():
    """Closing a connection on it keeps the system from giving it to another test for a minute."""
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return probe.getsockname()[1]


class App:
    """`App(folder, MODEL_API="openai")` sets MEMORYAPP_MODEL_API. As a context manager, it cleans up.

    Its home starts with a migrated database, which saves seconds. With `empty`, it has no home yet.
    """

    def __init__(self, folder, *, empty=False, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.home = self.folder / "home"
        if not (empty or settings.get("DATABASE_URL") or self.home.exists()):
            self.home.mkdir(mode=0o700)
            (self.home / FILE_NAME).write_bytes(migrated_database())
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_file = self.folder / f"server-{self.port}.log"
        self.process = None
        # `connect` stores START_SERVER, so no hook starts a server that would outlive the test.
        settings = {"HOME": self.home, "EMBEDDING_MODEL": "off", "START_SERVER": "false", **settings}
        self.env = {
            **{name: value for name, value in os.environ.items() if PASSED_ON.fullmatch(name)},
            "HOME": str(self.folder),
            "HF_HOME": MODEL_CACHE,
            **{f"MEMORYAPP_{name}": str(value) for name, value in settings.items() if value is not None},
        }

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        if "api" in vars(self):
            self.api.close()

    def run(self, *arguments, stdin="", **options):
        """The finished process, whatever its status."""
        options = {"cwd": self.folder, "env": self.env, "timeout": 300, **options}
        command = [COMMAND, *map(str, arguments)]
        return subprocess.run(
            command, input=stdin, capture_output=True, text=isinstance(stdin, str), **options
        )

    def cli(self, *arguments, **options):
        """The standard output of a command that must succeed."""
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def spawn(self, *arguments):
        with self.log_file.open("ab") as log:
            options = {"cwd": self.folder, "env": self.env, "stdout": log, "stderr": log}
            return subprocess.Popen([COMMAND, *map(str, arguments)], stdin=subprocess.DEVNULL, **options)

    def start(self, *arguments):
        """Serve, on the same port each time."""
        self.process = self.spawn("serve", "--no-browser", "--port", self.port, *arguments)
        wait_until(self._is_up, seconds=120)
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self):
        self.kill()
        return self.start()

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def printed_link(self):
        return re.findall(r"http://\S+/sign-in/\S+", self.log)[-1]

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, **LOOPBACK)

    @cached_property
    def api(self):
        """REST, as the owner."""
        return self.client(self.cli("token", "create", "tests", "--owner"))

    def _is_up(self):
        assert self.process.poll() is None, self.log
        try:
            return httpx2.get(f"{self.url}/healthz", timeout=30, **LOOPBACK).is_success
        except httpx2.TransportError:
            return False
