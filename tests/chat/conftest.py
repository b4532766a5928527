import pytest

from tests.support.chats import Chat


@pytest.fixture
def chat(memory, model_server):
    """A new chat with the scripted model."""
    model_server.connect(memory)
    return Chat(memory)
