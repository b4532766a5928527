"""Putting a question to the user, in either generation of the protocol. A relay uses this too: no Django."""

from collections.abc import Awaitable, Callable
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

Context = ServerRequestContext[Any, Any]
Reply = types.CallToolResult | types.InputRequiredResult
Handler = Callable[[Context, types.CallToolRequestParams], Awaitable[Reply]]


def can_ask(context: Context) -> bool:
    """Clients declare it even when nobody is there, so this promises no answer."""
    capabilities = context.session.client_capabilities
    offered = capabilities.elicitation if capabilities else None
    has_forms = offered is not None and (offered.form is not None or offered.url is None)
    return has_forms and (_is_modern(context) or context.session.can_send_request)


def for_any_client(handler: Handler) -> Handler:
    """In revision 2026-07-28, a handler returns its question, and is called again with the answer.

    An older client can't do that, so here the question is sent to it while its call stays open.
    """

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> Reply:
        reply = await handler(context, params)
        while isinstance(reply, types.InputRequiredResult) and not _is_modern(context):
            answers = {key: await _ask(context, each) for key, each in (reply.input_requests or {}).items()}
            answered = {"input_responses": answers, "request_state": reply.request_state}
            reply = await handler(context, params.model_copy(update=answered))
        return reply

    return call_tool


async def _ask(context: Context, request: types.InputRequest) -> types.ElicitResult:
    form = request.params
    try:
        if isinstance(form, types.ElicitRequestFormParams):
            return await context.session.elicit_form(form.message, form.requested_schema, context.request_id)
    except (MCPError, ValidationError):
        pass
    return types.ElicitResult(action="cancel")


def _is_modern(context: Context) -> bool:
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS
