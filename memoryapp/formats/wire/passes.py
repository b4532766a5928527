"""The passes of a model that one call is billed for."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from memoryapp.formats.loose import Json, as_count, as_dict, as_text
from memoryapp.formats.wire.blocks import Usage

LOCAL = "local"
# Anthropic's speeds and OpenAI's service tiers that have prices of their own.
_SERVICES = ("fast", "ultrafast", "priority", "flex", LOCAL)
_LOCAL_SERVER = re.compile(r"ollama|lm[-_ ]?studio|llama[-_.]?cpp|vllm|mlx|local|oss", re.IGNORECASE)
_MODEL_NAME = re.compile(r"[\w./:@\[\]-]{1,255}", re.ASCII)


class Pass(NamedTuple):
    """Its counts mean what those of `Usage` do."""

    # Empty for the call's own model, and for the standard service.
    model: str = ""
    service: str = ""
    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    hour_cache_write_tokens: int = 0
    output_tokens: int = 0
    web_searches: int = 0

    @classmethod
    def read(cls, value: Any) -> "Pass":
        """From JSON that anyone may have written."""
        fields = as_dict(value)
        model, service = as_text(fields.get("model")), fields.get("service")
        return cls(
            model if not model or _MODEL_NAME.fullmatch(model) else "unknown",
            service if service in _SERVICES else "",
            *(as_count(fields.get(name)) or 0 for name in cls._fields[2:]),
        )


def one_pass(usage: Usage, **details: Any) -> Json:
    return {name: value for name, value in Pass.read(vars(usage) | details)._asdict().items() if value}


def served(usage: Usage, service: Any, web_searches: Any = 0) -> Usage:
    """The usage of a call of one pass, which is spelled out only if the counts alone would misprice it."""
    if service not in _SERVICES and not as_count(web_searches):
        return usage
    return replace(usage, passes=[one_pass(usage, service=service, web_searches=web_searches)])


def service_at(provider: Any) -> str:
    """A model on the user's own server is not sold at its maker's price."""
    return LOCAL if _LOCAL_SERVER.fullmatch(as_text(provider)) else ""


def fuller(known: list[Json] | None, new: list[Json]) -> list[Json]:
    """Of two reports of one call. An early one holds partial counts."""

    def size(passes: list[Json]) -> int:
        return sum(each.input_tokens + each.output_tokens for each in map(Pass.read, passes))

    return known if known and size(known) > size(new) else new
