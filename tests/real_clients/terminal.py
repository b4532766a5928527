"""A client in a terminal of 80 by 24, under a tmux server of its own."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

from tests.support.site import wait_until


class Terminal:
    def __init__(self, client):
        self.tmux_command = ["tmux", "-u", "-f", "/dev/null", "-S", client.home / "tmux"]
        self.env = {**client.env, "TERM": "xterm-256color", "LANG": "C.UTF-8"}

    def tmux(self, *arguments):
        done = subprocess.run([*self.tmux_command, *arguments], env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p", "-S", "-200")

    def shows(self, text):
        """Wherever its lines were broken."""
        return "".join(text.split()) in "".join(self.screen.replace("│", "").split())

    def wait_for(self, text):
        deadline = time.monotonic() + 90
        while not self.shows(text):
            is_alive = time.monotonic() < deadline and not self.shows("Pane is dead")
            assert is_alive, f"{text!r} never showed:\n{self.screen}"
            time.sleep(0.3)

    def press(self, *keys):
        for key in keys:
            # Both clients take keys in quick succession for a paste.
            time.sleep(0.7)
            self.tmux("send-keys", key)

    def say(self, message):
        self.tmux("send-keys", "-l", message)
        self.wait_for(message)
        self.press("Enter")


@contextmanager
def in_terminal(client, *arguments):
    terminal, command = Terminal(client), ["env", *client.launcher, client.program, *arguments]
    size, keep_open = ["-x", "80", "-y", "24"], [";", "set", "remain-on-exit", "on"]
    terminal.tmux("new-session", "-d", *size, "-c", client.folder, *command, *keep_open)
    group = int(terminal.tmux("display", "-p", "#{pane_pid}"))
    try:
        terminal.wait_for(client.ready)
        yield terminal
    finally:
        (client.home / f"screen-{time.time_ns()}.txt").write_text(terminal.screen)
        terminal.tmux("kill-server")
        with suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
        wait_until(lambda: subprocess.run([*terminal.tmux_command, "ls"], capture_output=True).returncode)
