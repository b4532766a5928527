import pytest

from memoryapp.accounts.tokens import create_token
from tests.support.agents import OutsideAgent


@pytest.fixture
def connect(site, memory):
    def connect(memory=memory, **fields):
        return OutsideAgent(site, *create_token(memory=memory, name="Coder", **fields))

    return connect


@pytest.fixture
def coder(connect):
    return connect()


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "花园" / ".git").mkdir(parents=True)
    (tmp_path / "花园" / "src").mkdir()
    return tmp_path.resolve() / "花园"
