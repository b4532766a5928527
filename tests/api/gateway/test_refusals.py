import socket

import anthropic
import openai
import pytest

from memoryapp.accounts.tokens import create_token, revoke
from memoryapp.api.gateway.access import admit
from memoryapp.models import Gateway, Membership
from memoryapp.providers.gateways import save_gateway
from tests.support.model_server import ModelServer, Raw


def assert_refused(response, status, api="openai"):
    assert response.status_code == status
    body = response.json()
    assert body.keys() == ({"type", "error"} if api == "anthropic" else {"error"})
    assert body["error"]["message"].startswith("memoryapp gateway: ")
    return body["error"]


@pytest.mark.parametrize("api", ["openai", "responses", "anthropic"])
@pytest.mark.parametrize(
    ("headers", "status", "kind"),
    [
        ({"X-Memoryapp-Token": ""}, 401, "authentication_error"),
        ({"X-Memoryapp-Token": "mapp_wrong"}, 401, "authentication_error"),
        ({"Origin": "https://elsewhere.example"}, 403, "permission_error"),
        ({"Host": "elsewhere.example"}, 403, "permission_error"),
    ],
)
def test_a_stranger_gets_the_protocol_s_own_error(through, model_server, api, headers, status, kind):
    assert assert_refused(through.post({}, api, headers), status, api)["type"] == kind
    assert model_server.requests == []


def test_the_sdks_understand_that_a_token_was_revoked(through):
    through.chat("Hi")
    revoke(agent=through.agent)
    with pytest.raises(openai.AuthenticationError, match="revoked"):
        through.sdk("openai").models.list()
    with pytest.raises(anthropic.AuthenticationError, match="revoked"):
        through.sdk("anthropic").models.list()


def test_a_token_ends_with_the_membership(through):
    through.chat("Hi")
    Membership.objects.all().delete()
    assert_refused(through.post({}), 401)


def test_a_change_to_the_gateway_applies_to_the_next_call(through):
    through.chat("Hi")
    through.configure(key="a-new-key")
    assert through.chat("Hi").headers["authorization"] == "Bearer a-new-key"
    through.configure(name="renamed")
    assert_refused(through.post({}), 404)


def test_another_person_s_gateway_does_not_exist(through, outsider):
    _, token = create_token(memory=outsider, name="Theirs")
    assert_refused(through.post({}, headers={"X-Memoryapp-Token": token}), 404)


@pytest.mark.parametrize("path", ["v1/files", "v1/models/%2e%2e/files", "v1/models/a%3Fb", "v2/messages", ""])
def test_other_paths_are_not_passed_on(through, model_server, path):
    assert_refused(
        through.http.get(f"{through.url}/{path}", headers={"X-Memoryapp-Token": through.token}), 404
    )
    assert model_server.lookups == []


def test_an_oversized_body_is_refused(through, model_server):
    assert (
        "32 MB"
        in assert_refused(through.post(b" " * (32 * 2**20 + 1), "anthropic"), 413, "anthropic")["message"]
    )
    assert model_server.requests == []


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_dead_upstream_is_named(through, api):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unlistening.getsockname()[1]}"
        through.configure(url=f"http://{host}")
        assert host in assert_refused(through.post({}, api), 502, api)["message"]
    assert host in through.calls(1)[0].error


def test_a_redirect_is_neither_followed_nor_handed_to_the_client(through, model_server):
    with ModelServer() as elsewhere:
        model_server.script(Raw(b"", 307, {"Location": f"{elsewhere.url()}/chat/completions"}))
        assert_refused(through.post({}, follow_redirects=True), 502)
    assert elsewhere.requests == []


def test_a_team_calls_only_hosts_that_the_operator_lists(through, model_server, settings):
    settings.TEAM_MODE, settings.MODEL_HOSTS = True, [model_server.origin.removeprefix("http://")]
    through.chat("Hi")
    settings.MODEL_HOSTS = ["127.0.0.1"]
    assert "MEMORYAPP_MODEL_HOSTS" in assert_refused(through.post({}), 403)["message"]
    assert len(model_server.requests) == 1


@pytest.mark.parametrize(
    ("url", "key", "is_login", "goes_to"),
    [
        ("https://api.openai.com/v1", "", True, "https://chatgpt.com/backend-api/codex"),
        ("https://api.openai.com/v1", "", False, "https://api.openai.com/v1"),
        ("https://api.openai.com/v1", "stored-key", True, "https://api.openai.com/v1"),
        ("https://relay.example/v1", "", True, "https://relay.example/v1"),
    ],
)
def test_a_chatgpt_login_is_not_sent_to_the_api_host(memory, url, key, is_login, goes_to):
    save_gateway(gateway=Gateway(memory=memory), name="main", url=url, key=key)
    _, token = create_token(memory=memory, name="Codex")
    assert admit(token, "main", chatgpt_login=is_login).upstream.url == goes_to
