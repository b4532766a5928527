"""Lines that are shaped like memories but are the assistant talking. The user has the last word."""

import re

PROMPT = """\
I am taking my memory to another app. Write out everything that you have saved or learned about me.
Sort it under these headings, and leave out any heading with nothing under it:
Instructions, Identity, Career, Projects, Preferences.
Give each memory its own line, shaped like this: [YYYY-MM-DD] - the memory
Put [unknown] in place of a date that you do not have.
Keep my wording, invent nothing, and do not count this request as a memory.
Put the whole list in one code block."""

PLACEHOLDER = "A placeholder: it only says that nothing is stored."
ECHO = "It repeats the export request."
REMARK = "A remark around the list, not a memory."
CONTROL = "A button or label of the page that this was copied from."

_THING = (
    r"(?:details?|information|info|memor(?:y|ies)|entr(?:y|ies)|instructions?|preferences?|projects?|facts?"
    r"|context|items?|history|identity|career)"
)
_HELD = (
    r"(?:stored|saved|recorded|available|found|known|provided|specified|given|mentioned|shared|captured"
    r"|identified|on (?:file|record)|in (?:my )?memory)"
)
_WHERE = (
    r"(?: (?:yet|here|so far|at this time|(?:in|from) .*(?:memor|conversation|chat)\w*"
    r"|\w+ th(?:is|e) (?:category|section|user)|about .*)){0,2}"
)
_PLACEHOLDER = re.compile(
    rf"none|n/a|nothing|unknown|empty|no {_THING}|no data{_WHERE}|no data {_HELD}"
    rf"|(?:none|nothing|not)(?: \w+){{0,2}} {_HELD}{_WHERE}"
    rf"|(?:there (?:is|are) )?no (?:\S+ ){{0,6}}{_THING}(?: \S+){{0,6}} {_HELD}{_WHERE}"
    rf"|(?:there (?:is|are) )?no (?:\S+ )?{_HELD} (?:\S+ ){{0,4}}{_THING}(?: exists?)?{_WHERE}"
    rf"|i (?:do not|don't|have no|have not|haven't) (?:\S+ ){{0,4}}{_HELD} (?:\S+ ){{0,3}}{_THING}\b.*"
    rf"|i (?:do not have|don't have|have no) (?:\S+ ){{0,4}}{_THING} (?:{_HELD}|about your?)\b.*"
)
_RULE = re.compile(r"\b(?:should|must|may|shall|can|ever|never|unless|to be)\b")
_ECHO = re.compile(
    r"(?:(?:the )?user |you |i )?(?:has |have |is )?(?:ask(?:ed|ing)|request(?:ed|ing)|wants?)\b"
    r"(?: \S+){0,6} (?:(?:export|list|dump)\w* (?:\S+ ){0,5}(?:memories|stored memory)|memory export)"
    r"|(?:please )?(?:export|list) (?:all|every|my)\b.{0,40}\bmemor(?:y|ies)"
    r"|.{0,20}moving to another service.{0,40}export"
    r"|format each (?:entry|line) as:? \[|\[?(?:entry|memory) content(?: here)?\]?$"
    r"|\[date\b[^\]]*\] \S (?:entry|memory) content|preserve my words verbatim where possible"
)
_REMARK = re.compile(
    r"(?:sure|certainly|of course|okay|ok|absolutely|got it|understood)\s*[,.!:—–-]"
    r"|here(?:'s| is| are| you go)|below (?:is|are)|the (?:following|above|list above)"
    r"|(?:that|this|these|those)(?:'s| is| are| was| covers| represents| concludes| completes)"
    r"(?: (?:not )?all\b|.{0,40}\b(?:everything|(?:complete|full|entire) (?:set|list)|memories|export))"
    r"|let me know(?! (?:before|after|when|whenever)\b)|would you like|(?:i )?hope (?:this|that)"
    r"|if you(?:'d| would)? (?:like|want|need)(?!.*, (?:use|ask|prefer|always|never)\b)"
    r"|i(?:'ve| have) (?:included|listed|exported|compiled)|imported from\b"
    r"|end of (?:\w+ )?(?:export|list|mem)"
    r"|(?:export|list) (?:is )?complete|complete(?:ness| set)\b"
    r"|no (?:more|further|other|additional) (?:mem|ent)"
    r"|note:.*\b(?:memor|export|dates?\b)"
)


def doubt_about(text: str) -> str:
    if len(text) > 300:
        return ""
    plain = _plain(text)
    if text in PROMPT.splitlines() or _ECHO.match(plain):
        return ECHO
    if _PLACEHOLDER.fullmatch(plain) and not _RULE.search(plain):
        return PLACEHOLDER
    return ""


def sounds_like_remark(text: str) -> bool:
    return bool(_REMARK.match(_plain(text[:300])))


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split()).strip("*_().<> ")
