"""Finds credentials by their published shapes. Randomness alone is no sign: checksums and ids have it too.

Every recorded text passes through here, so each pattern opens with a literal, which the regex engine skips
to, and none can read the same stretch of text an unbounded number of times.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

MASKED = "[secret masked]"
_SHORTEST = "pin=1234"

# detect-secrets plugins. Left out: the entropy and keyword plugins, which flag checksums and prose; those
# for Twilio and Artifactory, which match account ids and words like "APACHECONF"; and those whose patterns
# are slow on long text, whose shapes are below.
LIBRARY_PLUGINS = {
    "aws.AWSKeyDetector": "an AWS key",
    "azure_storage_key.AzureStorageKeyDetector": "an Azure storage key",
    "discord.DiscordBotTokenDetector": "a Discord token",
    "gitlab_token.GitLabTokenDetector": "a GitLab token",
    "mailchimp.MailchimpDetector": "a Mailchimp key",
    "pypi_token.PypiTokenDetector": "a PyPI token",
    "sendgrid.SendGridDetector": "a SendGrid key",
    "slack.SlackDetector": "a Slack token",
    "square_oauth.SquareOAuthDetector": "a Square secret",
    "telegram_token.TelegramBotTokenDetector": "a Telegram token",
}


def _word(prefix: str) -> str:
    """The prefix at the start of a word. A leading lookbehind would hide the literal from the engine."""
    return rf"{prefix}(?<![\w-]{prefix})"


_PEM_LABEL = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-*"
# A line of its body may be numbered or marked, as a file's listing or a diff has it.
_PEM_LINE = r"[\s\d→|>+-]{1,24}?(?:[A-Za-z0-9+/=]{20,}+|(?:Proc-Type|DEK-Info): \S++)"
KEY_SHAPES = {
    # One long or mixed run tells a key from a hyphenated name such as sk-learn-compatible-api.
    _word("sk-") + r"(?=[\w-]{12})[\w-]*?(?:[A-Za-z0-9]{16}|(?=[A-Za-z]*\d)[A-Za-z0-9]{10})": "an API key",
    **{_word(start) + r"(?:live|test)_[A-Za-z0-9]{16}": "a Stripe key" for start in ("sk_", "rk_")},
    _word("g") + r"(?:ithub_pat_\w{22}|h[pousr]_[A-Za-z0-9]{20})": "a GitHub token",
    _word("AIza") + r"[\w-]{35}": "a Google API key",
    **{
        _word(start) + "[A-Za-z0-9]{30}": "an API key"
        for start in ("hf_", "sb_secret_", "npm_", "gsk_", "xai-", "whsec_")
    },
    _word("mapp_") + r"[\w-]{40}": "a memoryapp token",
    _word("eyJ") + r"[\w-]{8,}+\.eyJ[\w-]{4,}+\.": "a JSON Web Token",
    rf"-----BEGIN {_PEM_LABEL}(?:{_PEM_LINE})*+(?:[^-]{{0,40}}-+END {_PEM_LABEL})?": "a private key",
}

# A value that follows its own name, as in "the password is hunter2" or "API_KEY=...".
_OWNER = r"(?:\ (?:for|to|of|on)\ (?:\S{1,40}\ ){0,5}?\S{1,40}?)?"
_IN_WORDS = r"['’]s\b|\b(?:is|ist|est|es|was)\b:?(?:\ (?:now|(?:set|changed)\ to)\b)?"
_IS = rf"(?:=>|:=|(?::\ str\ )?=|[:：是]|{_IN_WORDS})"
# The rest of a variable's name, as in SECRET_KEY_BASE, unless it says that the value is something else.
_SUFFIX = r"(?-i:_(?!FILE|PATH|DIR|UR[IL]|ID|NAME|TYPE|HEADER|ENV|VAR|PREFIX|RE)[A-Z\d]{1,20}){0,3}"
_LINK = rf"""{_SUFFIX}{_OWNER}\ ?(?:["']|\*\*)?[\ \t]*{_IS}(?!=)(?:\*\*)?[\ \t]*["'`“‘]?"""
# With only a space between them, the value must mix letters and digits.
_LINK_OR_SPACE = rf"(?:{_LINK}|\ (?!\()(?=[^\s=]*\d)(?=[^\s=]*[a-z]))"
_VALUE = r"""(?P<value>[^\s"'`”’]{%d,200})"""
_REST_OF_VALUE = re.compile(r"""[^\s"'`”’]*""")
# Such as color-primary-500 or prod/payments/stripe-v2: what a key is called, not the key.
_NOT_A_NAME = r"""(?![a-z]+(?:[-/_](?:[a-z]+\d?|\d{1,4})){2,}[.,;)]?(?![^\s"']))"""
_KEY_VALUE = _NOT_A_NAME + _VALUE % 16
_IN_CAPITALS = r"(?-i:(?<=[A-Z]{3}))"
# As in `mysqldump -u root -pVALUE`, but not a container's ports.
_MYSQL_PASSWORD = r"""[\w-]{0,8}(?: [^\s|&;]{1,100}){0,10}? (?-i:-p)(?![\d.]+:)["']?"""
_PASSWORDS = (
    "password",
    "passwort",
    "passwd",
    "passphrase",
    "passcode",
    "mot de passe",
    "contraseña",
    "密码",
)
_KEYS = tuple(f"{use}{gap}key" for use in ("api", "access", "secret", "private") for gap in ("", *" _-"))
# The names in lower case, what follows them, and the kind of secret.
NAMED_VALUES = [
    (
        ("://",),
        r"[^\s/:@\[]{0,100}:(?P<value>[^\s/]{3,200})@(?=[^\s/@]{1,255}(?![^\s/]))",
        "a password in an address",
    ),
    (_PASSWORDS, _LINK_OR_SPACE + _VALUE % 6, "a password"),
    (("_pass", "dbpass", "pwd"), rf"(?=\ ?[=:]){_LINK}{_VALUE % 6}", "a password"),
    (("curl -u ", "--user "), r"""["']?[\w.@-]{1,100}:""" + _VALUE % 6, "a password"),
    (
        ("mysql", "mariadb"),
        _MYSQL_PASSWORD + _VALUE % 6,
        "a password",
    ),
    (("pin",), rf"(?<!\w...)(?: code| number)?{_LINK}(?P<value>\d{{4,8}})\b", "a PIN"),
    (_KEYS, _LINK_OR_SPACE + _KEY_VALUE, "a key or token"),
    (("secret", "token"), _LINK + _KEY_VALUE, "a key or token"),
    (("secret", "token"), rf"{_IN_CAPITALS}{_LINK}{_NOT_A_NAME}(?=\S*?\d)" + _VALUE % 8, "a key or token"),
    (("_key",), _IN_CAPITALS + _LINK + _KEY_VALUE, "a key or token"),
    (
        ("bearer ", "authorization: basic ", "authorization: token ", "--token "),
        _VALUE % 20,
        "a key or token",
    ),
]
_NAMED_VALUES = [(names, re.compile(rest, re.IGNORECASE), kind) for names, rest, kind in NAMED_VALUES]

# What stands in for a secret, or says where one is kept: a variable, a path, an address, a mask.
STAND_IN = re.compile(
    r"[<{\[.*…].*|%(?:\w+%|[(sv]).*|\(.*\)|~/.*|(?:/[\w.-]{1,24})+/?|\$(?:[{(].*|[A-Z_\d]+|[a-z_]+|env:.*)|\w+://.*|(?:\w+\.)*[A-Z]+(?:_[A-Z0-9]+)+"
    r"|(?i:(?:[a-z]+[_-])*(?:your|example|placeholder|change[_-]?me)(?:[_-][a-z]+)*|[a-z_-]+[_-]here)"
    r"|[A-Za-z_.]+\d{0,3}[(\[].*|(?i:x+|pass(?:word)?|secret)"
    r"|(?i:\d+[-+]?(?:char\w*|digits?|bits?|bytes?)|1password|argon2\S*|pbkdf2\S*|sha-?\d+\S*|base64[-a-z]*)"
)
# A variable or an attribute, where a program passes a password on.
CODE = re.compile(r"[A-Za-z_]+(?:[._][A-Za-z_]+\d?)+|[a-z]+(?:[A-Z][a-z]+)+")
# As in sk-xxxxxxxxxxxxxxxx, which has the shape of a key.
EXAMPLE = re.compile(r"(?<![A-Za-z0-9])(?:x{8,}|X{8,})(?![A-Za-z0-9])")
# Words that say something about a password, as in "the password is required".
DESCRIPTION = re.compile(
    r"\w+(?:ed|en|ing|ble|ive|[ao]ry|al|[ae]nt|ic|ly|less|where|self)"
    r"|wrong|empty|missing|null|string|boolean|number|undefined|unknown|unset|strong|secure|insecure|unique|random|private|complex|simple|correct"
    r"|incorrect|invalid",
    re.IGNORECASE,
)
CARD_NUMBER = re.compile(r"card(?<!\wcard)\b\D{0,30}([2-6](?:[ -]?\d){14,15})\b")


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def find_secret(text: str) -> str | None:
    """What kind of secret the text holds, such as "an AWS key". Never the secret itself."""
    return next((secret.kind for secret in _secrets_in(text)), None)


def mask_secrets(text: str) -> str:
    kept, done = [], 0
    for start, end, _ in sorted(_secrets_in(text)):
        if start >= done:
            kept += [text[done:start], MASKED]
        done = max(done, end)
    return "".join([*kept, text[done:]]) if kept else text


def _secrets_in(text: str) -> Iterator[Secret]:
    if len(text) < len(_SHORTEST):
        return
    text = _unescaped(text)
    for shape, kind in _key_shapes():
        for key in shape.finditer(text):
            if not EXAMPLE.search(key[0]):
                yield Secret(*key.span(), kind)
    # The one letter whose lower case is longer would shift every position after it.
    lowered = text.replace("İ", "I").lower()
    for names, pattern, kind in _NAMED_VALUES:
        for name in names:
            if name in lowered:
                yield from _values_after(name, pattern, kind, text, lowered)
    for card in CARD_NUMBER.finditer(lowered):
        if _passes_luhn(card[1]):
            yield Secret(*card.span(1), "a card number")


def _unescaped(text: str) -> str:
    """Tool arguments are JSON. Its escapes become what they stand for, padded so that positions stay."""
    if "\\" not in text:
        return text
    return text.replace("\\n", "\n\n").replace("\\r", "\n\n").replace("\\t", "  ").replace('\\"', ' "')


def _values_after(
    name: str, pattern: re.Pattern[str], kind: str, text: str, lowered: str
) -> Iterator[Secret]:
    position = 0
    while (found := lowered.find(name, position)) >= 0:
        position = found + len(name)
        if (match := pattern.match(text, position)) and _could_be_secret(match):
            start, position = match.span("value")
            quote = text[start - 1]
            if quote in "\"'" and (closing := text.find(quote, position, start + 200)) >= 0:
                # A passphrase has spaces.
                position = closing if "\n" not in text[position:closing] else position
            elif position - start == 200 and (rest := _REST_OF_VALUE.match(text, position)):
                position = rest.end()
            yield Secret(start, start + len(text[start:position].rstrip(".,;) ")), kind)


def _could_be_secret(match: re.Match[str]) -> bool:
    value = match["value"].rstrip(".,;:)!")
    lead = match.string[match.start() : match.start("value")]
    if not value or STAND_IN.fullmatch(value) or EXAMPLE.search(value):
        return False
    is_variable = match.string[match.start() - 3 : match.start()].isupper()
    if not (is_variable or match[0].endswith("@") or lead.endswith(('"', "'"))) and CODE.fullmatch(value):
        return False
    # In prose, "the password is required" has the shape of a password given, so a bare word needs more signs.
    is_set_apart = match[0].endswith("@") or lead.endswith(("=", '"', "'", "“", "‘"))
    if is_set_apart or re.search(r"[\d!@#$%^&*]", value):
        return True
    is_last_word = match[0].endswith((".", "!")) or match.string[match.end() : match.end() + 1] in ("", "\n")
    return is_last_word and value.isascii() and value.isalpha() and not DESCRIPTION.fullmatch(value)


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(digit * 2, 10)) for digit in digits[1::2])) % 10 == 0


@cache
def _key_shapes() -> list[tuple[re.Pattern[str], str]]:
    """Each runs on to the end of its word. ASCII words, so that a key right after a CJK word is seen."""
    shapes = [(pattern, 0, kind) for pattern, kind in KEY_SHAPES.items()]
    for path, kind in LIBRARY_PLUGINS.items():
        module, _, plugin = path.partition(".")
        # Only the patterns: a plugin's methods can send what they find to its provider.
        detector = getattr(import_module(f"detect_secrets.plugins.{module}"), plugin)()
        shapes += [(each.pattern, each.flags & ~re.UNICODE, kind) for each in detector.denylist]
    return [(re.compile(rf"(?:{pattern})[\w-]*", flags | re.ASCII), kind) for pattern, flags, kind in shapes]
