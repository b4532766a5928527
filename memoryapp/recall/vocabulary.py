"""Words that say little about a message's subject, and which language it is in."""

import re

from memoryapp.recall.stemming import new_stemmer

_ENGLISH = """
    a about after again all also am an and any are as at be because been before being both but by can could
    did do does doing during each for from had has have having he her here hers him his how i if in into is
    it its just me might more most must my myself no nor not now of off on once only or other our out over
    own please same shall she should so some such than that the their them then there these they this those
    through to too until up us very was we were what when where which while who whom whose why will with
    would you your yours hello hi hey thanks thank ok okay yes
"""
# German, French, Spanish, Italian, Portuguese, Dutch and Russian, without accents and without any
# that is also an English word.
_OTHER = """
    der das und ist ich nicht ein eine mein meine meinen wie wo wer wann mit von zu auf aus fur im dem bitte
    habe sind du wir le la les un une est et je mon ma mes que qui quel quelle quand ou de dans avec sur pas
    vous tu il ce suis el los las es en una mi cual como cuando donde por para del se su di che sono mio mia
    um uma meu minha nao qual het een ik mijn wat waar niet zijn voor
    и в на не я что как где мои моя это с у по мне
"""
# They tell notes apart a little, but never make one relevant.
_WEAK = """
    ask back bad best better bye change come continue cool different done else explain find fine first get
    give go good great happen help hmm keep kind know last let like little look lot make many maybe mean
    mention mind morning much need never new next nice one option perfect really recommend right say see
    show something sorry sound still stop suggest sure take tell thing think time today try type use user
    wait want way well work wrong yeah made got went said
"""

ENGLISH_STOP_WORDS = frozenset(_ENGLISH.split())
OTHER_STOP_WORDS = frozenset(_OTHER.split())
WEAK_TERMS = frozenset(new_stemmer("english").stemWords(_WEAK.split())) | OTHER_STOP_WORDS
CHINESE_STOP_CHARACTERS = frozenset(
    "的了是在我你他她它们这那有和与吗呢吧啊么什怎哪个一不也都就很请要能把被给私何好谢"
)

_LETTER_RUN = re.compile(r"[^\W\d_]+")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u3040-\ud7ff\uf900-\ufaff\U00020000-\U000323af]+")
_QUESTION_WORD = re.compile(r"\W*(?:who|what|where|when|which)\b", re.IGNORECASE)
_SELF = re.compile(r"\b(?:i|me|my|mine|(?:the )?user|prefers)\b", re.IGNORECASE)


def is_english(text: str) -> bool:
    """A guess that errs towards yes. An English-only model finds all texts in another language alike."""
    words = _LETTER_RUN.findall(text.lower())
    if not text.isascii() and sum(map(len, _OTHER_SCRIPT.findall(text))) > 0.3 * sum(map(len, words)):
        return False
    foreign = sum(word in OTHER_STOP_WORDS for word in words)
    return foreign < 2 or foreign <= sum(word in ENGLISH_STOP_WORDS for word in words)


def split_by_script(text: str) -> tuple[str, str]:
    """What is written in Latin letters, and what is not."""
    return _OTHER_SCRIPT.sub(" ", text), " ".join(_OTHER_SCRIPT.findall(text))


def asks_about_self(text: str) -> bool:
    """Such as "Where do I work?", which has a subject although each of its words is weak."""
    return _QUESTION_WORD.match(text) is not None and _SELF.search(text) is not None
