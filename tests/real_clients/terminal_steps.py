"""The daily loop with no server running, as a person at the terminal goes through it."""

import json
import os
import time

from tests.real_clients.terminal import in_terminal
from tests.support.app import App
from tests.support.model_server import Answer, ModelServer
from tests.support.repositories import SHOP, make_repository

TABS = {
    "text": "This repository indents with tabs in every language that it holds, apart from YAML files.",
    "title": "Indentation is by tabs",
    "use_when": "writing, editing or formatting source code, or setting up an editor, a linter or a hook",
}
SECRET = "zanzibar"


class Skipped(Exception):
    pass


class Day:
    def __init__(self, client, app, model, clones):
        self.client, self.app, self.model, self.clones = client, app, model, clones

    def will_save(self, text, said="", **more):
        """Gives the message to type. The model saves the note, and then names what it was told."""
        message = said or f"Remember this: {text}"
        calls = [Answer(calls=[(self.client.remember, {"text": text, "quote": message, **more})])]

        def answer(request):
            if not request.tool_names or message not in request.text:
                return "A title"
            if calls:
                return calls.pop()
            signs = {
                "Saved to memory": "saved",
                "waits for the user's approval": "waiting",
                "The user denied this": "denied",
                "is private": "private",
            }
            return f"Outcome: {[word for sign, word in signs.items() if sign in request.text]}"

        self.model.default = answer
        return message

    def texts(self, *command):
        return [item["text"] for item in json.loads(self.app.cli(*command, "--json"))["items"]]

    def check_it_waits(self, text):
        assert text in self.texts("inbox")
        assert self.texts("note", "list") == [TABS["text"]]


def go_to_the_decision(terminal):
    """Gives all that was on the screen on the way."""
    screens = [terminal.screen]
    while "Accept    Decline" in screens[-1] and "❯ Decision" not in screens[-1]:
        assert len(screens) < 15, screens[-1]
        terminal.press("Down")
        time.sleep(0.5)
        screens.append(terminal.screen)
    return "".join(screens)


def a_save_is_allowed_in_the_terminal(day):
    with in_terminal(day.client) as terminal:
        terminal.say(day.will_save(**TABS))
        terminal.wait_for("Decision")
        form = "".join(terminal.screen.rpartition("Save memory (new project first")[2].split())
        assert "Save memory (new project first" in terminal.screen
        assert all("".join(value.split()) in form for value in TABS.values()), terminal.screen
        go_to_the_decision(terminal)
        terminal.press(*day.client.allow_once)
        terminal.wait_for("Outcome: ['saved']")
    assert day.texts("note", "list", "--project", day.clones[0]) == [TABS["text"]]


def a_second_clone_recalls_it_and_escape_leaves_a_save_waiting(day):
    day.client.folder = day.clones[1]
    with in_terminal(day.client) as terminal:
        terminal.say(day.will_save("Ship on Fridays."))
        terminal.wait_for("Decision")
        assert any(f">{TABS['text']}</note>" in request.text for request in day.model.requests[-3:])
        terminal.press("Escape")
        terminal.wait_for("Outcome: ['waiting']")
        assert terminal.shows("memoryapp: Recalled"), terminal.screen
    day.check_it_waits("Ship on Fridays.")


def the_next_session_says_what_waits(day):
    day.model.default = "Hello there."
    with in_terminal(day.client) as terminal:
        terminal.say("Good morning")
        terminal.wait_for("Hello there.")
        terminal.wait_for("1 save waits for your approval: run `memoryapp inbox review`")
    assert "waits for your approval" not in day.model.requests[-1].text


def nothing_is_accepted_without_a_terminal(day):
    assert "Outcome: ['waiting']" in day.client.say(day.will_save("Deploy at noon."))
    day.check_it_waits("Deploy at noon.")


