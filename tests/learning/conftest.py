import pytest

from tests.support.repositories import SHOP, make_repository


@pytest.fixture
def shop(tmp_path):
    """A repository that is no project yet, as on a user's first day."""
    return make_repository(tmp_path.resolve() / "shop", origin=SHOP)
