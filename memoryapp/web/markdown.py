"""Markdown from a model, as HTML that can run nothing and fetch nothing."""

from collections.abc import Callable
from functools import cache

from django.utils.safestring import SafeString, mark_safe

_TAGS = {
    *("p", "br", "hr", "blockquote", "pre", "code", "a", "em", "strong", "s"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li"),
    *("table", "thead", "tbody", "tr", "th", "td"),
}
_ATTRIBUTES = {"a": ["href", "title"], "ol": ["start"]}
_PROTOCOLS = {"http", "https", "mailto"}
_SCHEMES = tuple(f"{protocol}:" for protocol in _PROTOCOLS)


@cache
def _converter() -> Callable[[str], str]:
    # Imported on first use, to keep start-up quick.
    import bleach
    from markdown_it import MarkdownIt

    # With the image rule off, an image is left as a link, which loads nothing until it is followed.
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    parser.enable(["table", "strikethrough"]).disable("image")
    # Agents link to files by their paths, which here would lead to our own pages or to none.
    parser.validateLink = lambda url: url.lower().startswith(_SCHEMES)  # type: ignore[method-assign]
    return lambda text: bleach.clean(
        parser.render(text), tags=_TAGS, attributes=_ATTRIBUTES, protocols=_PROTOCOLS
    )


def render_markdown(text: str) -> SafeString:
    html = _converter()(text)
    # After cleaning, "<" only ever opens one of the tags above.
    html = html.replace("<a ", '<a target="_blank" rel="noopener noreferrer nofollow" ')
    # These scroll sideways, so the keyboard has to reach them.
    html = html.replace("<pre>", '<pre tabindex="0">').replace("<table>", '<table tabindex="0">')
    return mark_safe(html)
