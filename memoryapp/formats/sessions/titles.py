"""A title for a session whose client gave it none."""

import re
from collections.abc import Iterable

from memoryapp.text import estimate_tokens, suggest_title

LENGTH = 80
# How many of the first messages may give the title.
FIRST_MESSAGES = 5
# Such as "Implement the following plan:", over the plan's own heading.
_LEAD_IN = re.compile(r"\A\s*[^\n]{0,120}:\s*\n(?=#{1,3} )")
# Such as "brainstorm:", on a line of its own over what it is about.
_LABEL = re.compile(r"\A\s*(\w+:)[ \t\r]*\n[\s*-]*")


def without_lead_in(message: str) -> str:
    return _LEAD_IN.sub("", message)


def title_from(message: str) -> str:
    return suggest_title(_LABEL.sub(r"\1 ", without_lead_in(message[:2_000])), LENGTH)


def says_little(title: str) -> bool:
    """A command to the client, or a word such as "hello"."""
    return bool(re.match(r"/[\w:-]+(?: |$)", title)) or (" " not in title and estimate_tokens(title) < 4)


def best_title(messages: Iterable[str]) -> str:
    titles = [title_from(message) for message in messages if message and message != "[Image]"]
    return next((title for title in titles if not says_little(title)), titles[0] if titles else "")
