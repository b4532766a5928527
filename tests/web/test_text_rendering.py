import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.web.diffs import word_diff
from memoryapp.web.markdown import render_markdown
from memoryapp.web.previews import with_code

texts = st.lists(st.sampled_from(["a", "bee", " ", "\n", ".", "游", "<b>", "&amp;", "{}"])).map("".join)


def without(tag, html):
    return unescape(re.sub(r"<[^>]+>", "", re.sub(f"<{tag}>.*?</{tag}>", "", html, flags=re.DOTALL)))


@given(texts, texts)
def test_a_diff_holds_both_texts_exactly(old, new):
    html = word_diff(old, new)

    assert (without("ins", html), without("del", html)) == (old, new)


@pytest.mark.parametrize(
    ("old", "new", "marked"),
    [
        (
            "Export as plain CSV.",
            "Export as zipped Parquet.",
            "as <del>plain CSV</del><ins>zipped Parquet</ins>.",
        ),
        ("我每周三去游泳馆", "我每周五去游泳馆", "我每周<del>三</del><ins>五</ins>去"),
    ],
)
def test_a_diff_marks_whole_words_or_single_cjk_characters(old, new, marked):
    assert marked in word_diff(old, new)


def test_markdown_renders_emphasis_code_tables_and_links():
    html = render_markdown("**Bold** `code` [site](https://example.org)\n\n| a |\n|--:|\n| 1 |")

    assert "<strong>Bold</strong> <code>code</code>" in html
    assert 'rel="noopener noreferrer nofollow" href="https://example.org"' in html
    assert "<td>1</td>" in html


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "![pixel](https://example.org/pixel.png)",
        "[click](javascript:alert(1))",
        "[click](data:image/png;base64,AAAA)",
        '<div hx-post="/memory/clear/" hx-trigger="load"></div>',
    ],
)
def test_markdown_can_run_nothing_and_fetch_nothing(text):
    html = render_markdown(text)

    assert set(re.findall(r"<(\w+)", html)) <= {"p", "a"}
    assert all(address.startswith("https://") for address in re.findall(r'href="([^"]*)', html))


def test_a_link_title_cannot_break_out_of_its_attribute():
    html = render_markdown('[x](https://example.org "<a <pre> onclick=alert(1)")')

    assert html.count('target="_blank"') == 1
    assert "tabindex" not in html


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Tests live in `src/<b>…", 'Tests live in <code class="">src/&lt;b&gt;…</code>'),
        ("By “Use `make…” now", 'By “Use <code class="">make…</code>” now'),
        ("A lone ` stays… as it is", "A lone ` stays… as it is"),
    ],
)
def test_a_title_that_is_cut_inside_its_code_shows_no_backtick(text, shown):
    assert with_code(text) == shown
