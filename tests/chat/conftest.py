import pytest

from tests.support.chats import Chat, is_summary_request


@pytest.fixture
def chat(memory, model_server):
    """A new chat with the scripted model."""
    model_server.connect(memory)
    return Chat(memory)


@pytest.fixture
def forgetful_summariser(model_server):
    model_server.default = lambda request: (
        "They talked about tides." if is_summary_request(request) else "OK."
    )
