import pytest

from memoryapp.memory.categories import add_category
from memoryapp.memory.projects import add_project
from tests.support.pages import Pages


@pytest.fixture
def pages(owner_client):
    return Pages(owner_client)


@pytest.fixture
def kiln(memory):
    return add_project(memory=memory, name="Kiln", path="/studio/kiln")


@pytest.fixture
def loom(memory):
    return add_project(memory=memory, name="Loom")


@pytest.fixture
def glazes(memory):
    return add_category(memory=memory, name="Glazes", guidance="Recipes and firing temperatures.")
