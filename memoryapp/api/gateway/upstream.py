"""The request as it goes to the provider, and the headers that come back."""

from collections.abc import Iterable
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from memoryapp.accounts.tokens import PREFIX
from memoryapp.api.gateway.routes import Route
from memoryapp.api.plain_asgi import Message
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.transport import TIMEOUT, is_loopback, tls_context

RawHeaders = list[tuple[bytes, bytes]]

KEY_HEADERS = (b"authorization", b"x-api-key", b"api-key")
_HOP_BY_HOP = {b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade"}
_NOT_FORWARDED = _HOP_BY_HOP | {
    b"host",
    b"content-length",
    b"accept-encoding",
    b"expect",
    b"cookie",
    b"origin",
}
_NOT_RETURNED = _HOP_BY_HOP | {b"set-cookie", b"date", b"server", b"alt-svc", b"strict-transport-security"}
_NOT_FORWARDED_PREFIXES = (b"x-memoryapp-", b"x-forwarded-", b"proxy-")

# By whether the upstream is on this computer, where the system's proxy must not be used.
_clients: dict[bool, httpx2.AsyncClient] = {}


async def call(upstream: Endpoint, route: Route, scope: Message, body: bytes) -> httpx2.Response:
    """The response, with its body still to be read. A redirect is not followed."""
    base = f"{upstream.url}/v1" if upstream.api == "anthropic" else upstream.url
    query = scope["query_string"].decode("latin-1")
    request = httpx2.Request(
        scope["method"],
        f"{base}/{route.rest}?{query}" if query else f"{base}/{route.rest}",
        headers=_forwarded(scope["headers"], upstream),
        content=body,
        extensions={"timeout": TIMEOUT.as_dict()},
    )
    return await _client(is_loopback(base)).send(request, stream=True)


def returned_headers(response: httpx2.Response) -> RawHeaders:
    headers = ((name.lower(), value) for name, value in response.headers.raw)
    kept = [(name, value) for name, value in headers if name not in _NOT_RETURNED]
    # Tells nginx, if it is in front of us, not to hold a stream back.
    return [*kept, (b"x-accel-buffering", b"no")]


async def close_clients() -> None:
    while _clients:
        await _clients.popitem()[1].aclose()


def _forwarded(headers: Iterable[tuple[bytes, bytes]], upstream: Endpoint) -> RawHeaders:
    kept = [
        (name, value)
        for name, value in headers
        if name not in _NOT_FORWARDED
        and not name.startswith(_NOT_FORWARDED_PREFIXES)
        # Our token never leaves, and a stored key takes the place of the client's.
        and not (
            name in KEY_HEADERS and (upstream.key or value.rpartition(b" ")[2].startswith(PREFIX.encode()))
        )
    ]
    # Uncompressed, so that the reply can be recorded and no compressor holds events back.
    ours = {"accept-encoding": "identity"} | (upstream.headers if upstream.key else {})
    given = {name for name, _ in kept}
    return kept + [
        (name.encode(), value.encode()) for name, value in ours.items() if name.encode() not in given
    ]


def _client(on_this_computer: bool) -> httpx2.AsyncClient:
    if on_this_computer not in _clients:
        _clients[on_this_computer] = httpx2.AsyncClient(
            verify=tls_context(),
            trust_env=not on_this_computer,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
            # Everyone shares this client, so it keeps no cookie.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )
    return _clients[on_this_computer]
