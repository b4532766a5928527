import re
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from memoryapp.accounts.invitations import invite
from memoryapp.accounts.people import add_member, memories_of, user_named
from memoryapp.accounts.tenants import create_tenant, remove_member, set_admin
from memoryapp.accounts.users import delete_user
from memoryapp.memory.preferences import change_settings
from memoryapp.memory.projects import add_project
from memoryapp.models import Invitation, Note
from tests.support.notes import save
from tests.support.pages import Pages
from tests.support.refusals import refused
from tests.support.rest import Rest
from tests.support.team import PASSWORD, join, signed_in


def invitation_for(tenant, email):
    return urlsplit(invite(tenant=tenant, email=email)).path


def test_an_invitation_makes_one_account(tenant):
    link, client = invitation_for(tenant, "New@example.test"), Client()

    assert "too short" in client.post(link, {"password": "short"}).text
    assert client.post(link, {"password": PASSWORD}).status_code == 302

    [memory] = memories_of(user_named("new@example.test"))
    assert (memory.tenant, memory.keep_figures_out) == (tenant, True)
    assert client.get("/settings/team/").status_code == 200
    assert Client().post(link, {"password": PASSWORD}).status_code == 404


def test_an_invitation_expires(tenant, client):
    link = invitation_for(tenant, "new@example.test")
    Invitation.objects.update(expires_at=timezone.now())

    assert client.get(link).status_code == 404


def test_an_invitation_never_opens_an_existing_account(member, admin):
    link = invitation_for(create_tenant(name="Sales"), member.user.username)

    assert "already an account" in Client().post(link, {"password": "another long phrase"}).text
    assert "is for member@" in signed_in(admin).post(link).text
    assert signed_in(member).post(link).status_code == 302
    assert memories_of(member.user).count() == 2


def test_only_admins_manage_the_tenant(member, admin, tenant):
    own = tenant.memberships.get(user=member.user)
    actions = {
        "invite/": {"email": "new@example.test"},
        "edit/": {"name": "Renamed"},
        f"members/{own.pk}/admin/": {"admin": "true"},
    }

    def state_after(client):
        for address, form in actions.items():
            client.post(f"/settings/team/{address}", form)
        own.refresh_from_db()
        tenant.refresh_from_db()
        return tenant.invitations.count(), tenant.name, own.is_admin

    assert state_after(signed_in(member)) == (0, "Research", False)
    assert state_after(signed_in(admin)) == (1, "Renamed", True)


def test_the_last_admin_stays(admin, tenant):
    with refused("conflict"):
        set_admin(membership=tenant.memberships.get(), admin=False)
    with refused("conflict"):
        remove_member(membership=tenant.memberships.get())


def test_tokens_end_with_the_membership_and_do_not_come_back(member, tenant):
    api, browser = Rest(member), signed_in(member)
    save(member, "Mine")

    remove_member(membership=tenant.memberships.get())
    assert api.get("/notes").status_code == 401
    assert "not in a team" in browser.get("/memory/", follow=True).text

    assert add_member(user=member.user, tenant=tenant).notes.get().text == "Mine"
    assert api.get("/notes").status_code == 401


def test_an_enforced_figures_rule_cannot_be_switched_off(admin, member):
    change_settings(memory=member, keep_figures_out=False)
    signed_in(admin).post("/settings/team/edit/", {"name": "Research", "enforce_figures_rule": "on"})
    api = Rest(member)

    assert api.get("/settings").json()["memory"]["keep_figures_out"]
    assert api.patch("/settings", {"memory": {"keep_figures_out": False}}).status_code == 403


@pytest.mark.parametrize("how", ["switched", "removed"])
def test_a_stale_tab_never_writes_to_another_tenant(admin, member, tenant, how):
    sales = create_tenant(name="Sales")
    add_member(user=member.user, tenant=sales, is_admin=True)
    client = signed_in(member, enforce_csrf_checks=True)

    def token():
        return re.search(r'"X-CSRFToken": "(\w+)"', client.get("/settings/team/").text)[1]

    stale = {"csrfmiddlewaretoken": token()}
    if how == "switched":
        client.post(f"/tenants/{sales.pk}/switch/", stale)
    else:
        remove_member(membership=tenant.memberships.get(user=member.user))
    form = {"name": "Renamed"}

    client.post("/settings/team/edit/", form | stale)
    fresh = {"csrfmiddlewaretoken": token()}
    client.post("/settings/team/edit/", form | stale)
    assert (
        client.post("/settings/team/edit/", form | fresh, headers={"X-Memory": str(member.pk)}).status_code
        == 409
    )
    sales.refresh_from_db()
    assert sales.name == "Sales"

    client.post("/settings/team/edit/", form | fresh)
    sales.refresh_from_db()
    assert sales.name == "Renamed"


def test_deleting_an_account_takes_all_that_it_holds(member, admin):
    save(member, "Mine", project=add_project(memory=member, name="Kiln"))
    kept = save(admin, "Theirs")

    delete_user(user=member.user)

    assert list(Note.objects.all()) == [kept]


@pytest.mark.parametrize("how", ["removed", "demoted"])
def test_an_invitation_names_its_maker_and_ends_with_their_office(tenant, admin, how):
    other = join(tenant, "other@example.test", is_admin=True)
    signed_in(other).post("/settings/team/invite/", {"email": "new@example.test", "is_admin": "on"})
    invite(tenant=tenant, email="kept@example.test", invited_by=admin.user)
    shown = Pages(signed_in(admin)).get("team").text
    assert "new@example.test Admin Invited by other@example.test" in shown

    membership = tenant.memberships.get(user=other.user)
    if how == "removed":
        remove_member(membership=membership)
    else:
        set_admin(membership=membership, admin=False)

    assert tenant.invitations.get().email == "kept@example.test"


def test_a_removed_member_is_told_where_they_are_now(tenant, admin, member):
    browser = signed_in(member)
    add_member(user=member.user, tenant=create_tenant(name="Sales"))
    remove_member(membership=tenant.memberships.get(user=member.user))

    assert "no longer a member of Research. These are your notes in Sales." in browser.get("/memory/").text
