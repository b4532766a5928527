"""Finds the sentences in which a user says how things are to be done from then on.

No model is asked, so a summariser cannot lose one. A sentence taken by mistake costs a few tokens and
a missed one costs the user's trust, so the patterns lean towards taking it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from memoryapp.text import estimate_tokens, one_line, sentences

LONGEST_INSTRUCTION = 600
SHORT_MESSAGE = 1_000


def _any_of(phrases: str) -> str:
    return "(?:{})".format("|".join(phrase.strip() for phrase in phrases.split(";")))


_FROM_NOW_ON = _any_of(
    r"""from (?:now|here|this point|today); (?:going|moving) forward; hence ?forth; in (?:the )?future;
    for (?:the )?(?:rest|remainder|duration); until (?:further|I (?:say|tell)); unless I; at all times;
    (?:for|in|throughout|during) (?:this|our|the) (?:whole |entire )?(?:chat|conversation|session|thread);
    by default; as a rule; rule of thumb; (?:ground|house|one|another|new|standing|golden) rules?;
    under no circumstances; (?:on no account|at no point); whenever; (?:every|each|any) ?time; no matter;
    (?:all|every|each|any)(?: of)?(?: your| the)? (?:answer|repl|response|message|output|example)\w*;
    your (?:answers|replies|responses|messages); (?:keep|bear) in mind; any ?more; throughout"""
)
_OBLIGATION = _any_of(
    r"""always; never; must(?:n't)?; shall; should(?:n't)?; ought to; (?:has|have|needs?) to; (?:is|are) to;
    (?:make|be) sure; ensure; (?:do not|don't) ever; off[- ]limits; out of bounds; hands off; a no-go;
    forbidden; banned; prohibited; mandatory; required; non-negotiable;
    not (?:allowed|permitted|acceptable); (?:important|essential|crucial|vital) (?:that|to); convention;
    policy; only; instead of; rather than; no need;
    (?:we|you) (?:may not|cannot|can't|don't|do not|use|write|follow|stick); (?:goes|go|belongs?) in;
    (?:works?|suits?) (?:best|better|me); (?:annoys?|bothers?|irritates?|distracts?|confuses?) me; stays?;
    (?:not |un)(?:welcome|wanted|necessary|acceptable); what I (?:want|like|expect|prefer);
    (?:go|comes?) \w* ?first; it(?:'d| would)? (?:helps?|be \w+) (?:me )?(?:if|when) you;
    (?:is|are) (?:best|better|preferred|the default)"""
)
_TASTE = (
    r"(?:I|we)(?:'d|'m|'re|'ve| would| am| are| have)?(?: \w+ly| much| just| do| also)* "
    + _any_of(
        r"""prefer; rather; like; love; hate; dislike; detest; despise; avoid; refuse; favou?r; enjoy;
        expect; insist; require; appreciate; value; go by;
        (?:want|need) (?:you|all|every\w*|each|no|your|them);
        (?:do not|don't|can't|cannot|won't) (?:like|want|use|stand|read|need|eat|enjoy|care|have|tolerate);
        allergic; colou?r-?blind; not (?:a fan|interested|keen|fond);
        (?:an? )?(?:\w+ )?(?:aversion|preference)"""
    )
    + r"|my (?:name|preference|pronouns)"
)
# Verbs that usually set a manner of working, where "write" or "fix" usually ask for one piece of work.
_MANNER = _any_of(
    r"""do not; don't; no; not; nothing; none; avoid; stop; quit; refrain; skip; omit; drop; leave; lose;
    spare; cut; ditch; steer; hold off; go (?:easy|with|light); use; prefer; favou?r; stick; stay; keep;
    remain; be; default; follow; respect; obey; remember; note; mind; assume; treat; pretend; act; call;
    address; refer; answer; reply; respond; speak; talk; format; spell; round; cite; quote; limit; cap;
    restrict; indent; wrap; prefix; sign; begin; start; end; finish; close; open with; lead; include; put;
    express; state; mark; label; flag; warn; ask; confirm; check with; capitali[sz]e; number; name; target;
    aim; pin; bold; phrase; write (?:in|with|like|as|for|plainly); (?:talk|explain) to me; think; work in;
    double-check"""
)
_OPENER = _any_of(
    r"""please; kindly; also; and; but; so; oh; ok(?:ay)?; just; now; then; again; btw; by the way;
    one more thing; (?:can|could|would|will) you; try to; (?:I'd like|I want|I need) you to"""
)
_LEAD_IN = rf"(?:^|[,:;—–] ?| - )(?:{_OPENER}[,:]? ){{0,3}}"
_WORK = _any_of(
    "write; give; show; list; report; print; display; present; add; run; explain; make; provide; sort"
)
_HOW = _any_of(
    r"""all; every\w*; each; any\w*; before; after; first; without;
    (?:dates|times|prices|numbers|amounts|units);
    (?:code|comments|commits?(?: messages)?|tests|things) (?:in|as|with);
    (?:temperatures|distances|results|tables) (?:in|as|with)"""
)
_OTHER_LANGUAGES = (
    r"\b(?:immer|niemals|nie|ab (?:jetzt|sofort)|siempre|nunca|a partir de a[hg]ora|toujours|jamais"
    r"|désormais|sempre|d'ora in poi|altijd|nooit|voortaan|всегда|никогда)\b"
    r"|以后|今后|从现在|总是|始终|永远|不要|必须|务必|今後|これから|必ず|常に|ないで|항상|앞으로|절대"
)

# The long patterns stay strings, which `re` compiles on first use instead of at start-up.
_LASTING = rf"(?i)\b{_FROM_NOW_ON}\b|{_OTHER_LANGUAGES}"
_DIRECTIVE = (
    rf"""(?i)\b{_OBLIGATION}\b|\b(?:{_TASTE})\b|{_LEAD_IN}{_MANNER} |{_LEAD_IN}{_WORK} .{{0,60}}\b{_HOW}\b"""
    r"|^(?:when|if|before|after|once|where|for (?:any|all|every|each))\b"
    r".*\b(?:you|your|I ask|I say|tell me)\b"
    r"|^(?:rule|important|note|reminder|constraint|requirement)\b[^:]{0,20}:|, (?:please|not \w[^,]*)\W*$"
)
_POLITE_REQUEST = (
    r"(?i)\b(?:can|could|would|will) you (?:please |mind )?"
    rf"(?:{_MANNER}(?:ing)?|always|never|only|make sure)\b"
)
_LIST_OF_RULES = re.compile(
    r"\b(?:rules?|instructions|guidelines|conventions|preferences|constraints|style)\b.*:$", re.IGNORECASE
)
_ONE_OFF = _any_of(
    r"""write; fix; add; create; make; build; draft; explain; tell; show; give; list; find; look; search;
    check; summari[sz]e; translate; describe; continue; go on; try; run; update; change; remove; delete;
    rewrite; help; forget; what; how; why; thanks; thank you; hello; hi; here (?:is|are); here's"""
)
_PASSING = rf"(?i)(?:{_OPENER},? |let's ){{0,3}}{_ONE_OFF}\b"
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,3}[.)])\s+")
# Code, and what an agent's client wraps in tags, are not the user's own words.
_NOT_PROSE = re.compile(
    r"^\s{0,3}(```|~~~).*?(?:^\s{0,3}\1|\Z)|^<([a-z][\w-]{0,40})>.*?(?:</\2>|\Z)", re.DOTALL | re.MULTILINE
)


