"""Asks a server which models it has and how large their windows are. Each kind of server has its own way."""

import threading
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import httpx2

from memoryapp.formats.loose import as_count, as_dict, as_list, as_text
from memoryapp.llm import failures, transport
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.types import ErrorKind, Json, ModelError, Traits
from memoryapp.text import one_line

_LIST_SECONDS = 15
_PROBE_SECONDS = 3
_LOAD_SECONDS = 300
_MOST_MODELS = 1_000
# Anthropic, OpenRouter, vLLM, Groq and Mistral.
_WINDOW_FIELDS = (
    "max_input_tokens",
    "context_length",
    "max_model_len",
    "context_window",
    "max_context_length",
)


def list_models(endpoint: Endpoint) -> dict[str, Traits]:
    path = f"/v1/models?limit={_MOST_MODELS}" if endpoint.api == "anthropic" else "/models"
    listing = _ask(endpoint, endpoint.url + path, _LIST_SECONDS)
    if isinstance(listing, dict) and "data" not in listing:
        raise failures.not_an_api(endpoint)
    entries = map(as_dict, as_list(listing["data"] if isinstance(listing, dict) else listing)[:_MOST_MODELS])
    return {one_line(entry["id"]): _entry_traits(entry) for entry in entries if as_text(entry.get("id"))}


def discover(endpoint: Endpoint, model: str) -> Traits:
    """Best asked after a call: Ollama and LM Studio know a window only once the model is loaded."""
    loaded = loaded_traits(endpoint, model)
    return loaded if loaded and loaded.window else listed_traits(endpoint, model)


def listed_traits(endpoint: Endpoint, model: str) -> Traits:
    try:
        return list_models(endpoint).get(model, Traits())
    except ModelError:
        return Traits()


def loaded_traits(
    endpoint: Endpoint, model: str, *, load: bool = False, cancel: threading.Event | None = None
) -> Traits | None:
    """For a server that picks a window each time it loads a model; None for any other.

    `load` has the server load the model as a call would. Ollama cuts what does not fit without a word, so
    its window has to be known beforehand.
    """
    if endpoint.api != "openai" or endpoint.known_provider:
        return None
    root = endpoint.url.removesuffix("/v1")
    for path, read in (("/props", _llama_cpp), ("/api/ps", _ollama), ("/api/v0/models", _lm_studio)):
        try:
            page = as_dict(_ask(endpoint, root + path, _PROBE_SECONDS))
            if page.get("role") == "router":
                # llama.cpp with several models. Asking about one loads it, unless we say not to.
                query = urlencode({"model": model} | ({} if load else {"autoload": "false"}))
                seconds = _LOAD_SECONDS if load else _PROBE_SECONDS
                page = as_dict(_ask(endpoint, f"{root}{path}?{query}", seconds, cancel=cancel))
            traits = read(page, model)
            if traits and load and read is _ollama:
                with suppress(ModelError):  # The call itself will say what is wrong.
                    _ask(endpoint, f"{root}/api/generate", _LOAD_SECONDS, {"model": model}, cancel)
                traits = read(as_dict(_ask(endpoint, root + path, _PROBE_SECONDS)), model)
        except ModelError as error:
            if error.kind in (ErrorKind.UNREACHABLE, ErrorKind.TIMEOUT):
                return Traits()
            continue
        if traits:
            return traits
    return None


def _ask(
    endpoint: Endpoint,
    url: str,
    seconds: int,
    post: Json | None = None,
    cancel: threading.Event | None = None,
) -> Any:
    with (
        failures.explained(endpoint, httpx2.HTTPError, cancel),
        transport.http_client(endpoint, cancel=cancel) as http,
    ):
        response = http.request("POST" if post else "GET", url, json=post, timeout=seconds)
    try:
        body = response.json()
    except ValueError:
        body = None
    if not response.is_success:
        raise failures.refusal(endpoint, response.status_code, body)
    if not isinstance(body, dict | list):
        raise failures.not_an_api(endpoint)
    return body


def _entry_traits(entry: Json) -> Traits:
    window = next(filter(None, (as_count(entry.get(name)) for name in _WINDOW_FIELDS)), None)
    parameters = entry.get("supported_parameters")
    return Traits(window, "tools" in parameters if isinstance(parameters, list) else None)


def _llama_cpp(page: Json, model: str) -> Traits | None:
    takes_tools = as_dict(page.get("chat_template_caps")).get("supports_tools")
    window = as_count(as_dict(page.get("default_generation_settings")).get("n_ctx"))
    return Traits(window, takes_tools if isinstance(takes_tools, bool) else None) if window else None


def _ollama(page: Json, model: str) -> Traits | None:
    names = (model.lower(), f"{model.lower()}:latest")
    loaded = (m for m in map(as_dict, as_list(page.get("models"))) if as_text(m.get("name")).lower() in names)
    return Traits(as_count(next(loaded, {}).get("context_length"))) if "models" in page else None


def _lm_studio(page: Json, model: str) -> Traits | None:
    listed = (
        m for m in map(as_dict, as_list(page.get("data"))) if as_text(m.get("id")).lower() == model.lower()
    )
    return Traits(as_count(next(listed, {}).get("loaded_context_length"))) if "data" in page else None
