"""Finding words in what the user and the agent said, titles and summaries. Not every word has to match."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import Q, QuerySet
from django.urls import reverse

from memoryapp import limits
from memoryapp.addresses import absolute_url
from memoryapp.clients.table import coding_agent_names
from memoryapp.conversations.search.indexing import (
    Entry,
    Text,
    Title,
    index_waiting,
    select_entries,
    texts_of,
    wording,
)
from memoryapp.conversations.search.schema import ENTRIES, TERMS
from memoryapp.conversations.search.words import Piece, digests, query_terms, snippet
from memoryapp.errors import Code, Refusal
from memoryapp.formats.wire.blocks import FROM_MODEL
from memoryapp.memory.projects import project_at
from memoryapp.memory.validation import required_line
from memoryapp.models import Conversation, Memory, Project, Record
from memoryapp.recall.periods import period_in
from memoryapp.tasks import time_limit
from memoryapp.text import one_line

MOST_HITS = 200
SNIPPET_LENGTH = 280
# In date order a weak match would come before a strong one, so it needs this share of the best score.
GOOD_SHARE = 0.6


@dataclass
class Hit:
    row: Text
    terms: list[str]
    memory: Memory

    @property
    def conversation(self) -> Conversation:
        return self.row.conversation

    @property
    def role(self) -> str:
        if not isinstance(self.row, Record):
            return "title" if isinstance(self.row, Title) else "summary"
        return "assistant" if self.row.kind in FROM_MODEL else "user"

    @property
    def at(self) -> datetime:
        return self.memory.local(self.row.created_at)

    @property
    def length(self) -> int:
        return len(wording(self.row))

    @cached_property
    def pieces(self) -> list[Piece]:
        return snippet(wording(self.row), self.terms, SNIPPET_LENGTH)

    def excerpt(self, length: int) -> str:
        return "".join(piece.text for piece in snippet(wording(self.row), self.terms, length))

    @property
    def path(self) -> str:
        # A REST request has addresses of its own.
        pages = settings.ROOT_URLCONF
        if isinstance(self.row, Title):
            return reverse("inspector-trajectory", pages, args=[self.conversation.pk])
        if not isinstance(self.row, Record):
            return reverse("inspector-compaction", pages, args=[self.row.conversation_id, self.row.pk])
        trajectory = reverse("inspector-trajectory", pages, args=[self.row.conversation_id])
        return f"{trajectory}?record={self.row.position}#record-{self.row.position}"

    def report(self) -> dict[str, Any]:
        return {
            "conversation": str(self.conversation.pk),
            "external_id": self.conversation.external_id,
            "title": self.conversation.title,
            "role": self.role,
            "text": self.excerpt(2 * SNIPPET_LENGTH),
            "at": self.row.created_at.isoformat(),
            "url": absolute_url(self.path),
        }


@dataclass
class Found:
    hits: list[Hit]
    # False while older text is still being indexed.
    is_complete: bool


def search_conversations(
    *,
    memory: Memory,
    query: str,
    among: QuerySet[Conversation] | None = None,
    since: date | None = None,
    until: date | None = None,
    for_agent: bool = False,
    newest_first: bool = False,
    patience: float = 1,
) -> Found:
    """Best first. Up to `patience` seconds go on indexing what is new. Both of the days count."""
    terms = query_terms(required_line(query, limits.SEARCH_LENGTH, field="query"))
    if since and until and since > until:
        raise Refusal(Code.INVALID, "The period ends before it starts.", field="until")
    is_complete = index_waiting(should_stop=time_limit(patience))
    if not terms:
        return Found([], is_complete)
    conditions: list[tuple[str, Any]] = [("e.for_agents", [])] if for_agent else []
    if among is not None:
        ids, parameters = among.order_by().values("pk").query.sql_with_params()
        conditions.append((f"e.conversation_id IN ({ids})", parameters))
    if since or until:
        conditions.append(_between(memory, since, until))
    find = _good_entries if newest_first else _best_entries
    entries = find(digests(memory.pk, terms), conditions)
    if (period := period_in(query, memory.today())) and (rest := query_terms(period.rest)):
        # "What did we decide yesterday?" asks first for what was said then.
        then = find(digests(memory.pk, rest), [*conditions, _between(memory, period.first, period.last)])
        entries = (then or entries) if newest_first else list(dict.fromkeys(then + entries))[:MOST_HITS]
    hits: dict[tuple[str, datetime], Hit] = {}
    for row in texts_of(entries):
        if row and row.conversation.memory_id == memory.pk and not row.conversation.private:
            # A fork repeats its parent's messages, with their times.
            hits.setdefault((wording(row), row.created_at), Hit(row, terms, memory))
    found = list(hits.values())
    if newest_first:
        found.sort(key=lambda hit: hit.row.created_at, reverse=True)
    return Found(found[:MOST_HITS], is_complete)


def project_named(memory: Memory, wanted: str) -> Project | None:
    """By its id, its name or a folder in it."""
    if not wanted:
        return None
    named = [
        each for each in memory.projects.all() if wanted.casefold() in (str(each.pk), each.name.casefold())
    ]
    if len(named) > 1:
        raise Refusal(Code.INVALID, "Several projects have that name. Give its folder.", field="project")
    return named[0] if named else project_at(memory=memory, path=wanted)


def conversations_of(memory: Memory, *, project: Project | None, agent: str) -> QuerySet[Conversation] | None:
    """None for all of them. `agent` is a connection's name or a client's."""
    found = memory.conversations.filter(project=project) if project else memory.conversations.all()
    if agent := one_line(agent):
        client = next(
            (key for key, name in coding_agent_names().items() if name.lower() == agent.lower()), agent
        )
        found = found.filter(Q(agent__name__iexact=agent) | Q(client=client))
    return found if project or agent else None


def _between(memory: Memory, first: date | None, last: date | None) -> tuple[str, Any]:
    return "e.said_at BETWEEN %s AND %s", [int(moment.timestamp()) for moment in memory.span(first, last)]


def _where(conditions: list[tuple[str, Any]]) -> tuple[str, list[Any]]:
    parameters = [value for _, values in conditions for value in values]
    return "".join(f" AND {sql}" for sql, _ in conditions), parameters


def _good_entries(terms: list[str], conditions: list[tuple[str, Any]]) -> list[Entry]:
    """The newest that have every word, and those that come close to the best match."""
    where, parameters = _where(conditions)
    if connection.vendor == "sqlite":
        matching = f"{TERMS} CROSS JOIN {ENTRIES} e ON e.id = {TERMS}.rowid WHERE {TERMS} MATCH %s"
        wanted = " AND ".join(terms)
    else:
        matching, wanted = f"{ENTRIES} e WHERE e.terms @@ %s::tsquery", " & ".join(terms)
    newest = select_entries(
        f"FROM {matching} {where} ORDER BY e.said_at DESC LIMIT {MOST_HITS}", [wanted, *parameters]
    )
    return list(dict.fromkeys(newest + _best_entries(terms, conditions, least_share=GOOD_SHARE)))


def _best_entries(terms: list[str], conditions: list[tuple[str, Any]], least_share: float = 0) -> list[Entry]:
    where, parameters = _where(conditions)
    if connection.vendor == "sqlite":
        # Without a filter, only the best need their entries looked up.
        join = f"CROSS JOIN {ENTRIES} e ON e.id = {TERMS}.rowid" if conditions else ""
        best = f"""SELECT {TERMS}.rowid AS id, bm25({TERMS}) AS score FROM {TERMS} {join}
            WHERE {TERMS} MATCH %s {where}"""
        wanted: Any = " OR ".join(terms)
    else:
        # ts_rank takes no account of how rare a term is, so each is weighted by that.
        best = f"""SELECT id, -sum(weight) AS score FROM (
            SELECT e.id, (0.05 + ts_rank(e.terms, term::tsquery, 1))
                * ln(1 + (SELECT max(id) FROM {ENTRIES})::float / count(*) OVER (PARTITION BY term)) AS weight
            FROM unnest(%s::text[]) term JOIN {ENTRIES} e ON e.terms @@ term::tsquery {where}
        ) matches GROUP BY id"""
        wanted = terms
    return select_entries(
        f"""FROM (
            SELECT id, score, min(score) OVER () AS top
            FROM ({best} ORDER BY score, id DESC LIMIT {MOST_HITS}) ranked
        ) best JOIN {ENTRIES} e ON e.id = best.id
        WHERE best.score <= best.top * {least_share} ORDER BY best.score, e.id DESC""",
        [wanted, *parameters],
    )