def a_private_session_leaves_nothing(day):
    with day.client.in_private(), in_terminal(day.client) as terminal:
        terminal.say(day.will_save(f"Sail to {SECRET}."))
        terminal.wait_for("Outcome: ['private']")
        assert terminal.shows("This session is private"), terminal.screen
    assert not any(SECRET in request.text and TABS["text"] in request.text for request in day.model.requests)
    assert not any(SECRET.encode() in file.read_bytes() for file in day.app.home.rglob("*") if file.is_file())


def nothing_is_accepted_with_permissions_bypassed(day):
    if day.client.key == "claude-code" and os.geteuid() == 0:
        raise Skipped("Claude Code refuses that mode to root; run this as an ordinary user")
    with in_terminal(day.client, day.client.bypass) as terminal:
        terminal.say(day.will_save("Squash every merge."))
        if day.client.asks_when_bypassed:
            terminal.wait_for("Decision")
            terminal.press("Escape")
        terminal.wait_for("Outcome: ['waiting']")
    day.check_it_waits("Squash every merge.")


def a_long_lesson_is_shown_whole_and_allowed(day):
    words = [f"rule{number:03}" for number in range(75)]
    with in_terminal(day.client) as terminal:
        terminal.say(
            day.will_save(" ".join(words), said="Remember the rules", use_when="ruling", kind="lesson")
        )
        terminal.wait_for("Save memory (")
        shown = go_to_the_decision(terminal).partition("Save memory (")[2]
        assert all(word in shown for word in words), shown
        terminal.press(*day.client.allow_once)
        terminal.wait_for("Outcome: ['saved']")


def a_save_is_denied_in_the_terminal(day):
    with in_terminal(day.client) as terminal:
        terminal.say(day.will_save("Deploy at dawn."))
        terminal.wait_for("Decision")
        terminal.press(*day.client.deny)
        if day.client.key == "claude-code":
            terminal.wait_for("Deny it for good")
            terminal.press("Enter", "Enter")
        terminal.wait_for("Outcome: ['denied']")


def a_save_is_changed_in_the_terminal(day):
    with in_terminal(day.client) as terminal:
        terminal.say(day.will_save("Tag each release"))
        terminal.wait_for("Decision")
        terminal.press(*day.client.change)
        terminal.wait_for("Change it, and it is saved")
        terminal.tmux("send-keys", "-l", " with care")
        terminal.press("Enter", "Enter", *(["Enter"] if day.client.key == "claude-code" else []))
        terminal.wait_for("Outcome: ['saved']")
    assert any(text.endswith("with care") for text in day.texts("note", "list"))


STEPS = [
    a_save_is_allowed_in_the_terminal,
    a_second_clone_recalls_it_and_escape_leaves_a_save_waiting,
    the_next_session_says_what_waits,
    nothing_is_accepted_without_a_terminal,
    a_private_session_leaves_nothing,
    nothing_is_accepted_with_permissions_bypassed,
    a_long_lesson_is_shown_whole_and_allowed,
    a_save_is_denied_in_the_terminal,
    a_save_is_changed_in_the_terminal,
]


def run_in_terminal(kind, *, packages, scratch):
    """Yields each step once it has passed."""
    with ModelServer() as model, App(scratch, empty=True, MCP_WAIT=1) as app:
        addresses = {"first": SHOP, "second": "https://git.example.test/acme/shop"}
        clones = [make_repository(scratch / name, origin=address) for name, address in addresses.items()]
        client = kind(packages=packages, home=app.folder, folder=clones[0], model_url=model.origin)
        client.configure()
        client.env["MEMORYAPP_HOME"] = str(app.home)
        client.skip_first_run(clones)
        app.cli("connect", client.key, "--yes", "--ask-in-client")
        client.after_connecting()
        for step in STEPS:
            name = step.__name__.replace("_", " ")
            try:
                step(Day(client, app, model, clones))
            except Skipped as reason:
                print(f"  skipped: {name}: {reason}", flush=True)
            else:
                yield name
        assert app.cli("stop") == "memoryapp is not running."
