import pytest

from memoryapp.models import Conversation
from tests.support.embedder import embedder as embedder


@pytest.fixture(params=["keyword", pytest.param("hybrid", marks=pytest.mark.real_model)])
def either_mode(request):
    if request.param == "hybrid":
        request.getfixturevalue("embedder")
    return request.param


@pytest.fixture
def conversation(memory):
    return memory.conversations.create(source=Conversation.Source.CHAT)
