import pytest

from memoryapp.context.records import conversation_for


@pytest.fixture
def chat(memory):
    return memory.conversations.create(source="chat")


@pytest.fixture
def session(memory):
    return conversation_for(memory=memory, external_id="session-1", source="gateway")
