"""Finds a Chromium for the browser tests. Run as a module, it installs one if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

# The shell has no windows to draw for each test, and takes much less time.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def system_chromium():
    return next(filter(None, map(shutil.which, NAMES)), None)


def chromium_path(playwright):
    own = playwright.chromium.executable_path
    return system_chromium() or (own if Path(own).exists() else None)


def install():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if chromium_path(playwright):
            return
    print("Installing Chromium for the browser tests ...", file=sys.stderr)
    if shutil.which("apt-get") and os.geteuid() == 0:
        command = "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium"
        subprocess.run(command, shell=True, stdout=subprocess.DEVNULL, check=False)
    if not system_chromium():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)


if __name__ == "__main__" and not system_chromium():
    install()
