"""Turns /remember, /forget and plain requests into tool calls, so that they work with any model."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from memoryapp.memory.agents.wording import THIS_PROJECT, names_project
from memoryapp.models import Kind
from memoryapp.text import tidy

COMMANDS = ("/remember", "/forget", "/compact")
_FLAGS = re.IGNORECASE | re.DOTALL
SLASH = re.compile(r"/(?P<verb>remember|forget)(?:[\s:]+(?P<rest>.*))?", _FLAGS)
PLAIN = re.compile(r"(?:please,?\s+)?(?P<verb>remember|forget)(?P<rest>[\s:,].*)", _FLAGS)
# "Remember when we met?" and "Forget it" are conversation, not requests.
PLAIN_REMEMBER = re.compile(r"[:,]|(?:that|to|this:|i|my|we|our)\b|in [^:\n]{1,64}:|globally\b", _FLAGS)
FIGURE_OF_SPEECH = re.compile(r"(?:about )?(?:it|that|this)(?:[,.!;].*)?", _FLAGS)

# With a capital, such a word opens the note itself: "That Mitchell and Webb Look".
LEAD_IN = re.compile(r"[\s:,]*(?:(?:this:|(?:that|to)(?=[\s:,]|$))[\s:,]*)?")
FORGET_LEAD_IN = re.compile(r"[\s:,]*(?:(?:that|about)\s+)?", _FLAGS)
CATEGORY = re.compile(r"in (?P<name>[^:\n]{1,64}):\s+", _FLAGS)
SCOPES = {
    "project": THIS_PROJECT,
    "global": r"globally|everywhere|(?:in|for) (?:all|every) (?:chats?|projects?)",
}
PREFERENCE = re.compile(
    r"\b(?:prefers?|likes?|loves?|hates?|dislikes?|favou?rite|want|always|never|call me|from now on)\b"
    r"|^(?:use|write|answer|reply|keep|avoid|don't|do not)\b",
    _FLAGS,
)


@dataclass(frozen=True)
class Command:
    name: str
    arguments: dict[str, Any]


def parse_command(message: str, *, plain: bool = False, categories: Iterable[str] = ()) -> Command | None:
    """The tool call that a message asks for. `plain` is for a model that can't call tools itself.

    `categories` are the names that may hold a colon or read like a scope, and so must be tried first.
    """
    message = tidy(message)
    match = SLASH.fullmatch(message) or (_plain_request(message) if plain else None)
    if match is None:
        return None
    rest = (match["rest"] or "").strip()
    if match["verb"].lower() == "forget":
        return Command("forget", {"description": _after(FORGET_LEAD_IN, rest), "quote": message})
    return Command("remember", _remember_arguments(rest, categories) | {"quote": message})


def mistyped_command(message: str) -> str | None:
    """The command that the message's first word nearly is."""
    word = re.match(r"/[a-z]{3,20}(?![^\s:])", message.lower())
    near = get_close_matches(word[0], COMMANDS, n=1, cutoff=0.8) if word and word[0] not in COMMANDS else []
    return near[0] if near else None


def _plain_request(message: str) -> re.Match[str] | None:
    match = PLAIN.fullmatch(message)
    if match is None or message.endswith("?"):
        return None
    rest = match["rest"].strip()
    if FIGURE_OF_SPEECH.fullmatch(rest):
        return None
    return match if match["verb"].lower() == "forget" or PLAIN_REMEMBER.match(rest) else None


def _remember_arguments(rest: str, categories: Iterable[str]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for name in categories:
        if named := re.match(rf"in {re.escape(name)}:", rest, _FLAGS):
            arguments["category"], rest = name, rest[named.end() :].lstrip()
            break
    for scope, words in SCOPES.items():
        if leading := re.match(rf"(?:{words})(?:\s*[:,]|\s+(?=that\b|to\b))\s*", rest, _FLAGS):
            arguments["scope"], rest = scope, rest[leading.end() :]
    if names_project(rest):
        arguments.setdefault("scope", "project")
    if "category" not in arguments and (named := CATEGORY.match(rest)):
        arguments["category"], rest = named["name"].strip(), rest[named.end() :]
    text = _after(LEAD_IN, rest)
    return arguments | {"text": text, "kind": Kind.PREFERENCE if PREFERENCE.search(text) else Kind.FACT}


def _after(lead_in: re.Pattern[str], text: str) -> str:
    return lead_in.sub("", text, count=1)
