"""Tells values from the user's data, and definitions of business terms, from ways of working.

These are English patterns. They back up the instruction that the model is given; they don't replace it.
"""

import re

from memoryapp.text import sentences

METRIC = (
    r"(?:revenue|sales|profits?|margins?|income|earnings|ebitda?|turnover|churn(?:ed)?|retention|attrition"
    r"|conversions?|growth|arr|mrr|arpu|gmv|ltv|cac|nps|[dwm]au|aov|roi|ctr|kpis?|metrics?|bookings"
    r"|spend(?:ing)?|costs?|expenses|budget|prices?|salary|salaries|payroll|balance|headcount|inventory"
    r"|forecast|quota|runway|burn|valuation|market share|refunds?|rate|average|median|total)"
)
COUNTED = (
    r"(?:customers?|clients?|users?|accounts?|subscribers?|subscriptions?|members?|employees?|orders?|units?"
    r"|sign-?ups?|leads?|deals?|visitors?|visits|transactions?|invoices?|tickets?|patients?|stores)"
)
MOVED = r"(?:rose|fell|grew|dropped|climbed|jumped|(?:in|de)creased|doubled|tripled|halved|totall?ed|were)"
NUMBER = r"(?<![\w.:/#-])\d[\d,]*+(?:\.\d+)?+"
CURRENCY = r"(?:usd|eur|gbp|chf|jpy|cny|inr|dollars?|euros?|pounds|yen|cents)"


def _any_of(*patterns: str) -> str:
    """Left for `re` to compile on first use, which keeps it out of start-up."""
    return "(?i)" + "|".join(patterns)


# Numbers that say how to show or do something, or when, and so report nothing.
NOT_DATA = _any_of(
    r"\b(?:like|as in|such as|e\.g\.,?|for example,?|nearest|format(?:ted)?(?: \w+){0,3} as|not) "
    r"[\"'“(]*[$€£¥]?\d\S*(?: ?%)?",
    r"\b(?:show|write|display|report|print|present)\b[^.\d]{0,40} as [\"'“(]*[$€£¥]?\d\S*",
    r"\bin (?:[$€£¥] ?)?1?,?000s\b",
    rf"{NUMBER}[ -](?:decimals?|d\.?p\b|digits?|significant|places?|spaces?|columns?|characters?|words?"
    r"|lines?|px|pt|seconds?|minutes?|hours?|days?|weeks?|months?|quarters?|years?|[ap]m\b)",
    r"\b(?:top|bottom|first|last|latest|at most|up to|version|port|page|step|week|due (?:at|by)) \d[\d.]*",
    r"\b(?:python|node|java|django|react|postgres(?:ql)?|oauth|http|tls|windows|ubuntu|ios|android) \d[\d.]*",
    r"\b(?:frame|learning|sampl\w+|refresh|baud|bit) rate\b|\brate[ -]limit",
    rf"{NUMBER} \w+ (?:per|to a|on each) (?:page|screen|row|batch|request)\b",
    r"\b(?:in|for|since|from|until|of|fy|q[1-4]|h[12]|year) (?:19|20)\d\d\b(?![,.]\d| " + COUNTED + ")",
    r"\b(?:compared?\b[^.\d]{0,40} (?:to|with)|against|versus) (?:19|20)\d\d\b",
    r"\b\d{4}-\d\d-\d\d\b|\b\d\d?:\d\d\b|\b\d+(?:st|nd|rd|th)\b",
    r"\b\d\d? (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b",
    rf"{NUMBER} ?% (?:\w+ )?(?:coverage|zoom|width|height|opacity|confidence|font|train|test\b)",
    r"\b100 ?% (?:sure|certain|remote|cotton|offline)\b",
    r"\b(?:coverage|zoom|width|height|opacity)\b[^.\d]{0,20}\d+ ?%",
)
VALUE = _any_of(
    r"[$€£¥₹] ?(?:\d[\d,.]|\d ?(?:[kmb]|bn|million|billion)\b)",
    rf"\b{CURRENCY} ?\d|{NUMBER} ?(?:[km]|bn)? ?(?:{CURRENCY}\b|[€£¥])",
    rf"{NUMBER} ?(?:%|percent\b|per cent\b|bps\b|basis points|(?:thousand|million|billion|bn)\b)",
    rf"\b(?:{METRIC}|(?:number|count) of {COUNTED}|{COUNTED} count)\b[^.;\d]{{0,40}}?"
    rf"(?:\b(?:is|are|was|were|at|of|to|by|hit|reached)|[:=]) (?:about |around |over |under )?{NUMBER}",
    rf"{NUMBER}[km]? (?:[a-z]+ ){{0,2}}{COUNTED}\b",
    rf"\b(?:{METRIC}|{COUNTED}) (?:\w+ ){{0,3}}{MOVED}\b[^.;\d]{{0,30}}{NUMBER}",
    rf"\b{METRIC} {NUMBER}[kmb]\b|\b(?:sold|earned|billed|invoiced) {NUMBER}",
    rf"\b(?:hundred|thousand|million|billion) {CURRENCY}\b",
)

# These define whatever they are said of.
DEFINES = _any_of(
    r"\b(?:is|are) (?:defined|calculated|computed|measured) as\b",
    r"\bwe (?:define|count|calculate|compute|measure)\b[^.]{1,60}\bas\b",
    r"\b(?:our|the) definition of (?!done\b)",
    r"\bcounts? as (?:an? )?(?:active|churned|lost|won|qualified|retained)\b",
)
# These define only where the sentence is about the business.
MAY_DEFINE = _any_of(
    r"\b(?:means?|refers? to|stands? for|counts? as|(?:is|are) considered)\b(?<!the mean)",
    r"\b(?:is|are) (?:one|ones|those|any|anyone|someone|an? \w+|\w+s) (?:who|that|with|whose)\b",
    r"\b(?:divided by|minus|multiplied by|is the (?:sum|share|ratio|number|percentage) of)\b",
    rf"\b{METRIC} (?:= |equals |is when |(?:ex|in)cludes )",
    rf"\b{METRIC} is [\w ]{{1,40}} (?:less|plus|times|/) (?!than\b)\w",
    r"\b(?:is|are) (?:active|inactive|churned|lost|won|qualified|retained) (?:if|when|once|after)\b",
)
# "The user" is how agents name the person that they work for.
BUSINESS_TERM = _any_of(rf"\b(?:{METRIC}|{COUNTED}|fiscal|cohorts?)\b(?<!the user)(?<!^user)")


def find_figure(text: str) -> str | None:
    """What the text holds that the figures rule keeps out, in words for a refusal."""
    for sentence in sentences(text, by_line=True, capitalised=True):
        if re.search(DEFINES, sentence) or (
            re.search(MAY_DEFINE, sentence) and re.search(BUSINESS_TERM, sentence)
        ):
            return "the definition of a business term or metric"
        if re.search(VALUE, re.sub(NOT_DATA, "_", sentence)):
            return "a value from data"
    return None
