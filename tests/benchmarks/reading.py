"""Processor time of `memoryapp inspect` on the real histories, against another release's command."""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from tests.support.app import COMMAND
from tests.support.histories import unpack_histories


def seconds(command, histories):
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "MEMORYAPP_HOME": f"{home}/home", "MEMORYAPP_EMBEDDING_MODEL": "off"}
        subprocess.run([command, "config"], env=env, check=True, capture_output=True)
        before = sum(os.times()[2:4])
        for history in histories:
            subprocess.run([command, "inspect", history.logs], env=env, check=True, capture_output=True)
        return sum(os.times()[2:4]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("against", type=Path, help="the other release's memoryapp command")
    parser.add_argument("--rounds", type=int, default=3)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        histories = unpack_histories(folder)
        commands = (COMMAND, chosen.against.absolute())
        rounds = [[seconds(command, histories) for command in commands] for _ in range(chosen.rounds)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"{ours / theirs:.2f}× ({ours:.1f} against {theirs:.1f} s)")


if __name__ == "__main__":
    main()
