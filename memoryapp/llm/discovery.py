"""Asks a server which models it has and how large their windows are. Each kind of server has its own way."""

from typing import Any

import httpx2

from memoryapp.formats.loose import as_count, as_dict, as_list, as_text
from memoryapp.llm import failures, transport
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.types import ErrorKind, Json, ModelError, Traits
from memoryapp.text import one_line

_LIST_SECONDS = 15
_PROBE_SECONDS = 3
_MOST_MODELS = 1_000
# Anthropic, OpenRouter, vLLM, Groq and Mistral.
_WINDOW_FIELDS = (
    "max_input_tokens",
    "context_length",
    "max_model_len",
    "context_window",
    "max_context_length",
)
_HOSTED = ("api.openai.com", "api.anthropic.com", "openrouter.ai")


def list_models(endpoint: Endpoint) -> dict[str, Traits]:
    path = f"/v1/models?limit={_MOST_MODELS}" if endpoint.api == "anthropic" else "/models"
    listing = _get(endpoint, endpoint.url + path, _LIST_SECONDS)
    if isinstance(listing, dict) and "data" not in listing:
        raise failures.not_an_api(endpoint)
    entries = map(as_dict, as_list(listing["data"] if isinstance(listing, dict) else listing)[:_MOST_MODELS])
    return {one_line(entry["id"]): _listed_traits(entry) for entry in entries if as_text(entry.get("id"))}


def discover(endpoint: Endpoint, model: str) -> Traits:
    """Best asked after a call: Ollama and LM Studio know a window only once the model is loaded."""
    if endpoint.api == "openai" and endpoint.host not in _HOSTED:
        for path, read in (("/props", _llama_cpp), ("/api/ps", _ollama), ("/api/v0/models", _lm_studio)):
            try:
                page = _get(endpoint, endpoint.url.removesuffix("/v1") + path, _PROBE_SECONDS)
            except ModelError as error:
                if error.kind in (ErrorKind.UNREACHABLE, ErrorKind.TIMEOUT):
                    return Traits()
                continue
            if (traits := read(as_dict(page), model)).window:
                return traits
    try:
        return list_models(endpoint).get(model, Traits())
    except ModelError:
        return Traits()


def _get(endpoint: Endpoint, url: str, seconds: int) -> Any:
    with failures.explained(endpoint, httpx2.HTTPError, None), transport.http_client(endpoint) as http:
        response = http.get(url, timeout=seconds)
    try:
        body = response.json()
    except ValueError:
        body = None
    if not response.is_success:
        raise failures.refusal(endpoint, response.status_code, body)
    if not isinstance(body, dict | list):
        raise failures.not_an_api(endpoint)
    return body


def _listed_traits(entry: Json) -> Traits:
    window = next(filter(None, (as_count(entry.get(name)) for name in _WINDOW_FIELDS)), None)
    parameters = entry.get("supported_parameters")
    return Traits(window, "tools" in parameters if isinstance(parameters, list) else None)


def _llama_cpp(page: Json, model: str) -> Traits:
    takes_tools = as_dict(page.get("chat_template_caps")).get("supports_tools")
    window = as_count(as_dict(page.get("default_generation_settings")).get("n_ctx"))
    return Traits(window, takes_tools if isinstance(takes_tools, bool) else None)


def _ollama(page: Json, model: str) -> Traits:
    loaded = (
        each
        for each in map(as_dict, as_list(page.get("models")))
        if each.get("name") in (model, f"{model}:latest")
    )
    return Traits(as_count(next(loaded, {}).get("context_length")))


def _lm_studio(page: Json, model: str) -> Traits:
    listed = (each for each in map(as_dict, as_list(page.get("data"))) if each.get("id") == model)
    return Traits(as_count(next(listed, {}).get("loaded_context_length")))
