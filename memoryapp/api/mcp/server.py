"""The MCP server that both transports run."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from importlib.metadata import version
from typing import Any

import mcp_types as types
from django.conf import settings
from django.utils import timezone
from mcp.server import Server
from mcp.shared.exceptions import MCPError

from memoryapp.accounts.tokens import authenticate
from memoryapp.api.mcp.approval import question_about, take_answer
from memoryapp.api.mcp.asking import Context, Reply, can_ask, for_any_client
from memoryapp.api.mcp.tools import Call, Result, proposal_result, run_call
from memoryapp.api.plain_asgi import in_thread
from memoryapp.clients.merging import look_up
from memoryapp.clients.program import SERVER_NAME
from memoryapp.clients.table import all_clients
from memoryapp.errors import Refusal
from memoryapp.faults import cause_of, lost_home
from memoryapp.models import Agent
from memoryapp.text import shorten, storable, storable_json
from memoryapp.tools.registry import INSTRUCTIONS, TOOLS, Tool, remember, tools_over_mcp

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
HOOKS_COUNT_FOR = timedelta(days=7)
SERVER_INSTRUCTIONS = (
    "The user's long-term memory, shared between their agents. If you have its recall tool, "
    f"call it with the user's first message. {INSTRUCTIONS}"
)


@dataclass(frozen=True)
class Peer:
    """What the transport knows of whoever is calling."""

    token: str
    folder: str = ""
    root: str = ""
    remote: str = ""
    is_private: bool = False
    # The token's holder, where the transport has checked the token for this very call.
    agent: Agent | None = None
    # None where the transport can't see the client's settings.
    hooks_deliver: bool | None = False


def build_server(peer_of: Callable[[Context], Peer]) -> Server[Any]:
    # A client keeps the list for a session, so a tool that is off by now still answers, and says why not.
    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await in_thread(partial(_offered, peer_of(context))))

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> Reply:
        if params.name not in TOOLS:
            message = f"There is no tool “{shorten(params.name, 64)}”. The tools are: {', '.join(TOOLS)}."
            raise MCPError(types.INVALID_PARAMS, message)
        if cause := lost_home():
            raise MCPError(types.INTERNAL_ERROR, cause)
        peer = peer_of(context)
        try:
            result = await _answer(context, params, peer)
        except Refusal as refusal:
            raise MCPError(types.INVALID_REQUEST, refusal.message) from None
        except Exception as error:
            logger.exception("The MCP tool %s failed.", params.name)
            raise MCPError(types.INTERNAL_ERROR, cause_of(error)) from None
        if isinstance(result, types.InputRequiredResult):
            return result
        return types.CallToolResult(content=[types.TextContent(text=result.text)], is_error=result.is_error)

    return Server(
        SERVER_NAME,
        version=version("memoryapp"),
        instructions=SERVER_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=for_any_client(call_tool),
    )


def _offered(peer: Peer) -> list[types.Tool]:
    try:
        agent = peer.agent or authenticate(peer.token)
    except Refusal as refusal:
        raise MCPError(types.INVALID_REQUEST, refusal.message) from None
    hooks_deliver = _has_sent_hooks(agent) if peer.hooks_deliver is None else peer.hooks_deliver
    return [_described(tool) for tool in tools_over_mcp(agent, hooks_deliver=hooks_deliver)]


def _has_sent_hooks(agent: Agent) -> bool:
    """A token that was made for no particular client may serve several programs."""
    recent = agent.memory.conversations.filter(agent=agent, active_at__gte=timezone.now() - HOOKS_COUNT_FOR)
    return bool(agent.client) and recent.filter(client=agent.client, hook_session__isnull=False).exists()


def _described(tool: Tool) -> types.Tool:
    spec, writes = tool.spec, tool.writes
    annotations = types.ToolAnnotations(
        read_only_hint=not writes, destructive_hint=writes and spec != remember, open_world_hint=False
    )
    return types.Tool(
        name=spec.name, description=spec.description, input_schema=spec.parameters, annotations=annotations
    )


def _call_from(params: types.CallToolRequestParams, meta: Mapping[str, Any], peer: Peer) -> Call:
    def text(*keys: str) -> str:
        value = look_up(meta, *keys)
        return storable(value) if isinstance(value, str) else ""

    clients = all_clients().values()
    return Call(
        tool=params.name,
        arguments=storable_json(params.arguments or {}),
        folder=peer.folder,
        root=peer.root,
        remote=peer.remote,
        is_private=peer.is_private,
        tool_use_id=next(filter(None, (text(*client.tool_use_keys) for client in clients)), ""),
        session_id=text("sessionId"),
        from_subagent=any(text(*client.parent_thread_keys) for client in clients),
    )


async def _answer(
    context: Context, params: types.CallToolRequestParams, peer: Peer
) -> Result | types.InputRequiredResult:
    """The token is checked on every call, so revoking it also stops a stdio server that is running."""
    agent = peer.agent or await in_thread(partial(authenticate, peer.token))
    call = _call_from(params, context.meta or {}, peer)
    if state := params.request_state:
        answers = params.input_responses or {}
        return await in_thread(partial(take_answer, agent, call, state=state, answers=answers))
    result = await in_thread(partial(run_call, agent, call))
    if result.waiting_for and can_ask(context):
        known_as = context.session.client_params
        client = known_as.client_info.name if known_as else ""
        if question := await in_thread(partial(question_about, agent, call, result, client=client)):
            return question
    first = result
    for _ in range(round(settings.MCP_WAIT_SECONDS / POLL_SECONDS)):
        if result.waiting_for is None:
            break
        await asyncio.sleep(POLL_SECONDS)
        result = await in_thread(partial(proposal_result, agent, str(result.waiting_for)))
    if result.waiting_for or result is first:
        return first
    return replace(result, text=f"{result.text}\n{first.related}".rstrip())
