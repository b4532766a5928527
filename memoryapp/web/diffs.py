"""A word-by-word comparison of two texts."""

import re
from difflib import SequenceMatcher

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from memoryapp.text import CJK

# Scripts without spaces are compared a character at a time.
_WORD = re.compile(rf"\s+|(?:(?!{CJK.pattern})\w)+|.", re.DOTALL)
# Exact matching is quadratic; past this many pieces the most frequent ones stop counting as anchors.
_EXACT_UP_TO = 600


def word_diff(old: str, new: str) -> SafeString:
    """HTML in which removed words are in <del> and added ones in <ins>."""
    pieces = (
        format_html(
            "{}{}{}",
            kept,
            format_html("<del>{}</del>", removed) if removed else "",
            format_html("<ins>{}</ins>", added) if added else "",
        )
        for kept, removed, added in _runs(old, new)
    )
    return format_html('<span class="diff">{}</span>', format_html_join("", "{}", ((p,) for p in pieces)))


def _runs(old: str, new: str) -> list[tuple[str, str, str]]:
    """Each run is unchanged text, then what was removed and added after it."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    matcher = SequenceMatcher(a=before, b=after, autojunk=len(after) > _EXACT_UP_TO)
    runs: list[tuple[str, str, str]] = []
    kept = ""
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        removed, added = "".join(before[old_start:old_end]), "".join(after[new_start:new_end])
        if operation == "equal":
            kept = removed
            continue
        if runs and kept.isspace():
            # Two changes with only a space between them read better as one.
            earlier_kept, earlier_removed, earlier_added = runs.pop()
            runs.append((earlier_kept, earlier_removed + kept + removed, earlier_added + kept + added))
        else:
            runs.append((kept, removed, added))
        kept = ""
    return [*runs, (kept, "", "")]
