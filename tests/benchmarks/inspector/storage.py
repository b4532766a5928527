"""How much the SQLite file grows for 500 calls through the gateway's recorder, indexes included."""

import json

from django.db import connection

from memoryapp.accounts.people import owner_memory
from memoryapp.context.records import conversation_for
from tests.benchmarks.inspector.texts import prose
from tests.support.requests import assistant, exchange, system, tool, user

CALLS = 500
TARGET = 3
# The characters that each turn adds, and whether a 1,000-character system prompt changes on every call.
CASES = [(4_000, False), (2_000, False), (500, False), (4_000, True)]


def database_bytes():
    with connection.cursor() as cursor:
        cursor.execute("SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()")
        return cursor.fetchone()[0]


def record(conversation, turn_length, prompt_changes):
    tools = [tool(f"tool_{number}", prose(800, number)) for number in range(10)]
    history, sent = [], 0
    for number in range(CALLS):
        history.append(user(prose(turn_length // 4, number)))
        messages = [system(f"{prose(1_000, 0)} Call {number if prompt_changes else 0}."), *history]
        answer = prose(turn_length * 3 // 4, -number - 1)
        last = len(json.dumps({"model": "m", "messages": messages, "tools": tools}, separators=(",", ":")))
        exchange(
            conversation, messages, answer, tools=tools, reported=last // 4, reply_id=f"reply-{number:020}"
        )
        history.append(assistant(answer))
        sent += last
    return last, sent


def run():
    for turn_length, prompt_changes in CASES:
        conversation = conversation_for(memory=owner_memory(), external_id="", source="gateway")
        before = database_bytes()
        last, sent = record(conversation, turn_length, prompt_changes)
        stored = database_bytes() - before
        print(
            f"{CALLS} calls, {turn_length:,} characters a turn, {'changing' if prompt_changes else 'stable'} "
            f"system prompt: {sent / 1e6:.0f} MB sent, last request {last / 1e6:.2f} MB, "
            f"stored {stored / 1e6:.2f} MB = {stored / last:.2f}x (target {TARGET}x)",
            flush=True,
        )
