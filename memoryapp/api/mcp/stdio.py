"""MCP over standard input and output. This module needs no Django, as a relay has no data of its own."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2
import mcp_types as types
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server import Server
from mcp.server.context import ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from memoryapp.formats.clients.merging import SERVER_NAME

RELAY_SECONDS = 55
_PROTOCOL_META = "io.modelcontextprotocol/"


async def serve(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def relay_to(url: str, headers: Mapping[str, str]) -> Server[Any]:
    """Passes each request to a memoryapp elsewhere, on a new connection, so that it outlasts an outage."""

    @asynccontextmanager
    async def remote() -> AsyncIterator[Client]:
        try:
            async with (
                httpx2.AsyncClient(headers=headers, timeout=RELAY_SECONDS) as http,
                Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
            ):
                yield client
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            if isinstance(cause, MCPError):
                raise cause from None
            raise MCPError(types.INTERNAL_ERROR, f"The server at {url} cannot be reached: {cause}") from None

    async def list_tools(context: ServerRequestContext[Any, Any], _: object) -> types.ListToolsResult:
        async with remote() as client:
            return types.ListToolsResult(tools=(await client.list_tools()).tools)

    async def call_tool(
        context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        given = context.meta or {}
        meta: Any = {key: value for key, value in given.items() if not key.startswith(_PROTOCOL_META)}
        async with remote() as client:
            result = await client.call_tool(params.name, params.arguments, meta=meta)
            return types.CallToolResult(content=result.content, is_error=result.is_error)

    return Server(SERVER_NAME, on_list_tools=list_tools, on_call_tool=call_tool)
