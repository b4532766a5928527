"""What calls cost at list prices. A call without a price, or without usage, is unpriced and never free."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet

from memoryapp.context.prices import MILLION, PriceList, Rates
from memoryapp.models import Conversation, ModelCall


class Billed(NamedTuple):
    """The columns of a call that its price depends on."""

    model: str
    created_at: datetime
    is_exact: bool
    input_tokens: int | None
    cached_tokens: int | None
    cache_write_tokens: int | None
    hour_cache_write_tokens: int | None
    output_tokens: int | None
    reasoning_tokens: int | None


@dataclass
class Cost:
    priced_calls: int = 0
    unpriced_calls: int = 0
    # Those of the unpriced calls that reported no usage.
    unreported_calls: int = 0
    unpriced_models: set[str] = field(default_factory=set)
    total: float = 0

    @property
    def usd(self) -> float | None:
        return known_cost(self.total, self.priced_calls, self.unpriced_calls)

    def report(self) -> dict[str, Any]:
        return {
            "usd": self.usd,
            "unpriced_calls": self.unpriced_calls,
            "unreported_calls": self.unreported_calls,
            "unpriced_models": sorted(self.unpriced_models),
        }


def known_cost(total: float, priced_calls: int, unpriced_calls: int) -> float | None:
    return None if unpriced_calls and not priced_calls else round(total, 8)


def paid_calls(calls: QuerySet[ModelCall]) -> QuerySet[ModelCall]:
    """A fork only replays its parent's."""
    return calls.exclude(purpose=ModelCall.Purpose.REPLAYED)


class Pricing:
    def __init__(self, conversation: Conversation) -> None:
        self.prices = PriceList(conversation.memory_id)
        self._logs_reasoning_apart = conversation.client == "opencode"

    def of_calls(self, calls: QuerySet[ModelCall]) -> Cost:
        return self.of_all(map(Billed._make, paid_calls(calls).order_by().values_list(*Billed._fields)))

    def of_all(self, calls: Iterable[Billed]) -> Cost:
        cost = Cost()
        for call in calls:
            if (usd := self.of_call(call)) is not None:
                cost.priced_calls += 1
                cost.total += usd
                continue
            cost.unpriced_calls += 1
            if call.input_tokens is None:
                cost.unreported_calls += 1
            else:
                cost.unpriced_models.add(call.model)
        return cost

    def of_call(self, call: Billed | ModelCall) -> float | None:
        if call.input_tokens is None or (rates := self._rates(call)) is None:
            return None
        read, written = call.cached_tokens or 0, call.cache_write_tokens or 0
        for_an_hour = min(call.hour_cache_write_tokens or 0, written)
        output = call.output_tokens or 0
        if self._logs_reasoning_apart and not call.is_exact:
            output += call.reasoning_tokens or 0
        return (
            max(0, call.input_tokens - read - written) * rates.input
            + read * rates.cache_read
            + (written - for_an_hour) * rates.cache_write
            + for_an_hour * rates.hour_cache_write
            + output * rates.output
        ) / MILLION

    def of_cache_break(self, call: Billed, tokens: int) -> float:
        """What the call paid for these tokens beyond reading them from the cache."""
        if call.input_tokens is None or (rates := self._rates(call)) is None:
            return 0
        written = rates.hour_cache_write if call.hour_cache_write_tokens else rates.cache_write
        paid = written if call.cache_write_tokens else rates.input
        missed = min(tokens, max(0, call.input_tokens - (call.cached_tokens or 0)))
        return missed * max(0, paid - rates.cache_read) / MILLION

    def _rates(self, call: Billed | ModelCall) -> Rates | None:
        return self.prices.rates(call.model, call.created_at, call.input_tokens or 0)
