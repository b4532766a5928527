"""What calls cost at list prices. A call without a price, or without usage, is unpriced and never free."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet

from memoryapp.clients.table import coding_agents
from memoryapp.context.prices import MILLION, PriceList, Rates
from memoryapp.formats.loose import as_list
from memoryapp.formats.wire.passes import Pass
from memoryapp.models import Conversation, ModelCall

# What is charged for, under the name of its rate.
CHARGES = {
    "input": "Input",
    "cache_read": "Cache reads",
    "cache_write": "Cache writes",
    "hour_cache_write": "Cache writes for an hour",
    "output": "Output",
    "web_search": "Web searches",
}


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
    passes: Any


@dataclass
class CostPart:
    model: str
    service: str
    charge: str
    # Tokens, or searches.
    count: int = 0
    usd: float = 0

    @property
    def label(self) -> str:
        return CHARGES[self.charge]


@dataclass
class Cost:
    priced_calls: int = 0
    # With a pass that has no price. Their other passes are in the total.
    unpriced_calls: int = 0
    # Those of the unpriced calls that reported no usage.
    unreported_calls: int = 0
    # Recorded by a release that kept less of their bill.
    outdated_calls: int = 0
    unpriced_models: set[str] = field(default_factory=set)
    _parts: dict[tuple[str, str, str], CostPart] = field(default_factory=dict)

    @property
    def parts(self) -> list[CostPart]:
        order = list(CHARGES)
        return sorted(self._parts.values(), key=lambda p: (p.model, p.service, order.index(p.charge)))

    @property
    def usd(self) -> float | None:
        return known_cost(sum(part.usd for part in self.parts), self.priced_calls, self.unpriced_calls)

    def add(self, billed: Pass, rates: Rates) -> None:
        for charge, count in _counts(billed).items():
            if count:
                key = (billed.model, billed.service, charge)
                part = self._parts.get(key) or self._parts.setdefault(key, CostPart(*key))
                part.count += count
                part.usd += count * getattr(rates, charge) / MILLION

    def stored(self) -> dict[str, Any]:
        counts = {name: value for name, value in vars(self).items() if isinstance(value, int)}
        return {
            "counts": counts,
            "models": sorted(self.unpriced_models),
            "parts": list(map(vars, self.parts)),
        }

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Cost":
        parts = {
            (each["model"], each["service"], each["charge"]): CostPart(**each) for each in stored["parts"]
        }
        return cls(**stored["counts"], unpriced_models=set(stored["models"]), _parts=parts)

    def report(self) -> dict[str, Any]:
        return {
            "usd": self.usd,
            "unpriced_calls": self.unpriced_calls,
            "unreported_calls": self.unreported_calls,
            "unpriced_models": sorted(self.unpriced_models),
            "outdated_calls": self.outdated_calls,
            "parts": [vars(part) | {"usd": round(part.usd, 8)} for part in self.parts],
        }


def known_cost(total: float, priced_calls: int, unpriced_calls: int) -> float | None:
    return None if unpriced_calls and priced_calls <= 0 and not total else round(total, 8)


def paid_calls(calls: QuerySet[ModelCall]) -> QuerySet[ModelCall]:
    """A fork only replays its parent's."""
    return calls.exclude(purpose=ModelCall.Purpose.REPLAYED)


def _counts(billed: Pass) -> dict[str, int]:
    for_an_hour = min(billed.hour_cache_write_tokens, billed.cache_write_tokens)
    return {
        "input": max(0, billed.input_tokens - billed.cached_tokens - billed.cache_write_tokens),
        "cache_read": billed.cached_tokens,
        "cache_write": billed.cache_write_tokens - for_an_hour,
        "hour_cache_write": for_an_hour,
        "output": billed.output_tokens,
        "web_search": billed.web_searches,
    }


