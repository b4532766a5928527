"""Checks quotes against all of a project's conversations, and counts in how many they stand."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from django.db.models import Q, QuerySet

from memoryapp import limits
from memoryapp.errors import Code, Refusal
from memoryapp.formats.redaction import redact
from memoryapp.memory.agents.evidence import QUOTE_LENGTH, Evidence, found_in, stands_in
from memoryapp.memory.agents.history import history_of, messages_in
from memoryapp.memory.agents.types import Caller
from memoryapp.memory.agents.wording import words_of
from memoryapp.models import Conversation, Proposal, Quote
from memoryapp.text import shorten


def with_history(own: Evidence, quotes: Sequence[str], *, caller: Caller) -> Evidence:
    """`own` is what the caller's conversation shows. It stands where the quotes are from nowhere else."""
    here, project = caller.conversation and caller.conversation.pk, caller.project_or_folder
    among = caller.memory.conversations.filter(Q(pk=here) | Q(pk__in=history_of(project) if project else ()))
    found = _check_quotes(list(filter(None, quotes)), among=among)
    is_all_here = found.found and all(each.conversation_id == here for each in found.quotes)
    return own if is_all_here and not own.is_from_history else found


def _check_quotes(quotes: Sequence[str], *, among: QuerySet[Conversation]) -> Evidence:
    """Found only if every one of them is."""
    places = {quote: _places_of(quote, among) for quote in map(redact, quotes)}
    # Each quote's latest place comes first, so that all the wordings are among those shown.
    by_conversation: dict[object, Quote] = {}
    for found in filter(None, (each for rank in zip_longest(*places.values()) for each in rank)):
        by_conversation.setdefault(found.conversation_id, found)
    missing = [Quote(text=shorten(quote, QUOTE_LENGTH)) for quote, found in places.items() if not found]
    kept = list(by_conversation.values())
    label = Proposal.Evidence.FOUND if kept and not missing else Proposal.Evidence.NOT_FOUND
    latest = max((each.said_at for each in kept if each.said_at), default=None)
    every = (*kept, *missing)
    return Evidence(label=label, said_at=latest, is_from_history=True, quotes=every, said_in=len(kept))


def check_how_many(quotes: Sequence[str]) -> None:
    if len(quotes) > limits.QUOTES:
        message = f"'quotes' takes at most {limits.QUOTES}. Give the clearest."
        raise Refusal(Code.INVALID, message, field="quotes")


def keep_quotes(proposal: Proposal, evidence: Evidence) -> None:
    """In place of those that it had. Call it with the memory locked."""
    # One may have been deleted since its quote was found.
    sources = [quote.conversation_id for quote in evidence.quotes if quote.conversation_id]
    left = {None, *Conversation.objects.filter(pk__in=sources).values_list("pk", flat=True)}
    proposal.quotes.all().delete()
    for quote in evidence.quotes:
        quote.proposal = proposal
    Quote.objects.bulk_create(quote for quote in evidence.quotes if quote.conversation_id in left)


def _places_of(quote: str, among: QuerySet[Conversation]) -> list[Quote]:
    """The latest first. A word such as "commit" stands everywhere, so that counts once."""
    longest = max(re.findall("[A-Za-z]+", quote), key=len, default="")
    found = [
        Quote(
            conversation_id=message.conversation_id,
            position=message.position,
            said_at=message.said_at,
            text=_around(evidence),
        )
        for message in messages_in(among, Q(text__icontains=longest[:50]))
        if stands_in(quote, message.text) and (evidence := found_in(quote, message.typed, message.said_at))
    ]
    return found[::-1][: None if len(words_of(quote)) > 1 else 1]


def _around(evidence: Evidence) -> str:
    """The whole sentence, unless that runs on, as a pasted one does. Cutting it could lose the quote."""
    return evidence.quote if len(evidence.quote) <= QUOTE_LENGTH else shorten(evidence.cited, QUOTE_LENGTH)
