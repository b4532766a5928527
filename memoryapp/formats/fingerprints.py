"""Telling whether a note stands in a file, word for word, without keeping the file's text."""

import re
from hashlib import blake2b

from memoryapp.formats.memories.entries import Reading
from memoryapp.text import one_line, sentences

_WRAP = re.compile(r"[ \t]?\r?\n[ \t]*(?=[a-z])")
_MARKER = re.compile(r"^[ \t]*(?:[-*+]|#{1,6})[ \t]+", re.M)


def fingerprint(text: str) -> str:
    """A digest for each sentence. One text stands in another if its fingerprint is part of the other's.

    So only whole sentences match: "Use tabs" is not found in "Use tabs only in Makefiles".
    """
    from memoryapp.formats.memories.markdown import without_asides

    # As in an import, comments don't count. A client may keep them from its model.
    unwrapped = _MARKER.sub("", _WRAP.sub(" ", without_asides(text, Reading("markdown"))))
    said = (one_line(sentence).rstrip(".。") for sentence in sentences(unwrapped, by_line=True))
    return "".join(f"{blake2b(each.encode(), digest_size=6).hexdigest()} " for each in said if each)
