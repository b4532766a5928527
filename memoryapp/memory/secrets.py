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
_LINK = r"""(?:\ (?:for|to|of|on)\ (?:\S{1,40}\ ){0,3}?\S{1,40}?)?["']?\s*(?:[:=]|\bis\b:?)\s*["'`“‘]?"""
_VALUE = r"""(?P<value>[^\s"'`”’]{%d,})"""
NAMED_VALUES = {
    re.compile(pattern, re.IGNORECASE): name
    for pattern, name in {
        r"://[^\s/:@]{0,100}:(?P<value>[^\s/@]{3,})@": "a password in an address",
        r"(?:password|passwd|passphrase|passcode)" + _LINK + _VALUE % 6: "a password",
        r"(?:(?:api|access|secret|private)[ _-]?key|secret|token)" + _LINK + _VALUE % 16: "a key or token",
        r"\bbearer " + _VALUE % 20: "a key or token",
    }.items()
}
# What stands in for a secret, or says where one is kept: a variable, a path, an address, a mask.
STAND_IN = re.compile(
    r"[$<{%\[(/~.*…].*|\w+://.*|[A-Z]+(?:_[A-Z0-9]+)+|[\w.]+[(\[].*|(?i:x+|pass(?:word)?|secret)"
    r"|(?i:\d+[-+]?(?:char\w*|digits?|bits?|bytes?)|1password|argon2\S*|pbkdf2\S*|sha-?\d+\S*|base64\S*)"
)


def find_secret(text: str) -> str | None:
    """What kind of secret the text holds, such as "an AWS key". Never the secret itself."""
    for shape, name in KEY_SHAPES.items():
        if shape.search(text):
            return name
    for detect, name in _library_detectors():
        if any(detect(text)):
            return name
    for pattern, name in NAMED_VALUES.items():
        if any(_could_be_secret(match) for match in pattern.finditer(text)):
            return name
    return None


def _could_be_secret(match: re.Match[str]) -> bool:
    value = match["value"].rstrip(".,;)")
    lead = match.string[match.start() : match.start("value")]
    if STAND_IN.fullmatch(value):
        return False
    # In prose, "the password is required" has the shape of a password given, so ask for more than a word.
    is_set_apart = lead.startswith("://") or lead.endswith(("=", '"', "'", "“", "‘"))
    return is_set_apart or bool(re.search(r"[\d!@#$%^&*]", value))


@cache
def _library_detectors() -> list[tuple[Callable[[str], Iterable[str]], str]]:
    detectors = []
    for path, name in LIBRARY_PLUGINS.items():
        module, _, plugin = path.partition(".")
        # Only analyze_string: a plugin's other methods can send what they find to its provider.
        detector = getattr(import_module(f"detect_secrets.plugins.{module}"), plugin)()
        detectors.append((detector.analyze_string, name))
    return detectors
