import anthropic
import httpx2
import openai
import pytest

from memoryapp.accounts.tokens import create_token
from memoryapp.models import Gateway, ModelCall
from memoryapp.providers.gateways import save_gateway
from tests.support.site import LOOPBACK, wait_until

PATHS = {"openai": "chat/completions", "responses": "responses", "anthropic": "messages"}


class Through:
    """A gateway called "main" in front of the scripted server, and clients that call it."""

    provider_key = "made-up-provider-key"

    def __init__(self, site, memory, upstream, http):
        self.memory, self.upstream, self.http = memory, upstream, http
        self.url = f"{site}/gateway/main"
        self.agent, self.token = create_token(memory=memory, name="Editor")
        self.gateway = Gateway(memory=memory)
        self.configure()

    def configure(self, **fields):
        save_gateway(gateway=self.gateway, **{"name": "main", "url": self.upstream.url(), **fields})

    def post(self, body, api="openai", headers=None, **options):
        headers = {"X-Memoryapp-Token": self.token, **(headers or {})}
        options["content" if isinstance(body, bytes) else "json"] = body
        return self.http.post(f"{self.url}/v1/{PATHS[api]}", headers=headers, **options)

    def chat(self, *texts, system=None, headers=None, **fields):
        """Send a history whose texts alternate between the user and the assistant."""
        messages = [{"role": "system", "content": system}] if system else []
        messages += [
            {"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)
        ]
        response = self.post({"model": "scripted", "messages": messages, **fields}, headers=headers)
        assert response.status_code == 200, response.text
        return self.upstream.requests[-1]

    def sdk(self, api, **options):
        options = {
            "api_key": self.provider_key,
            "default_headers": {"X-Memoryapp-Token": self.token},
            "max_retries": 0,
            "http_client": self.http,
            **options,
        }
        if api == "anthropic":
            return anthropic.Anthropic(base_url=self.url, **options)
        return openai.OpenAI(base_url=f"{self.url}/v1", **options)

    def calls(self, count):
        """The recorded calls, once that many have ended."""
        ended = ModelCall.objects.exclude(end="running").order_by("created_at")
        wait_until(lambda: ended.count() >= count)
        return list(ended)


@pytest.fixture
def through(model_server, site, memory):
    with httpx2.Client(timeout=60, **LOOPBACK) as http:
        yield Through(site, memory, model_server, http)
