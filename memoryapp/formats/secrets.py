"""Finds credentials by their published shapes. Randomness alone is no sign: checksums and ids have it too."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module

# detect-secrets plugins. Left out: the entropy and keyword plugins, which flag checksums and prose,
# and those for Twilio and Artifactory, whose patterns match account ids and words like "APACHECONF".
LIBRARY_PLUGINS = {
    "aws.AWSKeyDetector": "an AWS key",
    "azure_storage_key.AzureStorageKeyDetector": "an Azure storage key",
    "discord.DiscordBotTokenDetector": "a Discord token",
    "github_token.GitHubTokenDetector": "a GitHub token",
    "gitlab_token.GitLabTokenDetector": "a GitLab token",
    "jwt.JwtTokenDetector": "a JSON Web Token",
    "mailchimp.MailchimpDetector": "a Mailchimp key",
    "npm.NpmDetector": "an npm token",
    "openai.OpenAIDetector": "an OpenAI key",
    "private_key.PrivateKeyDetector": "a private key",
    "pypi_token.PypiTokenDetector": "a PyPI token",
    "sendgrid.SendGridDetector": "a SendGrid key",
    "slack.SlackDetector": "a Slack token",
    "square_oauth.SquareOAuthDetector": "a Square secret",
    "stripe.StripeDetector": "a Stripe key",
    "telegram_token.TelegramBotTokenDetector": "a Telegram token",
}

# Shapes that the library lacks. ASCII word boundaries, so that a key right after a CJK word is seen.
KEY_SHAPES = {
    re.compile(pattern, re.ASCII): name
    for pattern, name in {
        # One long or mixed run tells a key from a hyphenated name such as sk-learn-compatible-api.
        r"(?<![\w-])sk-(?=[\w-]{12})[\w-]*?(?:[A-Za-z0-9]{16}|(?=[A-Za-z]*\d)[A-Za-z0-9]{10})": "an API key",
        r"\b[rs]k_(?:live|test)_[A-Za-z0-9]{16}": "a Stripe key",
        r"\b(?:github_pat_\w{22}|gh[pousr]_[A-Za-z0-9]{20})": "a GitHub token",
        r"\bAIza[\w-]{35}": "a Google API key",
        r"\b(?:hf_|npm_|gsk_|xai-|whsec_)[A-Za-z0-9]{30}": "an API key",
        r"\bmapp_[\w-]{40}": "a memoryapp token",
        r"BEGIN [A-Z ]{0,20}PRIVATE KEY": "a private key",
    }.items()
}

# A value that follows its own name, as in "the password is hunter2" or "API_KEY=...".
_OWNER = r"(?:\ (?:for|to|of|on)\ (?:\S{1,40}\ ){0,5}?\S{1,40}?)?"
_IS = r"(?:[:=：是]|['’]s\b|\b(?:is|ist|est|es|was)\b:?(?:\ (?:now|(?:set|changed)\ to)\b)?)"
_LINK = rf"""{_OWNER}["']?\s*{_IS}\s*["'`“‘]?"""
# With only a space between them, the value must mix letters and digits.
_LINK_OR_SPACE = rf"(?:{_LINK}|\ (?=[^\s=]*\d)(?=[^\s=]*[a-z]))"
_VALUE = r"""(?P<value>[^\s"'`”’]{%d,})"""
_PASSWORD = r"(?:pass(?:word|wort|wd|phrase|code)|_pass\b|\bpwd(?==)|mot de passe|contraseña|密码)"
_KEY = r"(?:api|access|secret|private)[ _-]?key"
# Such as color-primary-500 or prod/payments/stripe-v2: what a key is called, not the key.
_NOT_A_NAME = r"(?![a-z]+(?:[-/](?:[a-z]+\d?|\d{1,4})){2,}[.,;)]?(?!\S))"
NAMED_VALUES = {
    re.compile(pattern, re.IGNORECASE): name
    for pattern, name in {
        r"://[^\s/:@]{0,100}:(?P<value>[^\s/@]{3,})@": "a password in an address",
        _PASSWORD + _LINK_OR_SPACE + _VALUE % 6: "a password",
        rf"\bpin(?: code| number)?{_LINK}(?P<value>\d{{4,8}})\b": "a PIN",
        rf"(?:{_KEY}{_LINK_OR_SPACE}|(?:secret|token){_LINK}){_NOT_A_NAME}" + _VALUE % 16: "a key or token",
        r"\b(?:bearer|authorization: basic) " + _VALUE % 20: "a key or token",
    }.items()
}

# What stands in for a secret, or says where one is kept: a variable, a path, an address, a mask.
STAND_IN = re.compile(
    r"[<{%\[(/~.*…].*|\$(?:[{(].*|[A-Z_\d]+|[a-z_]+|env:.*)|\w+://.*|(?:\w+\.)*[A-Z]+(?:_[A-Z0-9]+)+"
    r"|(?i:(?:[a-z]+[_-])*(?:your|example|placeholder|change[_-]?me)(?:[_-][a-z]+)*|[a-z_-]+[_-]here)"
    r"|[\w.]+[(\[].*|(?i:x+|pass(?:word)?|secret)"
    r"|(?i:\d+[-+]?(?:char\w*|digits?|bits?|bytes?)|1password|argon2\S*|pbkdf2\S*|sha-?\d+\S*|base64\S*)"
)
# As in sk-xxxxxxxxxxxxxxxx, which has the shape of a key.
MASK = re.compile(r"(?<![A-Za-z0-9])(?:x{8,}|X{8,})(?![A-Za-z0-9])")
# Words that say something about a password, as in "the password is required".
DESCRIPTION = re.compile(
    r"\w+(?:ed|en|ing|ble|ive|[ao]ry|al|[ae]nt|ic|ly|less|where|self)"
    r"|unknown|unset|strong|secure|insecure|unique|random|private|complex|simple|correct|incorrect|invalid",
    re.IGNORECASE,
)
CARD_NUMBER = re.compile(r"\bcard\b\D{0,30}([2-6](?:[ -]?\d){14,15})\b", re.IGNORECASE)


def find_secret(text: str) -> str | None:
    """What kind of secret the text holds, such as "an AWS key". Never the secret itself."""
    text = MASK.sub("…", text)
    for shape, name in KEY_SHAPES.items():
        if shape.search(text):
            return name
    for detect, name in _library_detectors():
        if any(detect(text)):
            return name
    for pattern, name in NAMED_VALUES.items():
        if any(_could_be_secret(match) for match in pattern.finditer(text)):
            return name
    return "a card number" if any(map(_passes_luhn, CARD_NUMBER.findall(text))) else None


def _could_be_secret(match: re.Match[str]) -> bool:
    value = match["value"].rstrip(".,;)!")
    lead = match.string[match.start() : match.start("value")]
    if STAND_IN.fullmatch(value):
        return False
    # In prose, "the password is required" has the shape of a password given, so a bare word needs more signs.
    is_set_apart = lead.startswith("://") or lead.endswith(("=", '"', "'", "“", "‘"))
    if is_set_apart or re.search(r"[\d!@#$%^&*]", value):
        return True
    is_last_word = match[0].endswith((".", "!")) or match.string[match.end() : match.end() + 1] in ("", "\n")
    return is_last_word and value.isascii() and value.isalpha() and not DESCRIPTION.fullmatch(value)


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(digit * 2, 10)) for digit in digits[1::2])) % 10 == 0


@cache
def _library_detectors() -> list[tuple[Callable[[str], Iterable[str]], str]]:
    detectors = []
    for path, name in LIBRARY_PLUGINS.items():
        module, _, plugin = path.partition(".")
        # Only analyze_string: a plugin's other methods can send what they find to its provider.
        detector = getattr(import_module(f"detect_secrets.plugins.{module}"), plugin)()
        detectors.append((detector.analyze_string, name))
    return detectors
