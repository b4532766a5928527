import pytest
from django.test import Client

from memoryapp.accounts.people import add_member
from memoryapp.accounts.tenants import create_tenant
from memoryapp.accounts.users import new_user, save_new_user

PASSWORD = "a long test phrase"


def join(tenant, email, *, is_admin=False):
    """A new member's memory."""
    user = save_new_user(new_user(email=email, password=PASSWORD, email_confirmed=True))
    return add_member(user=user, tenant=tenant, is_admin=is_admin)


def signed_in(memory, **options):
    client = Client(**options)
    client.force_login(memory.user)
    session = client.session
    session["memory"] = str(memory.pk)
    session.save()
    return client


@pytest.fixture
def tenant(db, settings):
    """Team mode, with one tenant."""
    settings.TEAM_MODE = True
    return create_tenant(name="Research")


@pytest.fixture
def admin(tenant):
    return join(tenant, "admin@example.test", is_admin=True)


@pytest.fixture
def member(tenant):
    return join(tenant, "member@example.test")
