"""Groups sentences that say much the same. Each is compared with a bounded number, so time is linear."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from memoryapp.recall.columns import Floats
from memoryapp.recall.embedder import Embedder, unit
from memoryapp.recall.terms import terms_of
from memoryapp.recall.vocabulary import WEAK_TERMS, is_english

# A cosine with the group's centre, or the share of terms in common with its first sentence.
BY_MEANING, BY_WORDS = 0.7, 0.6
# By meaning alone, all long sentences on one topic would be a repeat.
SOME_WORDS = 0.4
_GROUPS_PER_TERM = 30
_ASSENT = "ahead agree alright approve awesome correct exactly lgtm proceed yep yup 继续 可以"
_NO_SUBJECT = WEAK_TERMS | frozenset(terms_of(_ASSENT))
_LINK = re.compile(r"https?://\S+")
_PATH = re.compile(r"(?a)(?<![\w./-])(?:[\w.-]*/[\w./-]*\.\w+|/[\w:/-]+)")


@dataclass(eq=False)
class Group:
    # Of its first sentence.
    terms: frozenset[str]
    # The sum of its sentences' vectors, and that at length one.
    total: Floats | None
    centre: Floats | None
    members: dict[str, frozenset[str]] = field(default_factory=dict)

    def typicality(self) -> dict[str, float]:
        """Highest for the sentence that has the group's usual terms, and few others."""
        usual = Counter(term for terms in self.members.values() for term in terms)
        return {
            sentence: sum(usual[term] for term in terms) / math.sqrt(len(terms)) / len(self.members)
            for sentence, terms in self.members.items()
        }


def subject_of(sentence: str) -> frozenset[str]:
    """Empty for bare assent, and for a lone word such as "commit", which says nothing of how."""
    text = _LINK.sub(" ", sentence)
    # A path or a command's name is one thing, however many words it is made of.
    terms = frozenset([*terms_of(_PATH.sub(" ", text)), *_PATH.findall(text)]) - _NO_SUBJECT
    return terms if len(terms) > 1 else frozenset()


def groups_of(sentences: Iterable[str], embedder: Embedder | None, pause: Callable[[], None]) -> list[Group]:
    """Earlier sentences found the groups, so give the most usual first. `pause` is called for each."""
    groups: list[Group] = []
    by_term: dict[str, list[Group]] = {}
    for sentence in sentences:
        pause()
        if not (terms := subject_of(sentence)):
            continue
        can_read = embedder and (embedder.is_multilingual or is_english(sentence))
        vector = _vector(embedder, sentence).astype(np.float32) if can_read else None
        near = dict.fromkeys(chain.from_iterable(by_term.get(term, ()) for term in sorted(terms)))
        margins = {group: _margin(terms, vector, group) for group in near if len(terms & group.terms) > 1}
        group = max(margins, key=margins.__getitem__, default=None)
        if group is None or margins[group] < 0:
            group = Group(terms, vector, vector)
            groups.append(group)
            for term in terms:
                _make_room(by_term.setdefault(term, [])).append(group)
        elif vector is not None and group.total is not None:
            group.total = group.total + vector
            group.centre = unit(group.total)
        group.members[sentence] = terms
    return groups


def _make_room(groups: list[Group]) -> list[Group]:
    """Of the smallest, the latest goes: the earlier were said more often, or are shorter."""
    if len(groups) == _GROUPS_PER_TERM and len(groups[-1].members) == 1:
        groups.pop()
    elif len(groups) == _GROUPS_PER_TERM:
        groups.remove(min(reversed(groups), key=lambda group: len(group.members)))
    return groups


def _margin(terms: frozenset[str], vector: Floats | None, group: Group) -> float:
    """By how much it is alike enough. Below zero, it is not."""
    share = 2 * len(terms & group.terms) / (len(terms) + len(group.terms))
    if vector is None or group.centre is None:
        return share - BY_WORDS
    return float(vector @ group.centre) - BY_MEANING if share >= SOME_WORDS else -1


@lru_cache(maxsize=50_000)
def _vector(embedder: Embedder, sentence: str) -> NDArray[np.float16]:
    """Kept in this process alone, so that nothing of a deleted message stays on disk."""
    return embedder.read(sentence).vector.astype(np.float16)
