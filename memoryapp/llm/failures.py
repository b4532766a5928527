"""Turns what a server or the network did into a cause and a next step."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from memoryapp.formats.wire.content import relayed_cause
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.types import ErrorKind, ModelError
from memoryapp.text import shorten

_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|request_too_large|prompt is too long|maximum context length"
    r"|exceeds? (the )?(available |model's )?context"
    r"|context (length|window|size) (of only|has been exceeded)"
    r"|(longer|greater) than the context length|n_keep.{0,14}>= ?n_ctx|input token count.{0,20} exceeds",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"""(?:n_ctx(?:"?: ?| \()|context length (?:is|of only) |tokens > |tokens allowed \(?)(\d{3,8})\b"""
)
_NO_TOOLS = re.compile(
    r"(not|n't) support (tool|function)|tools? (param|choice|use|calling)\W.{0,30}(requires|not supported)"
    r"|tools (are|is) not supported|that support tool use|unsupported param\w*: '?tools",
    re.IGNORECASE,
)
_DETAIL_LENGTH = 300


def refusal(endpoint: Endpoint, status: int, body: Any) -> ModelError:
    """The error for an HTTP status, or for an error event in a stream that began with 200."""
    whole = body if isinstance(body, str) else json.dumps(body)
    said = _detail(body)
    if endpoint.key:
        said = said.replace(endpoint.key, "[key]")
    said = f" It said: “{shorten(said, _DETAIL_LENGTH)}”" if said else ""
    server = f"The server at {endpoint.host}"

    if status == 401:
        # Providers quote part of a wrong key, so their words are left out.
        problem = "refused the API key" if endpoint.key else "needs an API key"
        return ModelError(ErrorKind.AUTH, f"{server} {problem}. Enter a valid key on the Models page.")
    if status == 413 or _OVERFLOW.search(whole):
        window = _WINDOW.search(whole)
        return ModelError(
            ErrorKind.OVERFLOW,
            "The request is larger than the model's context window. Compact the chat or shorten the message.",
            window=int(window[1]) if window else None,
        )
    if _NO_TOOLS.search(whole):
        kind, text = (
            ErrorKind.NO_TOOLS,
            "This model can't call tools. Switch off its tools on the Models page.",
        )
    elif 300 <= status < 400:
        kind, text = ErrorKind.NOT_FOUND, f"{server} redirects elsewhere. Enter its final address instead."
    elif status == 403:
        kind, text = ErrorKind.AUTH, f"{server} denied access. Check that the API key may use this model."
    elif status == 404:
        kind, text = (
            ErrorKind.NOT_FOUND,
            f"{server} has no such model or path. Check both on the Models page.",
        )
    elif status in (402, 429):
        kind, text = (
            ErrorKind.RATE_LIMIT,
            f"{server} is limiting this key. Wait and retry, or check its credit.",
        )
    elif 400 <= status < 500:
        kind, text = ErrorKind.BAD_REQUEST, f"{server} refused the request. Check the model's settings."
    else:
        kind, text = ErrorKind.SERVER, f"{server} had a fault or is overloaded. Retry in a moment."
    return ModelError(kind, text + said)


def _detail(body: Any) -> str:
    if isinstance(body, list):  # Gemini wraps its error in one.
        return " ".join(filter(None, map(_detail, body)))
    if isinstance(body, dict):
        said = _detail(body.get("error") or body.get("message") or body.get("detail"))
        return ": ".join(filter(None, (said, _detail(relayed_cause(body)))))
    return body if isinstance(body, str) and not body.lstrip().startswith("<") else ""


def cut_short(endpoint: Endpoint) -> ModelError:
    return ModelError(
        ErrorKind.CUT_SHORT, f"The answer from {endpoint.host} stopped before it was complete. Retry it."
    )


def not_an_api(endpoint: Endpoint) -> ModelError:
    return ModelError(
        ErrorKind.NOT_FOUND,
        f"The server at {endpoint.host} answered, but not as a model server does. "
        "Check its address on the Models page; many end in /v1.",
    )


def network_failure(endpoint: Endpoint, error: BaseException) -> ModelError:
    if isinstance(error, httpx2.ReadTimeout | httpx2.WriteTimeout):
        return ModelError(ErrorKind.TIMEOUT, f"The server at {endpoint.host} took too long to answer. Retry.")
    if isinstance(error, httpx2.ReadError | httpx2.RemoteProtocolError | httpx2.DecodingError):
        return cut_short(endpoint)
    if "SSL" in str(error):
        advice = "The secure connection failed: check its certificate, or whether it speaks plain http."
    else:
        advice = "Check that it is running and that the address is right."
    return ModelError(ErrorKind.UNREACHABLE, f"Could not reach the server at {endpoint.host}. {advice}")


@contextmanager
def explained(
    endpoint: Endpoint, sdk_error: type[Exception], cancel: threading.Event | None
) -> Iterator[None]:
    """Whatever the SDK or the network raises in this block leaves it as a ModelError."""
    cancelled = ModelError(ErrorKind.CANCELLED, "Stopped.")
    if cancel and cancel.is_set():
        raise cancelled
    try:
        yield
    except (sdk_error, httpx2.HTTPError, json.JSONDecodeError, UnicodeDecodeError, ModelError) as error:
        if cancel and cancel.is_set():
            raise cancelled from None
        raise _explain(endpoint, error) from None


def _explain(endpoint: Endpoint, error: Exception) -> BaseException:
    if isinstance(error, ModelError):
        return error
    if isinstance(error, ValueError):
        return cut_short(endpoint)
    status, body = getattr(error, "status_code", None), getattr(error, "body", None)
    if status or body:
        return refusal(endpoint, status or 200, body)
    cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
    # The SDKs call anything that a request listener raises a connection error.
    return network_failure(endpoint, cause) if isinstance(cause, httpx2.HTTPError | type(error)) else cause