class Sentence(NamedTuple):
    text: str
    # False for a plain statement, which may be an instruction in words that no pattern knows.
    is_instruction: bool


def worth_keeping(message: str) -> Iterator[Sentence]:
    """The standing instructions in a message and, if it is short, its statements: word for word, in order."""
    in_list_of_rules = False
    for line in _NOT_PROSE.sub("", message).splitlines():
        if not line.strip() or line.lstrip().startswith((">", "/")):
            continue
        bullet = _BULLET.match(line)
        prose = one_line(line[bullet.end() :] if bullet else line)
        if bullet and in_list_of_rules:
            yield from (Sentence(text, True) for text in _sentences(prose))
            continue
        in_list_of_rules = len(prose) <= LONGEST_INSTRUCTION and bool(
            _LIST_OF_RULES.search(prose) or (prose.endswith(":") and re.search(_LASTING, prose))
        )
        for text in () if in_list_of_rules else _sentences(prose):
            if _is_standing(text):
                yield Sentence(text, True)
            elif len(message) <= SHORT_MESSAGE and _is_statement(text):
                yield Sentence(text, False)


def all_sentences(message: str) -> Iterator[str]:
    """Everything that the user says in a message, in order and as `worth_keeping` would give it."""
    for line in _NOT_PROSE.sub("", message).splitlines():
        if not line.lstrip().startswith(">"):
            bullet = _BULLET.match(line)
            yield from _sentences(one_line(line[bullet.end() :] if bullet else line))


def _sentences(line: str) -> Iterator[str]:
    for sentence in sentences(line):
        if len(sentence) <= LONGEST_INSTRUCTION:
            yield sentence


@lru_cache(maxsize=20_000)
def _is_standing(sentence: str) -> bool:
    plain = sentence.replace("’", "'")
    if plain.endswith(("?", "？")):
        asks_for_good = re.search(_LASTING, plain) and re.search(
            r"\b(?:can|could|would|will) (?:you|we)\b", plain, re.I
        )
        return bool(asks_for_good or re.search(_POLITE_REQUEST, plain))
    return bool(re.search(_LASTING, plain) or re.search(_DIRECTIVE, plain))


def _is_statement(sentence: str) -> bool:
    is_question = sentence.endswith(("?", "？"))
    return not is_question and estimate_tokens(sentence) > 3 and not re.match(_PASSING, sentence)
