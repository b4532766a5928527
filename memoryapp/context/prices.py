"""What a model costs and holds: as the user says, or else as the genai-prices library lists it, offline."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache, lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import UUID

from memoryapp.models import Memory, ModelTerms, Tally
from memoryapp.models.transactions import write_transaction

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

MILLION = 1_000_000
# Such as deepseek-r1:8b. Open weights cost what their host asks, which on one's own computer is nothing.
_OPEN_WEIGHTS = re.compile(r"[-_:]\d+(?:\.\d+)?b\b|:latest$|gguf", re.IGNORECASE)


class Rates(NamedTuple):
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    hour_cache_write: float


class Window(NamedTuple):
    tokens: int
    # "set" by the user, or "published".
    source: str


class PriceList:
    def __init__(self, memory_id: UUID) -> None:
        self._own = {terms.model: terms for terms in ModelTerms.objects.filter(memory_id=memory_id)}

    def is_own(self, model: str) -> bool:
        return model in self._own and self._own[model].input_price is not None

    def rates(self, model: str, at: datetime, prompt_tokens: int) -> Rates | None:
        """List prices change with the date, and some with the size of the prompt."""
        if self.is_own(model):
            own = self._own[model]
            return _rates(own.input_price, own.output_price, own.cache_read_price, own.cache_write_price)
        if (listed := _listed(model)) is None:
            return None
        prices = vars(listed.get_prices(at))
        names = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")
        return _rates(*(_in_tier(prices.get(name), prompt_tokens) for name in names))

    def window(self, model: str, largest_call: int) -> Window | None:
        """For a call whose log or server named none."""
        if (own := self._own.get(model)) and own.window:
            return Window(own.window, "set")
        published = listed.context_window if (listed := _listed(model)) else None
        return Window(published, "published") if published and largest_call <= published else None


def set_terms(*, memory: Memory, model: str, **terms: float | None) -> None:
    """With nothing given, the model goes back to its list price and published window."""
    with write_transaction():
        memory.model_terms.filter(model=model).delete()
        if any(value is not None for value in terms.values()):
            memory.model_terms.create(model=model, **terms)
        Tally.objects.filter(memory=memory, conversation__daily_usage__model=model).update(revision=None)


def load_list_for(model: str) -> None:
    """The first look-up takes a second, which should not be spent holding a lock."""
    _listed(model)


@cache
def list_version() -> str:
    return version("genai-prices")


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
    if not model or _OPEN_WEIGHTS.search(model):
        return None
    from genai_prices.data_snapshot import get_snapshot

    # VENDOR/MODEL is how OpenRouter and other relays name them.
    for provider, name in (("openrouter" if "/" in model else None, model), (None, model.rpartition("/")[2])):
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, provider, None)[1]
    return None
