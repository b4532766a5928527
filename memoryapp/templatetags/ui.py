"""The tags and filters that every page shares."""

import re
from datetime import datetime
from pathlib import Path, PurePath
from typing import Any

from django import template
from django.conf import settings
from django.forms import BoundField
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from memoryapp.formats.check_wording import check_sentence, conditions_of
from memoryapp.formats.note_fields import NoteField
from memoryapp.text import counted
from memoryapp.web import previews
from memoryapp.web.access import PageRequest
from memoryapp.web.diffs import word_diff
from memoryapp.web.icons import ICONS
from memoryapp.web.markdown import render_markdown
from memoryapp.web.shell.navigation import Shell

register = template.Library()
register.filter("counted", counted)
register.filter("conditions", conditions_of)
register.filter(check_sentence)
register.filter("in_words", NoteField.in_words)
register.filter("markdown", render_markdown)
for function in (
    previews.own_title,
    previews.shares_wording,
    previews.preview,
    previews.formatted,
    previews.with_code,
):
    register.filter(function)
register.simple_tag(word_diff, name="diff")


@register.simple_tag
def shell_for(request: PageRequest) -> Shell:
    return Shell(memory=request.memory, path=request.path)


@register.simple_tag
def icon(name: str, classes: str = "") -> SafeString:
    return format_html(
        '<svg class="icon icon-{} {}" viewBox="0 0 16 16" aria-hidden="true"><path d="{}"/></svg>',
        name,
        classes,
        ICONS[name],
    )


@register.simple_tag
def empty(icon_name: str, sentence: str) -> SafeString:
    return format_html('<div class="empty">{}<p>{}</p></div>', icon(icon_name), sentence)


@register.simple_tag(takes_context=True)
def when(context: template.Context, moment: datetime | None, style: str = "relative") -> str:
    """A time, which the browser keeps up to date. Styles: relative, full, date, time."""
    if not moment:
        return ""
    memory = getattr(getattr(context, "request", None), "memory", None)
    return format_html(
        '<time datetime="{}" data-style="{}">{}</time>',
        moment.isoformat(),
        style,
        f"{memory.local(moment) if memory else moment:%d %b %Y, %H:%M %Z}",
    )


@register.inclusion_tag("components/field.html")
def field(bound: BoundField, count: int | None = None) -> dict[str, Any]:
    if count:
        # The browser would cut a long paste without a word; the count and the server name the fault.
        bound.field.widget.attrs.pop("maxlength", None)
    return {"field": bound, "count": count}


@register.filter
def chat_route(source: str) -> str:
    """The name of the page on which a conversation from this source opens."""
    return "chat-detail" if source == "chat" else "inspector-detail"


@register.filter
def home_path(path: str) -> str:
    """A path as a shell would show it. On a team server, paths are from other computers."""
    if settings.TEAM_MODE or not PurePath(path).is_relative_to(Path.home()):
        return path
    return str("~" / PurePath(path).relative_to(Path.home()))


@register.filter
def wrapping_path(path: str) -> SafeString:
    """A path for a narrow column, which wraps between its folders and not inside a name."""
    parts = re.split(r"(?<=[/\\])", str(home_path(path)))
    return format_html('<span class="mono">{}</span>', format_html_join("", "{}<wbr>", zip(parts)))
