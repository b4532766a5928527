from urllib.parse import urlsplit

import httpx2
import pytest
from django.contrib.auth import get_user
from django.test import Client

from memoryapp.accounts.invitations import accept_with_new_account, invite
from memoryapp.accounts.people import find_user
from tests.support.app import free_port
from tests.support.identity_provider import CLIENT_ID, CLIENT_SECRET, identity_provider, new_key
from tests.support.team import PASSWORD, signed_in


@pytest.fixture
def provider(tenant, settings, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with identity_provider() as provider:
        settings.OIDC_ISSUER = provider.url
        settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = CLIENT_ID, CLIENT_SECRET
        provider.claims = {"sub": "1", "email": "member@example.test", "email_verified": True}
        yield provider


def callback_for(client):
    back = urlsplit(httpx2.get(client.get("/sso/").url, trust_env=False).headers["Location"])
    return f"{back.path}?{back.query}"


def sign_on(client=None):
    """Who is signed in afterwards, and the page that they see."""
    client = client or Client()
    page = client.get(callback_for(client), follow=True).text
    return get_user(client).username, page


def test_an_account_is_found_by_email_once_and_by_subject_from_then_on(provider, member):
    assert sign_on()[0] == "member@example.test"

    provider.claims["email"] = "renamed@example.test"
    assert sign_on()[0] == "member@example.test"

    provider.claims |= {"sub": "2", "email": "member@example.test"}
    assert sign_on()[0] == ""


def test_a_newcomer_needs_an_invitation(provider, tenant):
    assert "has not been invited" in sign_on()[1]
    assert find_user("member@example.test") is None

    invite(tenant=tenant, email="member@example.test")

    assert sign_on()[0] == tenant.memberships.get().user.username == "member@example.test"


def test_an_account_made_from_an_invitation_is_linked_only_from_inside(provider, tenant):
    invite(tenant=tenant, email="member@example.test")
    memory = accept_with_new_account(invitation=tenant.invitations.get(), password=PASSWORD)

    assert "Sign in with your password" in sign_on()[1]
    sign_on(signed_in(memory))
    assert sign_on()[0] == "member@example.test"


@pytest.mark.parametrize(
    "claims",
    [
        {"email_verified": False},
        {"aud": "other"},
        {"iss": "http://127.0.0.1/other"},
        {"nonce": "other"},
        {"exp": 1},
    ],
    ids=lambda claims: next(iter(claims)),
)
def test_a_token_with_a_wrong_claim_signs_nobody_in(provider, member, claims):
    provider.claims |= claims

    assert sign_on()[0] == ""


@pytest.mark.parametrize(("verified", "signed_on"), [(True, "member@example.test"), (False, ""), (None, "")])
def test_microsoft_entra_vouches_by_the_domain(provider, member, verified, signed_on):
    del provider.claims["email_verified"]
    provider.claims["xms_edov"] = verified

    assert sign_on()[0] == signed_on


def test_a_token_signed_with_another_key_signs_nobody_in(provider, member):
    provider.signing_key = new_key()

    assert "did not go through" in sign_on()[1]


def test_a_callback_works_only_in_the_browser_that_began_it(provider, member, client):
    client.get(callback_for(Client()))

    assert not get_user(client).is_authenticated


def test_a_provider_that_is_down_gets_a_plain_message(provider, settings, client):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"

    assert "could not be reached" in client.get("/sso/", follow=True).text
