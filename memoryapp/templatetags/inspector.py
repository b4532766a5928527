"""Tags for the inspector's pages, and for the gauge that the chat shows."""

import re
from typing import Any

from django import template
from django.template.defaulttags import querystring
from django.utils.html import format_html
from django.utils.safestring import SafeString

from memoryapp.context.figures import current_usage
from memoryapp.models import Conversation
from memoryapp.text import dollars
from memoryapp.web.inspector.composition import Composition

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
