"""All that the budget allows gets past a client's cap, through the hooks that `connect` sets up."""

import json
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from uuid import UUID

import pytest

from memoryapp.formats import memory_block
from memoryapp.formats.block_parts import divide
from tests.support.agents import hook_event, hook_output
from tests.support.app import App

NAMED = re.compile(r'^(?:<note id=")?([0-9a-f]{8})[" ]', re.M)


def test_each_part_stands_alone_and_together_they_hold_everything_once():
    generator = random.Random(3)
    for _ in range(50):
        ids = [UUID(int=generator.getrandbits(128)) for _ in range(generator.randrange(1, 60))]
        cut, cap = generator.randrange(len(ids) + 1), generator.randrange(900, 3_000)
        notes = [
            SimpleNamespace(id=pk, text="Do.\n\nIn the category X:" * 9, noted_on=None) for pk in ids[:cut]
        ]
        titles = [memory_block.Title(pk, "A title", generator.choice(["", "A", "B"])) for pk in ids[cut:]]
        block = memory_block.render(notes, index=memory_block.Index(titles, is_first=True))
        parts = divide(f"Ahead\n\n{block}", cap=cap, length_of=len)
        assert NAMED.findall("\n".join(parts)) == NAMED.findall(block)
        for part in parts:
            assert (len(part) <= cap, part.endswith(memory_block.CLOSE)) == (True, True)
            assert (memory_block.PREAMBLE in part) == ("<note id" in part)
            assert (memory_block.INDEX_PREAMBLE in part) == ("A title" in part)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    with App(tmp_path_factory.mktemp("parts")) as app:
        app.start()
        for number in range(12):
            note = {
                "text": f"Rule {number}. " + "word " * 480,
                "send": "always" if number < 10 else "relevant",
            }
            app.api.post("/notes", json=note).raise_for_status()
        yield app


@pytest.mark.own_process
@pytest.mark.parametrize(
    ("client", "file"), [("claude-code", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_a_full_budget_arrives_once_at_the_start_and_after_a_compaction(full, client, file):
    full.cli("connect", client, "--yes")
    configured = json.loads((full.folder / file).read_text())["hooks"]

    def run(name, *, at_once=True, **fields):
        def one(hook):
            options = {"shell": True, "env": {}, "capture_output": True, "text": True, "timeout": 120}
            done = subprocess.run(hook["command"], input=hook_event(name, client, **fields), **options)
            text = hook_output(done.stdout).get("additionalContext", "")
            assert (done.stderr, len(text) <= 10_000 or hook["additionalContextLimit"] == 0) == ("", True)
            return text

        with ThreadPoolExecutor(8 if at_once else 1) as pool:
            return NAMED.findall("\n".join(pool.map(one, configured[name][0]["hooks"])))

    for at_once, source in ((True, "startup"), (False, "compact")):
        named = run("SessionStart", source=source, at_once=at_once)
        assert (len(named), len(set(named)), run("UserPromptSubmit", prompt="hi")) == (12, 12, [])
    assert not list(full.home.glob("hook-parts/*.json"))
