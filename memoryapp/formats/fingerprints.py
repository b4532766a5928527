"""Telling whether a note stands in a file, word for word, without keeping the file's text."""

import re
from hashlib import blake2b

from memoryapp.text import one_line, sentences

# A client may keep comments from its model.
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_WRAP = re.compile(r"[ \t]?\r?\n[ \t]*(?=[a-z])")
_MARKER = re.compile(r"^[ \t]*(?:[-*+]|#{1,6})[ \t]+", re.M)


def fingerprint(text: str) -> str:
    """A digest for each sentence. One text stands in another if its fingerprint is part of the other's.

    So only whole sentences match: "Use tabs" is not found in "Use tabs only in Makefiles".
    """
    unwrapped = _MARKER.sub("", _WRAP.sub(" ", _COMMENT.sub("", text)))
    said = (one_line(sentence).rstrip(".。") for sentence in sentences(unwrapped, by_line=True))
    return "".join(f"{blake2b(each.encode(), digest_size=6).hexdigest()} " for each in said if each)
