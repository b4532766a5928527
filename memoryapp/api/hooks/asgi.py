"""POST /hooks/CLIENT. The answer is what the hook should print.

An answer that carries notes comes wrapped with a ticket, which the hook posts to /hooks/CLIENT/taken once
it has printed the answer. Only then do the notes count as sent.
"""

import json
import logging

from memoryapp.accounts.tokens import authenticate
from memoryapp.api.hooks.delivery import confirm, from_ticket, to_ticket
from memoryapp.api.hooks.handling import answer_event
from memoryapp.api.plain_asgi import Headers, Message, Receive, Send, in_thread, read_body, respond
from memoryapp.clients.events import EVENT_BYTES
from memoryapp.clients.program import CONFIRM_PATH
from memoryapp.errors import Code, Refusal
from memoryapp.faults import cause_of

logger = logging.getLogger(__name__)


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["method"] != "POST":
        await respond(send, 405, _error(Refusal(Code.INVALID, "Hook events are sent with POST.")))
        return
    try:
        status, output = 200, await _answer(scope, receive)
    except Refusal as refusal:
        status, output = refusal.status, _error(refusal)
    except Exception as error:
        logger.exception("A hook event failed.")
        status, output = 500, _error(Refusal(Code.UNAVAILABLE, cause_of(error)))
    await respond(send, status, output)


async def _answer(scope: Message, receive: Receive) -> bytes:
    headers = Headers(scope)
    headers.check_site()
    agent = await in_thread(lambda: authenticate(headers.token))
    body = await read_body(receive, limit=EVENT_BYTES)
    path = scope["path"].removeprefix("/hooks").rstrip("/")
    if path.endswith(CONFIRM_PATH):
        delivery = from_ticket(body.decode(errors="replace"), agent)
        await in_thread(lambda: confirm(delivery))
        return b""

    answer = await in_thread(
        lambda: answer_event(
            agent=agent,
            client=path.lstrip("/"),
            body=body,
            root=headers.project,
            remote=headers.remote,
            is_private=headers.is_private,
        )
    )
    if answer.delivery is None:
        return answer.output
    return json.dumps(
        {"output": answer.output.decode(), "ticket": to_ticket(answer.delivery, agent)}
    ).encode()


def _error(refusal: Refusal) -> bytes:
    return json.dumps({"error": {"code": refusal.code, "message": refusal.message}}).encode()
