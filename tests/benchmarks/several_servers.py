"""The load benchmark on two servers and a worker, with hooks and checks. One server is killed halfway."""

import itertools
import json
import re
import statistics
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx2

from tests.support.agents import hook_event
from tests.support.app import App
from tests.support.model_server import Answer, ModelServer
from tests.support.pages_over_http import page_session, start_chat
from tests.support.site import LOOPBACK, wait_until

ROUNDS = 10
STANDING, RULE = "Call me Skipper.", "Never push from here."


class Balancer:
    """Takes the servers in turn, and tries the next when one fails, as a proxy does."""

    def __init__(self, apps):
        self.urls, self.turn, self.retries = [app.url for app in apps], itertools.count(), itertools.count()
        self.http = httpx2.Client(timeout=120, limits=httpx2.Limits(max_connections=None), **LOOPBACK)

    def post(self, path, token, key=None, **body):
        headers = {"Authorization": f"Bearer {token}", **({"Idempotency-Key": key} if key else {})}
        first = next(self.turn) % len(self.urls)
        for url in self.urls[first:] + self.urls[:first]:
            try:
                return self.http.post(url + path, headers=headers, **body).raise_for_status()
            except httpx2.TransportError:
                next(self.retries)
        raise AssertionError("No server answered.")

    def hook(self, token, name, session, **fields):
        """What the hook prints. Its confirmation may go to the other server."""
        reply = self.post("/hooks/claude-code", token, content=hook_event(name, session, **fields))
        answer = json.loads(reply.text or "{}")
        if "ticket" in answer:
            self.post("/hooks/claude-code/taken", token, content=answer["ticket"])
        return answer.get("output", reply.text)


def measure_servers(database_url, *, writers, streams):
    finish = threading.Event()
    with ExitStack() as running:
        model = running.enter_context(ModelServer())
        model.default = Answer("Firstly and lastly", hold=finish)
        # Homes of their own, as on three machines.
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        settings = {"DATABASE_URL": database_url, "SECRET_KEY": "shared-by-all-" * 4}
        kept, doomed, worker = (running.enter_context(App(folder / name, **settings)) for name in "abc")
        for app in (kept, doomed, worker):
            app.env |= model.environment()
        kept.start("--no-worker"), doomed.start("--no-worker")
        worker.process = worker.spawn("worker")
        kept.api.post("/notes", json={"text": STANDING}).raise_for_status()
        check = kept.api.post("/notes", json={"text": RULE, "commands": ["git push"], "on_match": "block"})

        pages, turns = running.enter_context(page_session(kept)), []
        for number in range(streams):
            chat = start_chat(pages, f"Question {number}")
            address = re.search(r"/chat/turns/[\w-]+/stream/", pages.get(chat).text)[0]
            turns.append((chat, running.enter_context(pages.stream("GET", address, timeout=600))))
        wait_until(lambda: len(model.requests) == streams, seconds=300)

        held = run_agents(kept, doomed, writers=writers)
        stops = kept.api.get(f"/notes/{check.json()['id']}/use").json()["stops"]
        print(f"  {stops} stops are on record")

        finish.set()
        ended = sum(b"event: end" in stream.read() for _, stream in turns)
        whole = sum("Firstly and lastly" in pages.get(chat).text for chat, _ in turns)
        calls = len(model.requests)
        print(f"  {ended} of {streams} streams ended, {whole} with a whole answer; {calls} model calls")
    return held and stops == writers * ROUNDS and ended == calls == streams


def run_agents(kept, doomed, *, writers):
    """Each round is a prompt, a command that runs, one that is blocked, and a save."""
    owner, agent = kept.cli("token", "create", "Load", "--owner"), kept.cli("token", "create", "Coder")
    balancer, rounds, wrong = Balancer([kept, doomed]), itertools.count(1), Counter()
    seconds = {True: [], False: []}

    def work(writer):
        def command(line, call):
            fields = {"tool_name": "Bash", "tool_input": {"command": line}, "tool_use_id": f"{line} {call}"}
            return balancer.hook(agent, "PreToolUse", f"session-{writer}", **fields)

        for number in range(ROUNDS):
            began, call = time.perf_counter(), f"{writer}-{number}"
            sent = balancer.hook(agent, "UserPromptSubmit", f"session-{writer}", prompt=f"Step {number}.")
            seconds[doomed.process.poll() is None].append(time.perf_counter() - began)
            wrong["prompts"] += (STANDING in sent) != (number == 0)
            wrong["commands"] += ("deny" in command("ls", call)) + (RULE not in command("git push", call))
            balancer.post("/api/v1/notes", owner, call, json={"text": f"Fact {call}.", "send": "relevant"})
            if next(rounds) == writers * ROUNDS // 2:
                doomed.kill()

    with balancer.http, ThreadPoolExecutor(writers) as pool:
        list(pool.map(work, range(writers)))
    saved = kept.api.get("/notes").json()["count"] - 2
    before, after = statistics.median(seconds[True]), statistics.median(seconds[False])
    print(f"  {writers * ROUNDS} rounds, {next(balancer.retries)} requests tried again; wrong: {dict(wrong)}")
    print(
        f"  {saved} notes saved; a prompt took {before:.2f} s, and {after / before:.2f}x that after the kill"
    )
    return saved == writers * ROUNDS and not wrong.total()
