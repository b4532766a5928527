"""Records one call through a gateway. Whatever goes wrong here is logged, and never reaches the call."""

import asyncio
import json
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from traceback import format_tb
from typing import Any

from django.db import connection
from django.utils import timezone

from memoryapp.api.gateway import trails
from memoryapp.api.gateway.access import Access
from memoryapp.api.gateway.adding import add_memory
from memoryapp.api.gateway.sessions import session_of
from memoryapp.api.gateway.upstream import KEY_HEADERS
from memoryapp.api.plain_asgi import Headers
from memoryapp.clients.calls import Session
from memoryapp.clients.private_sessions import carries_mark
from memoryapp.context.admission import may_record, note_recording
from memoryapp.context.calls import THREADED
from memoryapp.context.exchanges import begin_exchange, end_exchange
from memoryapp.context.privacy import make_private
from memoryapp.context.records import conversation_for
from memoryapp.errors import Refusal
from memoryapp.formats.loose import as_dict, as_text
from memoryapp.formats.private import without_private, without_private_json
from memoryapp.formats.wire.blocks import Block
from memoryapp.formats.wire.compression import decompressed
from memoryapp.formats.wire.reading import KEPT_BYTES, parse_body, read_reply, read_request
from memoryapp.memory.projects import find_project
from memoryapp.models import Conversation, Gateway, HookSession, ModelCall, Project, Receipt
from memoryapp.models.deferred import finish_writes
from memoryapp.models.transactions import write_transaction
from memoryapp.priority import urgent
from memoryapp.recall.ledger import reset_ledger
from memoryapp.text import storable

logger = logging.getLogger(__name__)

# One memory's work keeps to one lane, so a reply is stored before the request that builds on it.
_LANES = [ThreadPoolExecutor(max_workers=1, thread_name_prefix="gateway") for _ in range(4)]
_SHORTEST_KEY = 8


@dataclass
class Outcome:
    status: int = 0
    encoding: str = ""
    body: bytearray = field(default_factory=bytearray)
    error: str = ""
    interrupted: bool = False


