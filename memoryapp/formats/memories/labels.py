"""What headings, types and column names say about the notes under them."""

import re

from memoryapp.formats.memories.entries import PROFILE

_WORD = re.compile(r"[^\W\d_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")

# Earlier kinds win: "Project preferences" are preferences.
_KIND_WORDS = {
    "preference": re.compile(
        r"instruction|preference|rule|convention|guideline|standard|style|workflow|feedback|always|never"
        r"|anweisung|vorlieben|präferenz|préférence|consigne|instruccion|preferencia|instruções|preferência"
        r"|指令|指示|偏好|好み"
    ),
    "decision": re.compile("decision"),
    "lesson": re.compile("lesson|gotcha|pitfall|learning(?=s)"),
    "fact": re.compile("fact|identity|career|project|reference|demographic|interest|relationship|event"),
}
_PROFILE = re.compile(r"(user )?(identity|demographics?|profile)\b.*|user|about (you|me)|personal \w+")
_SECTION_WORD = re.compile(
    r"(instruction|preference|project|fact|decision|lesson|interest|relationship|event|plan|goal|detail"
    r"|demographic|other|rule|tool|skill|note)s?|identity|career|work|personal|professional|general|misc"
    r"|miscellaneous|context|information|info|background|profile|user|custom|dated|hobbies|family|education"
    r"|health|memory|memories|stored|saved|model|set|export|assistant|response|communication|style|and"
)
_PROCEDURE = re.compile(r"\b(?:steps|process|procedure|checklist|runbook|in (?:this )?order(?! to))\b")
_OVER_MEMORIES = re.compile(r"\b(?:about (?:you|me)|memories)\W*$", re.I)
NEGATION = re.compile(r"\b(?:never|not?|avoid|forbidden)\b|n['’]ts?\b", re.I)
_LIST_TITLE = re.compile(r"\b(?:memories|memory (?:export|dump))\b", re.I)
_STEP = re.compile(r"[-*+ ]*(?:step \d|\d{1,2}[.)]\s|(?:first|next),|then\b|finally\b)", re.I)


def words_of(label: str) -> list[str]:
    return _WORD.findall(label[:200].casefold())


def field_name(name: str) -> str:
    """One spelling for `createdAt`, `created_at` and ` Created At`."""
    return "_".join(words_of(_CAMEL_HUMP.sub(" ", name[:200])))


def kind_of(label: str) -> str | None:
    words = words_of(label)
    if "interests" in words:
        return "fact"  # "Interests & Preferences" lists hobbies, not how to answer.
    for kind, stems in _KIND_WORDS.items():
        if any((match := stems.match(word)) and len(word) - match.end() <= 2 for word in words):
            return kind
    return None


def category_of(label: str) -> str:
    return (
        PROFILE if kind_of(label) in (None, "fact") and _PROFILE.fullmatch(" ".join(words_of(label))) else ""
    )


def is_procedure(label: str, items: list[str]) -> bool:
    """True when the items are steps, which mean something only together and in their order."""
    is_named = _PROCEDURE.search(field_name(label).replace("_", " "))
    return bool(is_named) or sum(bool(_STEP.match(item)) for item in items) > 1


def opens_with(text: str, subject: str) -> bool:
    """True when the text names its subject itself. Further in, the same word may mean something else."""
    return bool(re.match(rf"\W*{re.escape(subject)}(?!\w)", text, re.I))


def is_generic(label: str) -> bool:
    """True for a heading that only says that memories follow."""
    return is_section_name(label) or bool(_OVER_MEMORIES.search(label[:200]))


def heads_memories(label: str) -> bool:
    """True for a lone heading under which each line is a memory, unlike a document's "Tools" or "Notes"."""
    names_them = _OVER_MEMORIES.search(label[:200]) or "memor" in label.lower()
    return is_generic(label) and bool(names_them or kind_of(label) or category_of(label))


def only_sorts(label: str) -> bool:
    """True for a heading over a list whose lines mean the same without it."""
    is_kind = len(words_of(label)) == 1 and kind_of(label) and not NEGATION.search(label)
    return bool(is_kind or _LIST_TITLE.search(label[:200])) or is_generic(label)


def is_section_name(label: str) -> bool:
    """True for the headings that assistants sort memories under, which say nothing of their own."""
    words = words_of(label.partition("(")[0])
    return 0 < len(words) <= 5 and all(_SECTION_WORD.fullmatch(word) for word in words)
