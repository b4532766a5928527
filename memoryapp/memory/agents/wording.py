"""What the words of a request, a quote or a note have in common."""

import re
from itertools import pairwise

from memoryapp.recall.terms import plain, terms_of
from memoryapp.recall.vocabulary import CHINESE_STOP_CHARACTERS, ENGLISH_STOP_WORDS, OTHER_STOP_WORDS
from memoryapp.text import CJK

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
_GIVES_AN_ORDER = re.compile(r"(?:always|only|do|use[sd]?|prefers?|avoids?|skip|allow)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,;:.!?]\s|[，；：。\n]")
_STATEMENT_END = re.compile(r"[;.!?]\s|[；。]|(?<![:：])\n")
# A reason, what was not chosen, or a second point: a note may leave it out whole.
_FURTHER_POINT = re.compile(r"\s(?:and|because|over|instead of|rather than)\s", re.IGNORECASE)
_SMALL_WORDS = {*_NARRATION, *ENGLISH_STOP_WORDS, *CHINESE_STOP_CHARACTERS}
_WORD = re.compile(r"\w(?:\S*\w)?")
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


def drops_a_word(text: str, *, of: str) -> bool:
    """Whether the text takes up a sentence, but not all of it: any word may be "never" in some language."""
    kept = words_of(text)
    written = {*kept, *_in_order(text)}
    is_english = _is_plain_english(of)
    only_shortens = is_english and kept <= words_of(of)
    for statement in map(_after_request, _STATEMENT_END.split(of)):
        head, *points = _FURTHER_POINT.split(without_asides(statement) if is_english else statement)
        points = [point for point in points if kept & words_of(point)]
        words = _in_order(" ".join([head, *points])) if points or kept & words_of(head) else []
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            # As "code" does in "Python code with".
            ends_a_phrase = before in kept and not _may_matter(after)
            is_dropped = _may_matter(word) and word not in written and not kept.issuperset(word.split())
            if is_dropped and not (only_shortens and ends_a_phrase):
                return True
    return False


def skips_a_word(text: str, *, of: str, by_replacing: bool = True) -> bool:
    """Whether the text has both neighbours of a word, with nothing or another word in its place."""
    said, written = _in_order(without_request(of)), _in_order(text)
    gaps = {*pairwise(written), *zip(written, written[2:] if by_replacing else (), strict=False)}
    return any(
        (before, after) in gaps and _may_matter(word) and word not in written
        for before, word, after in zip(said, said[1:], said[2:], strict=False)
    )


def puts_in_a_word(text: str, *, of: str) -> bool:
    return not _is_plain_english(of) and skips_a_word(of, of=text, by_replacing=False)


def swaps_words(text: str, *, of: str) -> bool:
    """As "spaces over tabs" does with "tabs over spaces"."""

    def spans(words: list[str]) -> set[tuple[str, ...]]:
        found = (
            words[start : start + length] for length in (3, 4) for start in range(len(words) - length + 1)
        )
        return {tuple(span) for span in found if _may_matter(span[0]) and _may_matter(span[-1])}

    said, written = spans(_in_order(of)), spans(_in_order(text))
    return any((last, *middle, first) in written - said for first, *middle, last in said - written)


def _after_request(statement: str) -> str:
    """All of "Remember for later:" only asks, unlike "Avoid this:"."""
    lead_in, _, rest = statement.partition(": ")
    return without_request(rest if rest and asks_to_keep(lead_in) else statement)


def _is_plain_english(text: str) -> bool:
    """There a note has more freedom, as its negations can be counted."""
    words = set(_WORD.findall(plain(text)))
    return bool(words & ENGLISH_STOP_WORDS) and not words & OTHER_STOP_WORDS


def _in_order(text: str) -> list[str]:
    """Every word, by its stem where it has one. A CJK character is a word."""
    words = _WORD.findall(CJK.sub(r" \g<0> ", text))
    return [" ".join(terms_of(word)) or word.casefold() for word in words]


def _may_matter(word: str) -> bool:
    """Only words that are known to say little don't. Negations among them are counted apart."""
    return bool(word) and word not in _SMALL_WORDS and not re.search("['’]", word)


def asks_not_to_drop(sentence: str) -> bool:
    """As in "Don't ever delete that note"."""
    verb = _ASKS_TO_FORGET.search(sentence) or _ENDS_SOMETHING.search(sentence)
    clause = _CLAUSE_END.split(sentence[: verb.start()])[-1] if verb else ""
    return is_negated(" ".join(clause.split()[-3:]))


def asks_to_keep(quote: str) -> bool:
    return _ASKS_TO_KEEP.search(quote) is not None


def asks_to_drop(quote: str) -> bool:
    return bool(_ASKS_TO_FORGET.search(quote) or _ENDS_SOMETHING.search(quote))


def is_about_memory(sentence: str) -> bool:
    return bool(_NAMES_MEMORY.search(sentence) or _ASKS_TO_FORGET.search(sentence)) or asks_to_keep(sentence)


def names_a_note(sentence: str) -> bool:
    return re.search(r"\b(?:that|this|the|my) (?:note|memory|rule|preference)\b", sentence, re.I) is not None


def may_contradict(title: str, *, text: str) -> bool:
    """A title may name the subject in any words. One that makes a statement must make the text's."""
    if swaps_words(title, of=text):
        return True
    is_statement = is_negated(title) or _GIVES_AN_ORDER.match(title)
    if not is_statement and share_covered(title, by=text) < 1:
        return False
    negated = words_of(" ".join(filter(is_negated, _CLAUSE_END.split(text))))
    only_negated = negated - words_of(
        " ".join(part for part in _CLAUSE_END.split(text) if not is_negated(part))
    )
    if is_negated(title):
        return not words_of(title) <= negated
    return share_covered(title, by=text) < 1 or not only_negated.isdisjoint(words_of(title))


def subject_to_drop(quote: str) -> frozenset[str] | None:
    """The words for what a request would drop. None where it is plainly about memory."""
    if _ASKS_TO_FORGET.search(quote) or _NAMES_MEMORY.search(quote):
        return None
    return words_of(_ENDS_SOMETHING.sub(" ", quote))


def names_project(text: str) -> bool:
    return re.search(rf"\b{THIS_PROJECT}\b", text, re.IGNORECASE) is not None
