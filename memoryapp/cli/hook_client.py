"""`memoryapp hook`: hands a coding agent's event to the running server, and prints the answer.

This runs on every prompt. Importing json or socket costs as much as starting Python, so the usual
path passes bytes through unparsed and uses the built-in half of the socket module.
"""
# ruff: noqa: PTH118, PTH123

import _socket
import os
import sys

from memoryapp.cli import connection

# Below the time that `memoryapp connect` has clients allow a hook.
TIMEOUT_SECONDS = 15


class HookFailed(Exception):
    pass


def main() -> None:
    """The way in from the console script, ahead of the command-line library."""
    words = [part for word in sys.argv[2:] for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    options = dict(zip(words[::2], words[1::2], strict=False))
    if len(words) % 2 or options.keys() - {"--client", "--home"}:
        print("memoryapp hook: It takes --client CLIENT and --home FOLDER.", file=sys.stderr)
    else:
        run(home=options.get("--home"), client=options.get("--client"))


def run(*, home: str | None, client: str | None) -> None:
    """Never raises, as a status other than 0 would interrupt the user's turn."""
    try:
        event = sys.stdin.buffer.read()
        likely = _likely_senders(event)
        home, adopted = connection.adopt(home=home, client=client, likely=likely)
        sender = client or (adopted if adopted in likely else likely[0])
        sys.stdout.buffer.write(_answer(home, sender, event))
        sys.stdout.buffer.flush()
    except Exception as error:
        print(f"memoryapp hook: {error}", file=sys.stderr)


def _likely_senders(event: bytes) -> tuple[str, ...]:
    """For a hook that was set up without --client. Codex calls its logs rollout-DATE-ID.jsonl."""
    log = event.partition(b'"transcript_path"')[2].partition(b",")[0]
    return (
        ("codex", "claude-code", "opencode") if b"rollout-" in log else ("claude-code", "codex", "opencode")
    )


def _answer(home: str, client: str, event: bytes) -> bytes:
    token = os.environ[connection.TOKEN]
    if url := os.environ.get(connection.SERVER_URL):
        return ask_remote_server(url, client, token, event)
    answer = _ask_local_server(home, client, token, event)
    return _answer_from_home_folder(client, token, event) if answer is None else answer


def _ask_local_server(home: str, client: str, token: str, event: bytes) -> bytes | None:
    """None if no server is running. One that took the event and failed is not tried a second way."""
    address = _running_server(home)
    if address is None:
        return None
    host, _, port = address.rpartition(":")
    server = _socket.socket(_socket.AF_INET6 if host.startswith("[") else _socket.AF_INET)
    try:
        server.settimeout(TIMEOUT_SECONDS)
        try:
            server.connect((host.strip("[]"), int(port)))
        except OSError:
            return None
        head = (
            f"POST /hooks/{client} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(event)}\r\n\r\n"
        )
        server.sendall(head.encode() + event)
        reply = b"".join(iter(lambda: server.recv(65_536), b""))
    finally:
        server.close()
    reply_head, _, body = reply.partition(b"\r\n\r\n")
    return _accepted(int(reply_head[9:12] or 0), body)


def _running_server(home: str) -> str | None:
    """Host and port from server.json. A killed server leaves that file, and its port to anyone."""
    try:
        with open(os.path.join(home, "server.json"), encoding="utf-8") as file:
            announced = file.read()
        if os.name == "posix":
            os.kill(int(announced.partition('"pid":')[2].partition(",")[0].strip("} \n")), 0)
    except (OSError, ValueError):
        return None
    return announced.partition('"http://')[2].partition('"')[0] or None


def ask_remote_server(url: str, client: str, token: str, event: bytes) -> bytes:
    from http.client import HTTPConnection, HTTPException, HTTPSConnection
    from urllib.parse import urlsplit

    address = urlsplit(url)
    headers = connection.remote_headers(token=token) | {"Content-Type": "application/json"}
    try:
        kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
        server = kind(address.netloc, timeout=TIMEOUT_SECONDS)
        try:
            server.request("POST", f"{address.path}/hooks/{client}", event, headers)
            response = server.getresponse()
            return _accepted(response.status, response.read())
        finally:
            server.close()
    except (OSError, HTTPException) as error:
        raise HookFailed(f"The server at {url} cannot be reached: {error}") from error


def _accepted(status: int, body: bytes) -> bytes:
    if status == 200:
        return body
    import json

    try:
        reason = json.loads(body)["error"]["message"]
    except (ValueError, KeyError, TypeError):
        reason = f"The server answered with status {status}." if status else "The server hung up."
    raise HookFailed(reason)


def _answer_from_home_folder(client: str, token: str, event: bytes) -> bytes:
    from memoryapp.cli.support import set_up

    set_up()
    from memoryapp.accounts.tokens import authenticate
    from memoryapp.api.hooks.handling import answer_event

    answer = answer_event(agent=authenticate(token), client=client, body=event)
    if answer.afterwards:
        answer.afterwards()
    return answer.output
