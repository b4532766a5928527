"""A call's figures as the inspector shows them: a log's by growth, and with a stand-in window."""

from dataclasses import replace
from functools import cached_property

from django.db.models import Max

from memoryapp.context.costs import Pricing
from memoryapp.context.figures import WindowUsage, main_calls, main_compactions, usage_of
from memoryapp.context.growth import Growth, growth_of
from memoryapp.models import Conversation, ModelCall


class CallFigures:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.pricing = Pricing(conversation)
        self._growths: dict[tuple[str, str], dict[int, Growth]] = {}

    def usage_of(self, call: ModelCall) -> WindowUsage:
        return self.explained(usage_of(call))

    def explained(self, usage: WindowUsage) -> WindowUsage:
        if (call := usage.call) is None:
            return usage
        if not call.is_exact and not usage.compaction:
            usage = replace(usage, growth=self._growths_beside(call).get(call.number))
        if not usage.window:
            largest = max(self._largest_calls.get(call.model) or 0, usage.tokens or 0)
            if window := self.pricing.prices.window(call.model, largest, self.compacted_at.get(call.model)):
                usage = replace(usage, window=window.tokens, window_source=window.source)
        return usage

    @cached_property
    def _largest_calls(self) -> dict[str, int | None]:
        return dict(self.conversation.calls.order_by().values_list("model").annotate(Max("input_tokens")))

    @cached_property
    def compacted_at(self) -> dict[str, int]:
        """By model, the largest size at which the client compacted by itself."""
        sizes: dict[str, int] = {}
        automatic = main_compactions(self.conversation).filter(automatic=True)
        calls = main_calls(self.conversation).filter(summarises=False).values_list("model", "input_tokens")
        for after_call, pre_tokens in automatic.values_list("after_call", "pre_tokens"):
            model, size = calls.filter(number__lte=after_call).last() or ("", None)
            if size := pre_tokens or size:
                sizes[model] = max(size, sizes.get(model, 0))
        return sizes

    def _growths_beside(self, call: ModelCall) -> dict[int, Growth]:
        key = (call.purpose, call.thread)
        if key not in self._growths:
            series = self.conversation.calls.filter(purpose=call.purpose, thread=call.thread)
            self._growths[key] = growth_of(self.conversation, series, call.thread)
        return self._growths[key]
