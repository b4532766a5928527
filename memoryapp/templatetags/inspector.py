"""Tags for the inspector's pages, and for the gauge that the chat shows."""

import re
from typing import Any

from django import template
from django.template.defaulttags import querystring
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode
from django.utils.safestring import SafeString

from memoryapp.context.figures import current_usage
from memoryapp.context.outline import Turn
from memoryapp.context.usage.totals import Row, lacking_a_price
from memoryapp.models import Conversation
from memoryapp.text import dollars
from memoryapp.web.inspector.composition import Composition
from memoryapp.web.inspector.tool_uses import Line

register = template.Library()
register.filter("dollars", dollars)


@register.simple_tag(takes_context=True)
def choose(context: template.Context, **choices: Any) -> SafeString:
    """The attributes of a link that changes these choices in the address and redraws the page in place."""
    return format_html(
        'href="{0}" hx-get="{0}" hx-target="#inspector" hx-swap="morph" hx-sync="#inspector:replace" '
        'hx-replace-url="true"',
        context["request"].path + querystring(context, **choices).removesuffix("?"),
    )


@register.simple_tag(takes_context=True)
def turn_address(context: template.Context, trajectory: str, turn: Turn) -> str:
    """It keeps the outline's order and the filter, where the page has them."""
    chosen = context["request"].GET
    kept = {name: chosen[name] for name in ("order", "show") if name in chosen}
    return f"{trajectory}?{urlencode({**kept, 'turn': turn.number})}#turn-{turn.number}"


@register.simple_tag(takes_context=True)
def narrow(context: template.Context, grouping: str, key: str) -> str:
    """The address of Usage for one row of a table."""
    choices: dict[str, Any] = {"since": key, "until": key} if grouping == "day" else {grouping: key}
    return str(querystring(context, **choices, conversations=25, all=None))


@register.filter
def share_of(part: float, whole: float) -> float:
    return 100 * part / whole


@register.filter
def change(tokens: int) -> str:
    return f"{'up' if tokens > 0 else 'down'} {abs(tokens):,}"


@register.filter
def diff_lines(lines: list[Line]) -> SafeString:
    return format_html_join("", '<span class="{}">{}</span>', lines)


register.filter("unpriced", lacking_a_price)


@register.filter
def cost(row: Row) -> str:
    return "No usage" if row["usd"] is None and not lacking_a_price(row) else dollars(row["usd"])


@register.filter
def reported(tokens: int | None) -> str:
    return "Unavailable" if tokens is None else f"{tokens:,}"


@register.filter
def estimated(tokens: int | None) -> str:
    return "Unavailable" if tokens is None else f"~{tokens:,}" if tokens else "0"


@register.filter
def path_end(path: str) -> str:
    """For a narrow column, where the end of a path tells the most."""
    names = re.split(r"[/\\]", path)
    return "…/" + "/".join(names[-2:]) if len(names) > 3 else path


@register.filter
def rounded(tokens: int) -> str:
    """For a total that has no room for all its digits."""
    return (
        f"{tokens / 1e9:,.2f}B"
        if tokens >= 1e9
        else f"{tokens / 1e6:.1f}M"
        if tokens >= 1e7
        else f"{tokens:,}"
    )


@register.simple_tag
def current_composition(conversation: Conversation) -> Composition:
    return Composition(conversation, current_usage(conversation))
