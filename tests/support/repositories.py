"""Real git repositories in scratch folders."""

import os
import subprocess

SHOP = "git@git.example.test:acme/shop.git"


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(
        ["git", "-C", folder, *identity, *arguments], check=True, env=environment, capture_output=True
    )


def make_repository(folder, **remotes):
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    for name, address in remotes.items():
        git(folder, "remote", "add", name, address)
    return folder.resolve()
