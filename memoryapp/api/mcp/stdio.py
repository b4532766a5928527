"""MCP over standard input and output. This module needs no Django, as a relay has no data of its own."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2
import mcp_types as types
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from memoryapp.api.mcp.asking import Context, Reply, can_ask, for_any_client
from memoryapp.clients.program import SERVER_NAME

RELAY_SECONDS = 55
_PROTOCOL_META = "io.modelcontextprotocol/"


async def serve(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def relay_to(url: str, headers: Mapping[str, str]) -> Server[Any]:
    """Passes each request to a memoryapp elsewhere, on a new connection, so that it outlasts an outage."""

    @asynccontextmanager
    async def remote(context: Context) -> AsyncIterator[Client]:
        known_as = context.session.client_params
        # The server is told who our client is, and whether it can show a form.
        options: dict[str, Any] = {
            "client_info": known_as and known_as.client_info,
            "elicitation_callback": _cancel if can_ask(context) else None,
        }
        try:
            async with (
                httpx2.AsyncClient(headers=headers, timeout=RELAY_SECONDS) as http,
                Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
            ):
                yield client
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            if isinstance(cause, MCPError):
                raise cause from None
            raise MCPError(types.INTERNAL_ERROR, f"The server at {url} cannot be reached: {cause}") from None

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        async with remote(context) as client:
            return types.ListToolsResult(tools=(await client.list_tools()).tools)

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> Reply:
        given = context.meta or {}
        meta: Any = {key: value for key, value in given.items() if not key.startswith(_PROTOCOL_META)}
        async with remote(context) as client:
            result = await client.session.call_tool(
                params.name,
                params.arguments,
                meta=meta,
                input_responses=params.input_responses,
                request_state=params.request_state,
                allow_input_required=True,
            )
            if isinstance(result, types.InputRequiredResult):
                return types.InputRequiredResult(
                    input_requests=result.input_requests, request_state=result.request_state
                )
            return types.CallToolResult(content=result.content, is_error=result.is_error)

    return Server(SERVER_NAME, on_list_tools=list_tools, on_call_tool=for_any_client(call_tool))


async def _cancel(*_: object) -> types.ElicitResult:
    """Questions are passed on as results. One that came any other way has nobody to answer it."""
    return types.ElicitResult(action="cancel")
