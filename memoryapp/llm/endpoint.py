from dataclasses import dataclass, field
from urllib.parse import urlsplit

ANTHROPIC_VERSION = "2023-06-01"
_PROVIDERS = {
    "api.openai.com": "openai",
    "openai.azure.com": "openai",
    "api.anthropic.com": "anthropic",
    "generativelanguage.googleapis.com": "gemini",
    "api.deepseek.com": "deepseek",
    "openrouter.ai": "openrouter",
}


@dataclass(frozen=True)
class Endpoint:
    """A model server. `url` is what the API's own SDK takes: with /v1 for OpenAI, without for Anthropic."""

    api: str
    url: str
    key: str = field(default="", repr=False)
    # The preset that the user chose, if any.
    preset: str = ""

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def known_provider(self) -> str:
        """The hosted provider whose address this is, if any."""
        host = f".{urlsplit(self.url).hostname}"
        return next((name for domain, name in _PROVIDERS.items() if host.endswith(f".{domain}")), "")

    @property
    def provider(self) -> str:
        return self.known_provider or self.preset

    def source(self, model: str) -> str:
        """What one model signed means nothing to another."""
        return f"{self.api} {self.url} {model}"

    @property
    def headers(self) -> dict[str, str]:
        if self.api == "anthropic":
            return {"anthropic-version": ANTHROPIC_VERSION} | ({"x-api-key": self.key} if self.key else {})
        return {"authorization": f"Bearer {self.key}"} if self.key else {}
