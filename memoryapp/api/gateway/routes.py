"""Which paths a gateway passes on, and the form that an error takes in each protocol."""

import json
import re
from dataclasses import dataclass

from memoryapp.errors import Code, Refusal

_PATH = re.compile(r"/gateway/(?P<name>[a-z0-9-]+)/v1/(?P<rest>.*)")
_RECORDED = {"chat/completions": "openai", "responses": "responses", "messages": "anthropic"}
# A stored key opens the provider's whole account, so a token reaches only what talking to a model needs.
_PASSED = re.compile(
    r"completions|embeddings|messages/count_tokens|(models|responses)(/\w[\w.:@-]*)*", re.ASCII
)
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
}


@dataclass(frozen=True)
class Route:
    gateway_name: str
    # What follows /v1/.
    rest: str
    # The wire format of a call to a model, and "" for a request that is passed on unrecorded.
    api: str


def route_of(method: str, path: str) -> Route:
    match = _PATH.fullmatch(path)
    if not match or not (match["rest"] in _RECORDED or _PASSED.fullmatch(match["rest"])):
        message = (
            "No such path. Under /gateway/NAME/v1/, use chat/completions, responses, messages or models."
        )
        raise Refusal(Code.NOT_FOUND, message)
    if method not in ("GET", "POST"):
        raise Refusal(Code.FORBIDDEN, "A gateway passes on GET and POST alone.")
    return Route(match["name"], match["rest"], _RECORDED.get(match["rest"], "") if method == "POST" else "")


def error_body(*, status: int, message: str, for_anthropic: bool) -> bytes:
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    # The prefix tells our errors from the provider's.
    error = {"type": kind, "message": f"memoryapp gateway: {message}"}
    body = (
        {"type": "error", "error": error}
        if for_anthropic
        else {"error": error | {"param": None, "code": kind}}
    )
    return json.dumps(body).encode()
