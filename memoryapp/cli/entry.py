"""The console script."""

import sys


def main() -> None:
    # Hooks run on every prompt, so they skip even the command-line library.
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from memoryapp.cli.hook_client import main as run_hook

        run_hook()
    else:
        from memoryapp.cli.group import memoryapp

        memoryapp()
