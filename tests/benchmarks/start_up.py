"""A warm start to the first page, against a bare Django project on uvicorn; a first command; idle memory."""

import argparse
import http.client
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.benchmarks.clocks import processor_seconds
from tests.support.app import App, free_port
from tests.support.pages_over_http import page_session
from tests.support.site import wait_until

TARGET = 3
FIRST_COMMAND_TARGET = 4


def seconds_to_first_page(start, port, path, cookie=""):
    """By the clock, and in processor time."""
    began = time.perf_counter()
    with start() as process:
        try:
            while process.poll() is None:
                try:
                    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                        connection.request("GET", path, headers={"Cookie": cookie})
                        response = connection.getresponse()
                        response.read()
                except ConnectionError:
                    time.sleep(0.005)
                else:
                    assert response.status == 200, response.status
                    return time.perf_counter() - began, processor_seconds(process)
            raise RuntimeError("The server stopped.")
        finally:
            process.terminate()


def resident_megabytes(process):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def command_seconds(app):
    """In processor time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    app.cli("config", "memory.budget")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report_first_command(rounds):
    times = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder, App(folder, empty=True) as app:
            times.append((command_seconds(app), command_seconds(app)))
    first, later = (statistics.median(side) * 1000 for side in zip(*times, strict=True))
    print(f"A first command: {first:.0f} ms on an empty home, {later:.0f} ms later. {first / later:.2f}x.")
    print(f"The target is at most {FIRST_COMMAND_TARGET}x.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--keyword", action="store_true", help="time the starts without the embedding model")
    parser.add_argument("--first-command", action="store_true", help="time nothing else")
    options = parser.parse_args()
    report_first_command(options.rounds)
    if options.first_command:
        return
    with tempfile.TemporaryDirectory() as folder, App(folder, EMBEDDING_MODEL=None) as app:
        app.start()
        for number in range(100):
            app.api.post("/notes", json={"text": f"Ferry number {number} leaves at noon", "send": "relevant"})
        wait_until(lambda: app.api.get(f"{app.url}/healthz").json()["recall"] == "hybrid", seconds=300)
        with page_session(app) as session:
            cookie = "; ".join(f"{name}={value}" for name, value in session.cookies.items())
            session.get("/memory/")
        app.api.post("/recall", json={"message": "When does the ferry leave?"})
        time.sleep(10)
        idle = resident_megabytes(app.process)
        app.stop()
        if options.keyword:
            app.env["MEMORYAPP_EMBEDDING_MODEL"] = "off"

        subprocess.run([sys.executable, "-m", "django", "startproject", "bare", folder], check=True)
        port = free_port()
        uvicorn = [
            sys.executable,
            "-m",
            "uvicorn",
            "bare.asgi:application",
            f"--port={port}",
            "--log-level=error",
        ]
        ours, bare = [], []
        for _ in range(options.rounds + 1):
            serve = ("serve", "--no-browser", "--port", app.port)
            ours.append(
                seconds_to_first_page(lambda serve=serve: app.spawn(*serve), app.port, "/memory/", cookie)
            )
            bare.append(
                seconds_to_first_page(lambda: subprocess.Popen(uvicorn, cwd=folder, env=app.env), port, "/")
            )
    for at, measure in enumerate(("By the clock", "Processor time")):
        page, plain = (statistics.median(times[at] for times in side[1:]) * 1000 for side in (ours, bare))
        print(f"{measure}: {page:.0f} ms to the Memory page, {plain:.0f} ms bare. {page / plain:.2f}x.")
    print(f"The target is at most {TARGET}x.")
    print(f"Idle, with the embedding model loaded and no chat model: {idle:.0f} MB.")


if __name__ == "__main__":
    main()
