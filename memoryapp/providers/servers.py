"""Rules for the servers that we call, whether for the chat or as a gateway's upstream."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from django.conf import settings

from memoryapp.errors import Code, Refusal
from memoryapp.memory.validation import within
from memoryapp.models import Api
from memoryapp.models.providers import URL_LENGTH
from memoryapp.sealing import seal

KEY_LENGTH = 4_096
WINDOW_TOKENS = range(512, 100_000_001)
HUB_URL = "https://huggingface.co"
_ADDRESS = re.compile(
    r"(?P<origin>https?://([a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*|\[[0-9a-f:]+\])(:[1-9]\d{0,4})?)"
    r"(?P<path>(/[\w.~%:@+-]*)*)",
    re.ASCII | re.IGNORECASE,
)
_PASTED_ROUTE = re.compile(r"/(chat/completions|responses|messages|models)$")


@dataclass(frozen=True)
class Preset:
    slug: str
    title: str
    url: str
    api: str = Api.OPENAI
    needs_key: bool = False


PRESETS = {
    preset.slug: preset
    for preset in (
        Preset("openai", "OpenAI", "https://api.openai.com/v1", needs_key=True),
        Preset("anthropic", "Anthropic", "https://api.anthropic.com", Api.ANTHROPIC, needs_key=True),
        Preset("gemini", "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", needs_key=True),
        Preset("deepseek", "DeepSeek", "https://api.deepseek.com/v1", needs_key=True),
        Preset("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", needs_key=True),
        Preset("ollama", "Ollama", "http://127.0.0.1:11434/v1"),
        Preset("lm-studio", "LM Studio", "http://127.0.0.1:1234/v1"),
        Preset("llama-cpp", "llama.cpp", "http://127.0.0.1:8080/v1"),
        Preset("other", "Other server", ""),
    )
}


def clean_url(url: str, *, api: str) -> str:
    """The address as the API's own SDK takes it, from any of the forms that people paste."""
    match = _ADDRESS.fullmatch(within(url.strip(), URL_LENGTH - len("/v1"), field="url"))
    if not match or not _can_be_called(match[0]):
        message = "Enter the address as http(s)://host[:port][/path], with no password, query or spaces."
        raise Refusal(Code.INVALID, message, field="url")
    path = _PASTED_ROUTE.sub("", match["path"].rstrip("/"))
    return match["origin"].lower() + (path.removesuffix("/v1") if api == Api.ANTHROPIC else path or "/v1")


def _can_be_called(url: str) -> bool:
    import httpx2

    try:
        return bool(httpx2.URL(url).host) and urlsplit(url).port != 0
    except (httpx2.InvalidURL, ValueError):
        return False


def may_call(url: str) -> bool:
    """In team mode the operator lists the hosts. One listed without a port has the usual port alone."""
    if not settings.TEAM_MODE:
        return True
    address = urlsplit(url)
    usual_port = ":443" if address.scheme == "https" else ":80"
    host = address.netloc.removesuffix(usual_port)
    listed = {entry.strip().lower() for entry in settings.MODEL_HOSTS}
    return bool(host and listed & {host, host + usual_port})


def callable_presets() -> list[Preset]:
    return [preset for preset in PRESETS.values() if not preset.url or may_call(preset.url)]


def require_allowed(url: str) -> str:
    if not may_call(url):
        host = urlsplit(url).netloc
        message = f"Calls to {host} are not allowed. Ask the operator to add it to MEMORYAPP_MODEL_HOSTS."
        raise Refusal(Code.FORBIDDEN, message, field="url")
    return url


def clean_key(key: str) -> str:
    key = within(key.strip(), KEY_LENGTH, field="key", advice="Paste the key alone.")
    if not re.fullmatch(r"[!-~]*", key):
        raise Refusal(Code.INVALID, "The key holds a space or an odd character. Paste it again.", field="key")
    return key


def key_to_store(*, key: str, url: str, stored: str, stored_url: str, forget: bool = False) -> str:
    """A new key, sealed, or else the stored one. That never moves to another server, which could read it."""
    if key.strip() or forget:
        return seal(clean_key(key))
    if stored and urlsplit(url)[:2] != urlsplit(stored_url)[:2]:
        raise Refusal(Code.INVALID, "The server has changed. Enter the key again, or remove it.", field="key")
    return stored


def clean_window(window: int | None) -> int | None:
    if window is not None and window not in WINDOW_TOKENS:
        message = (
            f"The window must be between {WINDOW_TOKENS[0]:,} and {WINDOW_TOKENS[-1]:,} tokens, or empty."
        )
        raise Refusal(Code.INVALID, message, field="window")
    return window
