import pytest
from django.test import Client
from hypothesis import HealthCheck, settings

from memoryapp.accounts.people import add_member, owner_memory
from memoryapp.models import User

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def memory(db):
    return owner_memory()


@pytest.fixture
def outsider(memory):
    """Another person's memory in the same tenant."""
    return add_member(user=User.objects.create_user("outsider"), tenant=memory.tenant)


@pytest.fixture
def owner_client(memory):
    client = Client()
    client.force_login(memory.user)
    return client
