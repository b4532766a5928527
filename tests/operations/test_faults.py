"""Whatever fails, an acknowledged change is kept, none is half made, and the app goes on by itself."""

import itertools
import json
import random
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import pytest

from tests.support.app import App
from tests.support.site import wait_until

WRITERS = 4


class Writers:
    """Threads that add and edit notes through any fault, and note what the server acknowledged."""

    def __init__(self, app):
        self.api = app.api
        self.acknowledged = []
        self.failures = []
        self._numbers = itertools.count()

    @contextmanager
    def writing(self):
        stop = threading.Event()
        with ThreadPoolExecutor(WRITERS) as pool:
            running = [pool.submit(self._keep_writing, stop) for _ in range(WRITERS)]
            try:
                yield self
            finally:
                stop.set()
        for writer in running:
            writer.result()

    def wait_for_progress(self):
        so_far = len(self.acknowledged)
        wait_until(lambda: len(self.acknowledged) >= so_far + WRITERS)

    def _keep_writing(self, stop):
        while not stop.is_set():
            text = f"Note {next(self._numbers)}"
            if note := self._send("POST", "/notes", text=text, send="relevant"):
                self._send("PATCH", f"/notes/{note['id']}", text=f"{text}, edited")

    def _send(self, method, address, **body):
        try:
            response = self.api.request(method, address, json=body)
        except httpx2.TransportError:
            return time.sleep(0.05)
        if not response.is_success:
            self.failures.append(response)
            return time.sleep(0.05)
        self.acknowledged.append(response.json())
        return response.json()

    def everything(self, address):
        count = self.api.get(address, params={"limit": 0}).json()["count"]
        pages = (
            self.api.get(address, params={"limit": 1_000, "offset": at}) for at in range(0, count, 1_000)
        )
        return [item for page in pages for item in page.json()["items"]]

    def assert_nothing_lost_or_half_made(self, app):
        notes = self.everything("/notes")
        history = {(each["note_id"], each["version"]): each["text"] for each in self.everything("/changes")}
        for note in [*self.acknowledged, *notes]:
            assert history[note["id"], note["version"]] == note["text"]
        assert len(history) == sum(note["version"] for note in notes)
        assert json.loads(app.cli("doctor", "--json"))["healthy"]
        assert "Note " not in app.log


@pytest.mark.timeout(1_200)
def test_being_killed_again_and_again(tmp_path, database_url, pytestconfig):
    kills = 50 if pytestconfig.option.long else 3
    pauses = random.Random(9)
    with App(tmp_path, DATABASE_URL=database_url) as app:
        with Writers(app.start()).writing() as writers:
            for _ in range(kills):
                writers.wait_for_progress()
                time.sleep(pauses.uniform(0, 0.1))
                app.restart()

        assert writers.failures == []
        writers.assert_nothing_lost_or_half_made(app)


def test_a_postgresql_crash(tmp_path, postgres):
    with App(tmp_path, DATABASE_URL=postgres.new_database()) as app:
        with Writers(app.start()).writing() as writers:
            writers.wait_for_progress()
            postgres.stop()
            postgres.start()
            writers.wait_for_progress()
            writers.wait_for_progress()

        assert {failure.status_code for failure in writers.failures} <= {503}
        writers.assert_nothing_lost_or_half_made(app)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs permission to mount a small tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk(app, small_disk):
    app.env["MEMORYAPP_HOME"] = str(small_disk)
    ballast = small_disk / "ballast"
    with Writers(app.start()).writing() as writers:
        writers.wait_for_progress()
        with ballast.open("wb", buffering=0) as file:
            file.write(bytes(32 * 2**20))
        wait_until(lambda: writers.failures)
        ballast.unlink()
        writers.wait_for_progress()

    assert {failure.status_code for failure in writers.failures} == {503}
    assert "disk" in writers.failures[0].json()["error"]["message"]
    writers.assert_nothing_lost_or_half_made(app)
