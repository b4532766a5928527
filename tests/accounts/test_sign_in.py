from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from memoryapp.accounts.links import make_sign_in_link
from memoryapp.accounts.users import set_active
from memoryapp.models import PasswordAttempt, SignInLink
from tests.support.team import PASSWORD, signed_in


def try_password(password, email="member@example.test", address="127.0.0.1", next_page=""):
    form = {"email": email, "password": password}
    return Client().post(f"/sign-in/?next={next_page}", form, REMOTE_ADDR=address)


def test_pages_are_closed_to_strangers_under_a_strict_policy(client, memory):
    assert client.get("/memory/").url == "/sign-in/?next=/memory/"
    policy = client.get("/sign-in/")["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_a_link_expires(client, memory):
    link = urlsplit(make_sign_in_link(memory.user)).path
    SignInLink.objects.update(expires_at=timezone.now())

    assert client.get(link).status_code == 403


def test_single_user_mode_takes_no_password_and_has_no_team_pages(member, settings):
    settings.TEAM_MODE = False

    assert try_password(PASSWORD).status_code == 200
    assert signed_in(member).get("/settings/team/").status_code == 404


@pytest.mark.parametrize(
    ("wanted", "reached"), [("/inbox/", "/inbox/"), ("//example.test/", "/"), ("inbox", "/")]
)
def test_a_password_signs_in_and_leads_only_to_our_own_pages(member, wanted, reached):
    assert try_password(PASSWORD, email=" Member@Example.test", next_page=wanted).url == reached


def test_an_unknown_address_a_wrong_password_and_a_disabled_account_look_alike(member):
    replies = [try_password("wrong"), try_password(PASSWORD, email="nobody@example.test")]
    set_active(user=member.user, active=False)

    for reply in [*replies, try_password(PASSWORD)]:
        assert "or the password is wrong" in reply.text


def test_guessing_is_throttled_without_locking_the_owner_out(member):
    for _ in range(5):
        assert "is wrong" in try_password("wrong").text

    assert "Too many wrong passwords" in try_password(PASSWORD).text
    assert try_password(PASSWORD, address="127.0.0.2").status_code == 302
    PasswordAttempt.objects.update(created_at=timezone.now() - timedelta(minutes=16))
    assert try_password(PASSWORD).status_code == 302


def test_changing_a_password_needs_the_old_one_and_signs_other_browsers_out(member):
    here, elsewhere = signed_in(member), signed_in(member)
    form = {"current": PASSWORD, "password": "another long phrase"}

    assert "is wrong" in here.post("/settings/team/password/", form | {"current": "wrong"}).text
    assert "too short" in here.post("/settings/team/password/", form | {"password": "short"}).text
    here.post("/settings/team/password/", form)

    assert [client.get("/settings/team/").status_code for client in (here, elsewhere)] == [200, 302]
    assert try_password("another long phrase").status_code == 302
