"""The time that the gateway adds before the first byte of a reply, beside a bare pass-through proxy's.

The provider, the proxy and memoryapp are separate processes. The three routes take turns with the same
400 KB request, and each turn starts once the gateway has finished recording the one before.
"""

import http.client
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing

import httpx2
import uvicorn

from tests.support.app import App, free_port
from tests.support.site import wait_until

ROUNDS, WARM_UP = 150, 10
REQUEST_BYTES = 400_000
SETTLE_SECONDS = 0.05
EVENT = b'data: {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}\n\n'
ADD_GATEWAY = """
import django, sys
django.setup()
from memoryapp.accounts.people import owner_memory
owner_memory().gateways.create(name="main", url=sys.argv[1])
"""


async def whole_body(receive):
    chunks = [await receive()]
    while chunks[-1].get("more_body"):
        chunks.append(await receive())
    return b"".join(chunk["body"] for chunk in chunks)


async def provider(scope, receive, send):
    await whole_body(receive)
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": EVENT, "more_body": True})
    await send({"type": "http.response.body"})


def bare_proxy(upstream):
    client = httpx2.AsyncClient(trust_env=False)

    async def proxy(scope, receive, send):
        body = await whole_body(receive)
        async with client.stream("POST", upstream + scope["path"], content=body) as response:
            await send({"type": "http.response.start", "status": response.status_code, "headers": []})
            async for chunk in response.aiter_raw():
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})

    return proxy


def start_server(stack, *upstream):
    port = free_port()
    process = stack.enter_context(
        subprocess.Popen([sys.executable, "-m", __spec__.name, str(port), *upstream])
    )
    stack.callback(process.kill)

    def is_up():
        try:
            return httpx2.post(f"http://127.0.0.1:{port}/", trust_env=False).is_success
        except httpx2.TransportError:
            return False

    wait_until(is_up)
    return port


def first_byte_seconds(connection, path, body, headers):
    started = time.perf_counter()
    connection.request("POST", path, body, headers)
    response = connection.getresponse()
    first = response.read(1)
    elapsed = time.perf_counter() - started
    assert first + response.read() == EVENT
    return elapsed


def wait_for_recording(app, count):
    """Also proves that every timed call was recorded."""

    def recorded():
        conversations = app.api.get("/conversations").json()["items"]
        return (
            conversations and app.api.get(f"/conversations/{conversations[0]['id']}/context").json()["calls"]
        )

    wait_until(lambda: recorded() == count)


def main():
    chance = random.Random(1)
    words = ["ferry", "pier", "glaze", "kiln", "invoice", "query", "module", "river"]
    messages = []
    while len(json.dumps(messages)) < REQUEST_BYTES:
        role = ("user", "assistant")[len(messages) % 2]
        messages.append({"role": role, "content": " ".join(chance.choices(words, k=300))})
    body = json.dumps({"model": "any", "stream": True, "messages": messages}).encode()

    with ExitStack() as stack:
        app = stack.enter_context(App(stack.enter_context(tempfile.TemporaryDirectory())))
        provider_port = start_server(stack)
        upstream = f"http://127.0.0.1:{provider_port}"
        headers = {
            "X-Memoryapp-Token": app.cli("token", "create", "benchmark"),
            "X-Memoryapp-Conversation": "1",
        }
        environment = app.env | {"DJANGO_SETTINGS_MODULE": "config.settings"}
        subprocess.run([sys.executable, "-c", ADD_GATEWAY, f"{upstream}/v1"], env=environment, check=True)
        ports = {
            "direct": provider_port,
            "bare proxy": start_server(stack, upstream),
            "gateway": app.start().port,
        }
        connections = {
            name: stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port)))
            for name, port in ports.items()
        }
        samples = {name: [] for name in ports}
        for number in range(WARM_UP + ROUNDS):
            for name in chance.sample(list(ports), len(ports)):
                path = ("/gateway/main" if name == "gateway" else "") + "/v1/chat/completions"
                time.sleep(SETTLE_SECONDS)
                samples[name].append(first_byte_seconds(connections[name], path, body, headers))
                if name == "gateway":
                    wait_for_recording(app, number + 1)

    medians = {name: statistics.median(times[WARM_UP:]) * 1000 for name, times in samples.items()}
    print(f"{len(body) // 1000} KB request, median of {ROUNDS}, time to first byte")
    for name, median in medians.items():
        print(f"{name:>12} {median:6.2f} ms, added {median - medians['direct']:5.2f} ms")
    ratio = (medians["gateway"] - medians["direct"]) / (medians["bare proxy"] - medians["direct"])
    print(f"The gateway adds {ratio:.2f} times what the bare proxy adds.")


if __name__ == "__main__":
    if sys.argv[1:]:
        served = bare_proxy(sys.argv[2]) if sys.argv[2:] else provider
        uvicorn.run(
            served, port=int(sys.argv[1]), lifespan="off", log_level="warning", timeout_keep_alive=600
        )
    else:
        main()
