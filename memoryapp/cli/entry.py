"""The console script."""

import atexit
import gc
import io
import sys


def main() -> None:
    # Loading makes next to no garbage, and at the end the system takes all memory back anyway.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # Hooks run on every prompt, so they skip even the command-line library.
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from memoryapp.cli.hook_client import main as run_hook

        run_hook()
    else:
        from memoryapp.cli.group import memoryapp
        from memoryapp.cli.terminal import guard_terminal

        write_utf_8()
        guard_terminal()
        memoryapp()


def write_utf_8() -> None:
    """A pipe on Windows gets the local code page, which lacks most characters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
