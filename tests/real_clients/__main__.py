"""Installs the clients from npm, and runs them with loopback alone. Needs Linux, Node, git and tmux."""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import traceback
from functools import partial
from pathlib import Path

from tests.real_clients.clients import CLIENTS, PACKAGES
from tests.real_clients.learn_steps import run_day_one
from tests.real_clients.scenario import ALL_STEPS, run_scenario
from tests.real_clients.terminal_steps import run_in_terminal

ROUTES = {
    "hooks": partial(run_scenario, routed=False),
    "gateway": partial(run_scenario, routed=True),
    "terminal": run_in_terminal,
    "history": run_day_one,
}


def options():
    parser = argparse.ArgumentParser(prog="python -m tests.real_clients", description=__doc__)
    parser.add_argument("--client", choices=CLIENTS, action="append", help="all three unless given")
    parser.add_argument("--route", choices=ROUTES, action="append", help="all unless given")
    parser.add_argument(
        "--step",
        choices=[step.__name__ for step in ALL_STEPS],
        action="append",
        metavar="NAME",
        help="run only these steps of the scenario, by their functions' names",
    )
    default = Path.home() / ".cache" / "memoryapp-real-clients"
    parser.add_argument("--packages", type=Path, default=default, help="where npm installs them")
    parser.add_argument(
        "--keep", type=Path, help="keep homes and requests here; they hold the clients' prompts"
    )
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def isolate(chosen):
    if not (chosen.packages / "node_modules").is_dir():
        subprocess.run(["npm", "install", "--prefix", chosen.packages, *PACKAGES], check=True)
    # With process ids of its own, nothing outlives the run: Codex leaves a background server.
    apart = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    unshare = ["unshare", *apart, *(["--map-current-user", "--keep-caps"] if os.geteuid() else [])]
    # Codex's sandbox refuses to start with the capabilities that bringing up loopback takes.
    plain = ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"] if os.geteuid() else []
    again = [*plain, sys.executable, "-m", __package__, *sys.argv[1:], "--isolated"]
    return subprocess.run(
        [*unshare, "sh", "-c", 'ip link set lo up && "$@"; exit $?', "-", *again]
    ).returncode


def run_all(chosen, folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "the network is not loopback-only"
    failures = 0
    for name in chosen.client or CLIENTS:
        for route in chosen.route or (["hooks"] if chosen.step else ROUTES):
            if route == "terminal" and not hasattr(CLIENTS[name], "allow_once"):
                continue
            print(f"{name}, with {route}", flush=True)
            scratch = Path(tempfile.mkdtemp(prefix=f"{name}-{route}-", dir=folder)).resolve()
            places = {"packages": chosen.packages.resolve(), "scratch": scratch}
            if route in ("hooks", "gateway"):
                places["only"] = chosen.step
            try:
                for step in ROUTES[route](CLIENTS[name], **places):
                    print(f"  ok: {step}", flush=True)
            except Exception:
                traceback.print_exc(file=sys.stdout)
                failures += 1
    return 1 if failures else 0


def main():
    chosen = options()
    if not chosen.isolated:
        return isolate(chosen)
    if chosen.keep:
        chosen.keep.mkdir(parents=True, exist_ok=True)
        return run_all(chosen, chosen.keep)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return run_all(chosen, folder)


if __name__ == "__main__":
    sys.exit(main())
