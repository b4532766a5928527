"""What a model costs and holds: as the user says, or else as the genai-prices library lists it, offline."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache, lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import UUID

from django.utils import timezone

from memoryapp.formats.wire.passes import service_at
from memoryapp.models import Memory, ModelTerms, StoredOutline, Tally
from memoryapp.models.transactions import write_transaction

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

MILLION = 1_000_000
# A client that compacts by itself below this share of the published window works with a smaller one.
NEARLY_FULL = 0.6
# Open weights cost what their host asks, which on one's own computer is nothing. They go by a size, a file
# format or an Ollama tag, as in deepseek-r1:8b, or by a name that their maker's own service does not use.
_OPEN_WEIGHTS = re.compile(
    r"[-_:]\d+(?:\.\d+)?b\b|gguf|mlx|awq|gptq|[-_]q\d|\dbit|^[^/]*:(?!\d+$)|:latest$|^deepseek-(?:r1|coder-)",
    re.IGNORECASE,
)
_BEDROCK = re.compile(r"(?:^|[./])(?:anthropic|amazon|meta|mistral|cohere|deepseek|openai|qwen)\.[a-z]")


class Rates(NamedTuple):
    """US dollars for a million tokens, or searches."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    hour_cache_write: float
    web_search: float = 0


class Window(NamedTuple):
    tokens: int
    # "set" by the user, or "published".
    source: str


class PriceList:
    def __init__(self, memory_id: UUID) -> None:
        self._own = {terms.model: terms for terms in ModelTerms.objects.filter(memory_id=memory_id)}

    def is_own(self, model: str) -> bool:
        return model in self._own and self._own[model].input_price is not None

    def rates(self, model: str, at: datetime, prompt_tokens: int, service: str = "") -> Rates | None:
        """List prices change with the date and the speed, and some with the size of the prompt."""
        listed = _list_rates(model, at, prompt_tokens, service)
        if not self.is_own(model):
            return listed
        terms = self._own[model]
        own = _rates(terms.input_price, terms.output_price, terms.cache_read_price, terms.cache_write_price)
        standard = _list_rates(model, at, prompt_tokens, "")
        if not (own and listed and standard and standard.input):
            return own
        # The user gives the standard price, and speed costs as many times more as it does in the list.
        scaled = Rates._make(rate * (listed.input / standard.input) for rate in own)
        return scaled._replace(web_search=listed.web_search)

    def window(self, model: str, largest_call: int, compacted_at: int | None = None) -> Window | None:
        """For a call whose log or server named none. `compacted_at` is a size that the client found full."""
        if (own := self._own.get(model)) and own.window:
            return Window(own.window, "set")
        published = listed.context_window if (listed := _listed(model)) else None
        if not published or largest_call > published or (compacted_at or published) < published * NEARLY_FULL:
            return None
        return Window(published, "published")


def set_terms(*, memory: Memory, model: str, **terms: float | None) -> None:
    """With nothing given, the model goes back to its list price and published window."""
    with write_transaction():
        memory.model_terms.filter(model=model).delete()
        if any(value is not None for value in terms.values()):
            memory.model_terms.create(model=model, **terms)
        Tally.objects.filter(memory=memory, conversation__daily_usage__model=model).update(revision=None)
        StoredOutline.objects.filter(conversation__memory=memory).delete()


def load_list_for(model: str) -> None:
    """The first look-up takes a second, which should not be spent holding a lock."""
    _listed(model)


@cache
def list_version() -> str:
    """Raise the last number when calls are priced in a new way, so that Usage counts them again."""
    return f"{version('genai-prices')}/2"


def _list_rates(model: str, at: datetime, prompt_tokens: int, service: str) -> Rates | None:
    if model.endswith(":free"):
        return _rates(0, 0, 0, 0)
    if (listed := _listed(model)) is None:
        return None
    variants = (each.when for each in listed.price_variants or ())
    context = next((when for when in variants if list(when.values()) == [service]), None)
    if service and not context:
        # The fast prices of older Claude models are listed only under OpenRouter's names for them.
        name = re.sub(r"(?<=\d)-(?=\d)", ".", listed.id.removeprefix("anthropic/"))
        if (listed := _find("openrouter", f"anthropic/{name}-{service}")) is None:
            return None
    prices = vars(listed.get_prices(at, context))
    if context and prices == vars(listed.get_prices(at)):
        # The list has this service's price only from a later day on.
        prices = vars(listed.get_prices(timezone.now(), context))
    names = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")
    if (rates := _rates(*(_in_tier(prices.get(name), prompt_tokens) for name in names))) is None:
        return None
    if "claude" in listed.id and prices.get("cache_write_1h_mtok") is None:
        # Relays' lists leave out Anthropic's price for an hour, which is twice that of input.
        rates = rates._replace(hour_cache_write=2 * rates.input)
    return rates._replace(web_search=1_000 * (_in_tier(prices.get("web_searches_kcount"), 0) or 0))


def _rates(
    fresh: float | None,
    output: float | None,
    read: float | None,
    write: float | None,
    hour: float | None = None,
) -> Rates | None:
    if fresh is None or output is None:
        return None
    write = fresh if write is None else write
    return Rates(fresh, output, fresh if read is None else read, write, write if hour is None else hour)


def _in_tier(price: Any, prompt_tokens: int) -> float | None:
    if not hasattr(price, "tiers"):
        return None if price is None else float(price)
    reached = [tier.price for tier in price.tiers if prompt_tokens > tier.start]
    return float(reached[-1] if reached else price.base)


@lru_cache(maxsize=1_000)
def _listed(model: str) -> "ModelInfo | None":
    # Claude Code marks the long window, as in claude-opus-5[1m].
    model = model.partition("[")[0]
    vendor, _, name = model.rpartition("/")
    if _BEDROCK.search(model) and (found := _find("aws", name)):
        return found
    if not model or _OPEN_WEIGHTS.search(model) or service_at(vendor.partition("/")[0]):
        return None
    # VENDOR/MODEL is how OpenRouter and other relays name them. After a colon comes the choice of route.
    for relayed in (model, model.partition(":")[0]) if vendor else ():
        if found := _find("openrouter", relayed):
            return found
    return _find(None, name.rpartition("anthropic.")[2])


@lru_cache(maxsize=1_000)
def _find(provider: str | None, name: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        return get_snapshot().find_provider_model(name, None, provider, None)[1]
    return None
