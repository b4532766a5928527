import pytest
from django.test import Client
from hypothesis import HealthCheck, settings

from memoryapp.accounts.people import add_member, owner_memory
from memoryapp.addresses import announcing
from memoryapp.models import User
from tests.support.app import App
from tests.support.rest import Rest
from tests.support.site import serving

pytest_plugins = [
    "tests.support.model_server",
    "tests.support.postgres",
    "tests.support.selection",
    "tests.support.team",
    "tests.support.tiny_model",
]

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


@pytest.fixture
def api(memory):
    return Rest(memory)


@pytest.fixture
def site(transactional_db):
    """The base URL of the app, served from this process over the test database."""
    from config.asgi import application

    with serving(application) as url, announcing(url):
        yield url


@pytest.fixture
def app(tmp_path):
    """The real command on a database with nothing in it. `app.start()` serves."""
    with App(tmp_path / "app") as app:
        yield app


@pytest.fixture
def empty_app(tmp_path):
    """The real command before its first use, with no home folder."""
    with App(tmp_path / "app", empty=True) as app:
        yield app
