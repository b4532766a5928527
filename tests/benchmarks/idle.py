"""What a server costs while nothing happens."""

import argparse
import tempfile
import time
from pathlib import Path

from tests.benchmarks.clocks import processor_seconds
from tests.support.agents import OutsideAgent
from tests.support.app import App

TARGET_PERCENT = 1


def percent_of_a_core(app, seconds):
    before = processor_seconds(app.process)
    time.sleep(seconds)
    return 100 * (processor_seconds(app.process) - before) / seconds


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder, App(folder, empty=True).start() as app:
        log = Path(folder, "session-1.jsonl")
        log.write_text('{"type": "user", "message": {"role": "user", "content": "Hello."}}\n')
        OutsideAgent(app.url, None, app.cli("token", "create", "Coder")).hook(
            "Stop", transcript_path=str(log)
        )
        # The last of the work that follows a start.
        time.sleep(15)
        print(f"15 to 45 s after a write: {percent_of_a_core(app, 30):.2f}% of a core")
        idle = percent_of_a_core(app, 60)
        print(
            f"the minute after that, following a log: {idle:.2f}% of a core (target: under {TARGET_PERCENT}%)"
        )
    return idle >= TARGET_PERCENT


if __name__ == "__main__":
    raise SystemExit(main())
