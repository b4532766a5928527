"""Which client made a gateway call, in which session and thread, and for what."""

from collections.abc import Mapping

from memoryapp.clients.calls import Purpose, Session
from memoryapp.clients.table import all_clients
from memoryapp.formats.wire.blocks import Block


def session_of(headers: Mapping[str, str], blocks: list[Block]) -> Session:
    clients = all_clients().values()
    for client in clients:
        if session := client.session_of(headers, blocks):
            return session
    names = ["x-memoryapp-conversation", *(client.chat_header for client in clients if client.chat_header)]
    is_task = any(client.is_background_task(blocks) for client in clients)
    return Session(
        next(filter(None, map(headers.get, names)), ""),
        purpose=Purpose.BACKGROUND if is_task else Purpose.MAIN,
    )
