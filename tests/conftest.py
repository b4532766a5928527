import gc
from pathlib import Path
from unittest.mock import patch

import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.db import connection
from django.db.models.signals import post_migrate
from django.test import Client
from hypothesis import HealthCheck, settings

from memoryapp.accounts.people import add_member, owner_memory
from memoryapp.addresses import announcing
from memoryapp.models import User
from tests.support.app import App
from tests.support.database import migrated_database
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


def pytest_collection_finish():
    # Or every full collection of garbage walks through all that the tests imported.
    gc.freeze()


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_modify_db_settings):
    """On SQLite, Django is handed a test database that is migrated already."""
    if connection.vendor != "sqlite":
        return False
    Path(connection.settings_dict["TEST"]["NAME"]).write_bytes(migrated_database())
    return True


@pytest.fixture(scope="session", autouse=True)
def small_database():
    """The test database grows with the tests that ran before, which must not make an erasure a long one."""
    with patch("memoryapp.memory.erasing.SMALL_DATABASE_BYTES", 2**40):
        yield


@pytest.fixture(scope="session", autouse=True)
def no_permission_rows():
    """Nothing reads them, and Django would write them again after each test that commits."""
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    post_migrate.disconnect(create_contenttypes)


@pytest.fixture(scope="session", autouse=True)
def quick_flush():
    """After a test that commits, rows are deleted. PostgreSQL's TRUNCATE makes new files for every table."""

    def deletions(style, connection, **_):
        tables = connection.introspection.django_table_names(only_existing=True, include_views=False)
        return [f"DELETE FROM {table}" for table in tables]

    with patch("django.core.management.commands.flush.sql_flush", deletions):
        yield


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
