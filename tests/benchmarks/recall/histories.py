"""Real developers' messages, replayed against their own CLAUDE.md."""

import json
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from memoryapp.clients.table import coding_agents
from memoryapp.formats.memories.sources import read_path
from memoryapp.formats.sessions.events import Said
from memoryapp.formats.sessions.items import parsed
from memoryapp.formats.wire.blocks import Kind
from memoryapp.memory.importing.previews import draft_preview
from memoryapp.memory.importing.saving import save_import
from memoryapp.memory.review.finding import look_further
from memoryapp.recall.backlog import embed_backlog
from memoryapp.recall.status import current_embedder
from tests.benchmarks.recall.peers import PRODUCTS
from tests.benchmarks.recall.quality import peer_search
from tests.support.agents import hook_event, hook_output
from tests.support.app import App
from tests.support.histories import unpack_histories
from tests.support.recall_sets import empty_memory, pushed_by

NAMED = re.compile(r'^(?:<note id=")?([0-9a-f]{8})[" ]', re.M)


def report(peers):
    with tempfile.TemporaryDirectory() as folder:
        for history in unpack_histories(folder):
            memory, messages = imported(history), typed_messages(history)
            texts = [note.text for note in memory.notes.all()]
            print(f"\n| {history.name}: {len(texts)} notes, {len(messages)} messages | Pushed | None, % |")
            print("|---|---|---|")
            searches = {"memoryapp": pushed_by(memory)}
            searches |= {
                name: peer_search(peers, name, "fp32")(texts) for name in (PRODUCTS if peers else ())
            }
            for name, search in searches.items():
                counts = [len(search(message)) for message in messages]
                print(f"| {name} | {fmean(counts):.2f} | {100 * counts.count(0) / len(counts):.1f} |")
            print(f"Alike pairs in Review: {alike_pairs(memory)}", flush=True)
            for send in ("relevant", "always"):
                with_file, without = at_the_start(history, send, Path(folder) / f"{history.name}-{send}")
                print(
                    f"Imported as {send}, at the start: {without} notes; {with_file} beside the file itself"
                )


def imported(history):
    memory = empty_memory()
    reading = read_path(history.checkout / "CLAUDE.md", zone=memory.zone)
    preview, rows = draft_preview(memory=memory, reading=reading, label="CLAUDE.md", is_global=True)
    preview.send = "relevant"
    save_import(preview=preview, rows=rows)
    embed_backlog(memory=memory, embedder=current_embedder())
    return memory


def typed_messages(history):
    """All that its developer typed on the main thread."""
    client, messages = coding_agents()["claude-code"], []
    for log in sorted(history.logs.glob("*.jsonl")):
        with log.open("rb") as file:
            reader = client.log_reader(file)
            file.seek(0)
            events = [event for item in parsed(client.log_items(file)) for event in reader.read(item)]
        said = [each.block for each in events if isinstance(each, Said) and each.recorded and not each.thread]
        messages += [each.text for each in said if each.kind == Kind.USER and not each.opaque]
    return [message for message in messages if message.strip()]


def alike_pairs(memory):
    while look_further(memory):
        pass
    return memory.review_items.filter(reason="alike").count()


def at_the_start(history, send, folder):
    """How many notes Claude Code's hooks send or list: while it has the file itself, and without it."""
    file = history.checkout / "CLAUDE.md"
    with App(folder) as app:
        app.cli("import", file, "--send", send)
        app.cli("connect", "claude-code", "--yes")
        app.start()
        (group,) = json.loads((app.folder / ".claude" / "settings.json").read_text())["hooks"]["SessionStart"]

        def count(session):
            def printed(hook):
                event = hook_event("SessionStart", session, cwd=str(history.checkout), source="startup")
                done = subprocess.run(
                    hook["command"], shell=True, input=event, env={}, capture_output=True, text=True
                )
                text = hook_output(done.stdout).get("additionalContext", "")
                assert (done.stderr, len(text) <= 10_000) == ("", True)
                return text

            with ThreadPoolExecutor(len(group["hooks"])) as pool:
                named = NAMED.findall("\n".join(pool.map(printed, group["hooks"])))
            assert len(named) == len(set(named))
            return len(named)

        with_file = count("with")
        moved = file.rename(file.with_suffix(".moved"))
        without = count("without")
        moved.rename(file)
        return with_file, without
