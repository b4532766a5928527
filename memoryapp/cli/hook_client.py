"""`memoryapp hook`: hands a coding agent's event to the running server, and prints the answer.

This runs on every prompt, so it loads Django only when no server answers.
"""

import json
import os
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit

from memoryapp.addresses import live_servers
from memoryapp.cli import connection, self_start
from memoryapp.cli.reaching import PATIENCE_SECONDS, Unreachable, reach
from memoryapp.clients.hooks import ROOM, Hooks
from memoryapp.clients.private_sessions import has_mark, log_is_private, marking_answer
from memoryapp.clients.program import CONFIRM_PATH, HOOK_SECONDS, PRIVATE_VARIABLE
from memoryapp.clients.table import hooks_of
from memoryapp.errors import Refusal

# Below the time that `memoryapp connect` has clients allow a hook.
TIMEOUT_SECONDS = HOOK_SECONDS - PATIENCE_SECONDS - 2
# Any later, and the client may give up before the hook has confirmed and ended.
IN_TIME_SECONDS = HOOK_SECONDS - 3

# What to print, and the ticket that confirms it was printed, if it needs one.
Answer = tuple[bytes, str]


class HookFailed(Exception):
    pass


def main() -> None:
    """The way in from the console script, ahead of the command-line library."""
    words = [part for word in sys.argv[2:] for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    options = dict(zip(words[::2], words[1::2], strict=False))
    if len(words) % 2 or options.keys() - {"--home", "--room", "--part"} != {"--client"}:
        print("memoryapp hook: It takes --client CLIENT, and may take --home FOLDER.", file=sys.stderr)
    else:
        run(**{name.removeprefix("--"): value for name, value in options.items()})


def run(*, client: str, home: str | None = None, room: str = "", part: str = "") -> None:
    """Never raises, as a status other than 0 would interrupt the user's turn."""
    mark = b""
    try:
        started = time.monotonic()
        event = sys.stdin.buffer.read()
        mark = _private_mark(hooks_of(client), event)
        connection.adopt(home=home, client=client)

        def ask() -> Answer:
            output, ticket = _answer(client, _with_room(event, room))
            return mark or output, ticket

        if part:
            from memoryapp.cli.hook_parts import print_share

            ticket = print_share(event, part=part, parts=int(room), ask=ask)
        else:
            output, ticket = ask()
            sys.stdout.buffer.write(output)
        mark = b""
        sys.stdout.buffer.flush()
        if ticket and time.monotonic() - started < IN_TIME_SECONDS:
            _confirm(client, ticket)
    except Exception as error:
        from memoryapp.text import printable

        # Where we could store nothing, the mark is all that will keep the log from being read later.
        sys.stdout.buffer.write(mark)
        # The client may show it in its terminal.
        print(printable(f"memoryapp hook: {error}"), file=sys.stderr)


def _with_room(event: bytes, room: str) -> bytes:
    """The server is the one to say what is wrong with an event."""
    with suppress(ValueError, TypeError, RecursionError):
        return json.dumps(json.loads(event) | {ROOM: int(room)}).encode() if room else event
    return event


def _private_mark(hooks: Hooks, body: bytes) -> bytes:
    """Treat a session whose log says so as private, and give the answer that marks one, if it is due."""
    try:
        event = hooks.read_event(json.loads(body))
    except (ValueError, AttributeError, RecursionError, Refusal):
        return b""
    log = Path(event.log_path)
    if log_is_private(log, hooks):
        os.environ[PRIVATE_VARIABLE] = "1"
    # A compaction takes the mark out of what a fork would copy, and SessionStart follows it.
    if connection.is_private() and (
        event.name == "SessionStart" or (event.name == "UserPromptSubmit" and not has_mark(log, hooks))
    ):
        return marking_answer(hooks, event)
    return b""


def _answer(client: str, event: bytes) -> Answer:
    token = os.environ[connection.TOKEN]
    if url := os.environ.get(connection.SERVER_URL):
        return ask_remote_server(url, client, token, event)
    for server in live_servers()[:1]:
        # A server that took the event and then failed is not tried a second way.
        with suppress(Unreachable):
            return _ask(server.url, client, connection.headers(token=token), event)
    from memoryapp.cli.support import explaining_faults

    with explaining_faults():
        answer = _answer_from_home_folder(client, token, event)
    # Only now, so that the server takes no time from this answer, and a broken home starts none.
    if event != hooks_of(client).probe:
        with suppress(OSError):
            self_start.start_if_due(client)
    return answer


def _confirm(client: str, ticket: str) -> None:
    token, path = os.environ[connection.TOKEN], client + CONFIRM_PATH
    if url := os.environ.get(connection.SERVER_URL):
        _post(url, path, connection.headers(token=token), ticket.encode())
        return
    for server in live_servers()[:1]:
        with suppress(Unreachable):
            _post(server.url, path, connection.headers(token=token), ticket.encode())
            return
    from memoryapp.cli.support import set_up

    set_up()
    from memoryapp.accounts.tokens import authenticate
    from memoryapp.api.hooks.delivery import confirm, from_ticket

    confirm(from_ticket(ticket, authenticate(token)))


def ask_remote_server(url: str, client: str, token: str, event: bytes) -> Answer:
    # A client that serves several folders runs all its hooks in one.
    folder = "."
    with suppress(ValueError, AttributeError, RecursionError, Refusal):
        folder = hooks_of(client).read_event(json.loads(event)).folder or folder
    return _ask(url, client, connection.remote_headers(token=token, folder=folder), event)


def _ask(url: str, client: str, headers: dict[str, str], event: bytes) -> Answer:
    body = _post(url, client, headers, event)
    answer = json.loads(body) if body.startswith(b"{") else {}
    return (answer["output"].encode(), answer["ticket"]) if "ticket" in answer else (body, "")


def _post(url: str, client: str, headers: dict[str, str], event: bytes) -> bytes:
    headers = headers | {"Content-Type": "application/json"}
    try:
        with closing(reach(url)) as server:
            server.timeout = TIMEOUT_SECONDS
            if server.sock:
                server.sock.settimeout(TIMEOUT_SECONDS)
            server.request("POST", f"{urlsplit(url).path}/hooks/{client}", event, headers)
            response = server.getresponse()
            body = response.read()
    except (OSError, HTTPException) as error:
        raise HookFailed(f"The server at {url} did not answer: {error}") from error
    if response.status == 200:
        return body
    try:
        reason = json.loads(body)["error"]["message"]
    except (ValueError, KeyError, TypeError):
        reason = f"The server answered with status {response.status}."
    raise HookFailed(reason)


def _answer_from_home_folder(client: str, token: str, event: bytes) -> Answer:
    from memoryapp.cli.support import set_up

    set_up()
    from memoryapp.accounts.tokens import authenticate
    from memoryapp.api.hooks.delivery import to_ticket
    from memoryapp.api.hooks.handling import answer_event

    agent = authenticate(token)
    answer = answer_event(agent=agent, client=client, body=event, is_private=connection.is_private())
    return answer.output, to_ticket(answer.delivery, agent) if answer.delivery else ""