class Pricing:
    def __init__(self, conversation: Conversation) -> None:
        self.prices = PriceList(conversation.memory_id)
        client = coding_agents().get(conversation.client)
        self._logs_reasoning_apart = bool(client and client.logs_reasoning_apart)
        self._had_passes_unread = bool(client and client.had_passes_unread)

    def of_calls(self, calls: QuerySet[ModelCall]) -> Cost:
        return self.of_all(map(Billed._make, paid_calls(calls).order_by().values_list(*Billed._fields)))

    def of_all(self, calls: Iterable[Billed | ModelCall]) -> Cost:
        cost = Cost()
        for call in calls:
            is_priced = call.input_tokens is not None
            cost.unreported_calls += not is_priced
            cost.outdated_calls += self.is_outdated(call)
            for billed in self.passes(call):
                if rates := self._rates(call, billed):
                    cost.add(billed, rates)
                else:
                    is_priced = False
                    cost.unpriced_models.add(billed.model)
            cost.priced_calls += is_priced
            cost.unpriced_calls += not is_priced
        return cost

    def is_outdated(self, call: Billed | ModelCall) -> bool:
        """Release 1.0 kept no cache writes, and 1.1 none of some logs' speeds and further passes."""
        if call.passes is not None or call.input_tokens is None or "claude" not in call.model:
            return False
        return self._had_passes_unread or (bool(call.cached_tokens) and call.cache_write_tokens is None)

    def of_call(self, call: Billed | ModelCall) -> float | None:
        known = [usd for billed in self.passes(call) if (usd := self.of_pass(call, billed)) is not None]
        return sum(known) if known else None

    def of_pass(self, call: Billed | ModelCall, billed: Pass) -> float | None:
        if (rates := self._rates(call, billed)) is None:
            return None
        return float(sum(count * getattr(rates, name) for name, count in _counts(billed).items())) / MILLION

    def passes(self, call: Billed | ModelCall) -> list[Pass]:
        """Each with its model's name. There are none where no usage was reported."""
        if call.input_tokens is None:
            return []
        if listed := [Pass.read(each) for each in as_list(call.passes)]:
            passes = [each._replace(model=each.model or call.model) for each in listed]
        else:
            whole = Pass(
                model=call.model,
                input_tokens=call.input_tokens,
                cached_tokens=call.cached_tokens or 0,
                cache_write_tokens=call.cache_write_tokens or 0,
                hour_cache_write_tokens=call.hour_cache_write_tokens or 0,
                output_tokens=call.output_tokens or 0,
            )
            passes = [whole]
        if self._logs_reasoning_apart and not call.is_exact and call.reasoning_tokens:
            passes[-1] = passes[-1]._replace(output_tokens=passes[-1].output_tokens + call.reasoning_tokens)
        return passes

    def of_cache_break(self, call: Billed | ModelCall, tokens: int) -> float:
        """What the call paid for these tokens beyond reading them from the cache."""
        first = next(iter(self.passes(call)), None)
        if first is None or (rates := self._rates(call, first)) is None:
            return 0
        written = rates.hour_cache_write if first.hour_cache_write_tokens else rates.cache_write
        paid = written if first.cache_write_tokens else rates.input
        missed = min(tokens, max(0, first.input_tokens - first.cached_tokens))
        return missed * max(0, paid - rates.cache_read) / MILLION

    def of_carrying(self, call: Billed | ModelCall, tokens: int, *, times: int) -> float:
        """What it costs to send these tokens with this call and the next ones, `times` in all."""
        first = next(iter(self.passes(call)), None)
        if first is None or (rates := self._rates(call, first)) is None:
            return 0
        again = rates.cache_read if first.cached_tokens or first.cache_write_tokens else rates.input
        return tokens * (rates.input + again * (times - 1)) / MILLION

    def _rates(self, call: Billed | ModelCall, billed: Pass) -> Rates | None:
        return self.prices.rates(billed.model, call.created_at, billed.input_tokens, billed.service)
