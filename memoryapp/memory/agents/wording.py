"""What the words of a request, a quote or a note have in common."""

import re

from memoryapp.recall.terms import terms_of

# Agents write "The user prefers..." for the user's "I...", so these words show nothing.
_NARRATION = frozenset(terms_of("user remember memory note save prefer preference forget"))
_NEGATION = re.compile(r"\b(?:no|not|never|without|nor|off)\b|n['’]t\b|[不没]", re.IGNORECASE)

_ASKS_TO_KEEP = re.compile(
    r"\b(?:remember|memori[sz]e|save (?:it|that|this)|(?:to|in) (?:your )?memory|keep in mind"
    r"|note (?:that|down)|make a note|(?:don['’]t|do not|never) forget|from now on|going forward"
    r"|merke?|onthoud|souviens|retiens|recuerda|ricorda|lembre|запомни)\b|记住|記住|覚えて|기억",
    re.IGNORECASE,
)
_ASKS_TO_FORGET = re.compile(
    r"\b(?:(?<!n't )(?<!n’t )(?<!not )(?<!never )forget"
    r"|vergiss|vergeet|oublie|olvida|dimentica|esqueça|забудь)\b|忘记|忘掉|忘れて|잊어",
    re.IGNORECASE,
)
# These are said of files and servers as often as of notes.
_ENDS_SOMETHING = re.compile(
    r"\b(?:delete|remove|erase|drop|scrap|no longer|stop|any ?more)\b|删除", re.IGNORECASE
)
_NAMES_MEMORY = re.compile(r"\b(?:notes?|memory|memories|remember\w*|preferences?)\b|记忆", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,;:.!?]\s|[，；：。\n]")
THIS_PROJECT = r"(?:in|for) this (?:project|repo|repository)"


def words_of(text: str) -> frozenset[str]:
    return frozenset(terms_of(text)) - _NARRATION


def share_covered(part: str, *, by: str) -> float:
    """How many of the words of `part` stand in `by`, from 0 to 1."""
    wanted = words_of(part)
    return len(wanted & words_of(by)) / len(wanted) if wanted else 0.0


def adds_nothing(text: str, *, to: str) -> bool:
    """Whether the text only repeats words of the other, and is no more or less negated."""
    return share_covered(text, by=to) == 1 and bool(_NEGATION.search(text)) == bool(_NEGATION.search(to))


def without_request(sentence: str) -> str:
    """What is to be remembered, without the words that ask for it or say where."""
    return re.sub(THIS_PROJECT, " ", _ASKS_TO_KEEP.sub(" ", sentence), flags=re.IGNORECASE)


def without_asides(sentence: str) -> str:
    """Without the request, and without a lone word that commas set off, such as "Well," or ", please"."""
    return ",".join(part for part in without_request(sentence).split(",") if len(words_of(part)) > 1)


def is_negated(text: str) -> bool:
    return _NEGATION.search(without_request(text)) is not None


def negates_otherwise(text: str, *, than: str) -> bool:
    """Whether one has more negations, or a word of both stands in a negated clause of only one."""
    shared = words_of(text) & words_of(than)

    def negated(whole: str) -> frozenset[str]:
        return shared & words_of(" ".join(filter(is_negated, _CLAUSE_END.split(whole))))

    counts = {len(_NEGATION.findall(without_request(each))) for each in (text, than)}
    return len(counts) > 1 or negated(text) != negated(than)


def drops_opening(text: str, *, of: str) -> bool:
    """Whether the text takes up a clause, but not its first word, which may be "avoid" in any language."""
    kept = words_of(text)
    for clause in _CLAUSE_END.split(without_request(of)):
        words = [word for word in terms_of(clause) if word not in _NARRATION]
        if words and words[0] not in kept and not kept.isdisjoint(words):
            return True
    return False


def asks_not_to_drop(sentence: str) -> bool:
    """As in "Don't ever delete that note"."""
    verb = _ASKS_TO_FORGET.search(sentence) or _ENDS_SOMETHING.search(sentence)
    clause = _CLAUSE_END.split(sentence[: verb.start()])[-1] if verb else ""
    return is_negated(" ".join(clause.split()[-3:]))


def asks_to_keep(quote: str) -> bool:
    return _ASKS_TO_KEEP.search(quote) is not None


def asks_to_drop(quote: str) -> bool:
    return bool(_ASKS_TO_FORGET.search(quote) or _ENDS_SOMETHING.search(quote))


def subject_to_drop(quote: str) -> frozenset[str] | None:
    """The words for what a request would drop. None where it is plainly about memory."""
    if _ASKS_TO_FORGET.search(quote) or _NAMES_MEMORY.search(quote):
        return None
    return words_of(_ENDS_SOMETHING.sub(" ", quote))


def names_project(text: str) -> bool:
    return re.search(rf"\b{THIS_PROJECT}\b", text, re.IGNORECASE) is not None