class Recording:
    def __init__(self, access: Access, api: str, headers: Headers, body: bytes) -> None:
        self.access, self.api, self.headers = access, api, headers
        # What goes upstream. Add memory replaces it.
        self.body = body
        self._begun: asyncio.Future[None] | None = None
        self._request: Any = None
        self._blocks: list[Block] = []
        self._session = Session()
        self._conversation: Conversation | None = None
        self._receipt: Receipt | None = None
        self._call: ModelCall | None = None

    async def add_memory(self) -> None:
        if not self.headers.is_private and self.access.gateway.adds_memory and self.api == "openai":
            await self._queue(self._add_memory)

    def begin(self) -> None:
        """Start storing the request, unless that has begun."""
        self._begun = self._begun or self._queue(self._store_request)

    async def end(self, outcome: Outcome) -> None:
        self.begin()
        await asyncio.shield(self._queue(lambda: self._store_reply(outcome)))

    def _queue(self, work: Callable[[], None]) -> asyncio.Future[None]:
        @urgent()
        def run() -> None:
            try:
                work()
            except Exception as error:
                # Without the error's message, which could quote the request.
                where = "".join(format_tb(error.__traceback__))
                logger.error("A gateway call went ahead despite a %s:\n%s", type(error).__name__, where)
            finally:
                connection.close()

        lane = _LANES[self.access.agent.memory_id.int % len(_LANES)]
        return asyncio.get_running_loop().run_in_executor(lane, run)

    def _add_memory(self) -> None:
        conversation = self._place()
        if self._session.purpose not in THREADED or "content-encoding" in self.headers:
            return
        if HookSession.objects.filter(conversation=conversation).exists():
            return  # Its hooks have put the notes in already.
        given = as_dict(self._request)
        request, receipt = add_memory(
            access=self.access, conversation=conversation, thread=self._session.thread, request=given
        )
        if request is not given:
            self.body, self._request = json.dumps(request, separators=(",", ":")).encode(), request
        self._receipt = receipt

    def _store_request(self) -> None:
        # Among them may be a hook's word that this session is private.
        finish_writes()
        if self.headers.is_private and not session_of(self.headers, []).id:
            return
        conversation = self._place()
        if not (conversation.paused and HookSession.objects.filter(conversation=conversation).exists()):
            # Where there are hooks, only they know that the session has left an unrecorded folder.
            project = self._project() if self.headers.project else None
            note_recording(conversation, is_on=may_record(conversation, project, self.headers.project))
        if not self._session.id:
            trails.leave(self.access.agent, conversation, self._blocks)
        if conversation.paused or not conversation.is_recorded:
            return
        self._call = begin_exchange(
            conversation=conversation,
            api=self.api,
            body=without_private_json(self._request),
            purpose=self._session.purpose,
            thread=self._session.thread,
            window=self.access.gateway.window,
            receipt=self._receipt,
        )
        with write_transaction():
            Gateway.objects.filter(pk=self.access.gateway.pk).update(last_used_at=timezone.now())

    def _store_reply(self, outcome: Outcome) -> None:
        if self._call is None:
            return
        reply = read_reply(self.api, decompressed(bytes(outcome.body), outcome.encoding, KEPT_BYTES))
        if outcome.status == 401:
            # Providers quote part of a wrong key.
            reply.error = "The provider refused the API key."
        reply.error = self._without_keys(reply.error)
        for block in reply.blocks:
            # As the next request will be read, so that its trail matches.
            block.text = without_private(block.text)
        error = outcome.error or (
            f"The provider answered with status {outcome.status}." if outcome.status >= 400 else ""
        )
        end_exchange(call=self._call, reply=reply, error=error, interrupted=outcome.interrupted)
        if not self._session.id:
            trails.leave(self.access.agent, self._call.conversation, self._blocks + reply.blocks)
            if self._call.end in trails.FAILED:
                trails.expect_retry(self.access.agent, self._call.conversation, self._blocks)
        compacted = (
            self._call.purpose == ModelCall.Purpose.COMPACTION and reply.end == ModelCall.End.COMPLETED
        )
        if compacted and not self._session.thread:
            reset_ledger(self._call.conversation, replayed=True)

    def _place(self) -> Conversation:
        """Read the request, once, and find its conversation."""
        if self._conversation is None:
            encoding = self.headers.get("content-encoding", "")
            self._request = parse_body(decompressed(self.body, encoding, KEPT_BYTES))
            self._blocks = read_request(self.api, without_private_json(self._request))
            self._session = session_of(self.headers, self._blocks)
            self._conversation = self._continued() or self._named()
            if self.headers.is_private or carries_mark(self._blocks):
                make_private(self._conversation)
        return self._conversation

    def _continued(self) -> Conversation | None:
        calls = ModelCall.objects.filter(conversation__memory=self.access.agent.memory_id)
        if self._session.names_only_parent:
            calls = calls.filter(conversation__client=self._session.client)
            earlier = calls.filter(thread=storable(self._session.id)).first()
        elif self._session.id or self._session.purpose == ModelCall.Purpose.BACKGROUND:
            return None
        elif previous := as_text(as_dict(self._request).get("previous_response_id")):
            earlier = calls.filter(response_id=storable(previous)).first()
        else:
            return trails.follow(self.access.agent, self._blocks)
        return earlier.conversation if earlier else None

    def _named(self) -> Conversation:
        agent, gateway, session = self.access.agent, self.access.gateway, self._session
        is_stray = not session.id and session.purpose == ModelCall.Purpose.BACKGROUND
        named = partial(
            conversation_for,
            memory=agent.memory,
            source=Conversation.Source.GATEWAY,
            client=session.client or agent.client,
            agent=agent,
            project=self._project(),
        )
        conversation = named(external_id=f"background-{gateway.pk}" if is_stray else session.id)
        if not is_stray and not agent.may_speak_for(conversation.agent_id):
            # The call goes through all the same, but its words are no evidence in the other's session.
            conversation = named(external_id=f"{agent.pk}:{session.id}")
        if is_stray and not conversation.title:
            conversation.title = f"Background calls through {gateway.name}"
            with write_transaction():
                conversation.save(update_fields=["title"])
        return conversation

    def _project(self) -> Project | None:
        memory = self.access.agent.memory
        if not self.headers.project:
            chosen = self.access.gateway.project_id
            return memory.projects.current().filter(pk=chosen).first() if chosen else None
        try:
            return find_project(memory=memory, path=self.headers.project, remote=self.headers.remote)
        except Refusal:
            return None

    def _without_keys(self, text: str) -> str:
        given = (self.headers.get(name.decode(), "").rpartition(" ")[2] for name in KEY_HEADERS)
        for key in (self.access.upstream.key, *given):
            text = text.replace(key, "[key]") if len(key) >= _SHORTEST_KEY else text
        return text
