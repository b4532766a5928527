from memoryapp.chat import turns
from memoryapp.learning.conditions import check_may_learn
from tests.support.chats import Chat
from tests.support.notes import save
from tests.support.refusals import refused


def test_a_private_chat_gets_no_notes_saves_none_and_is_not_passed_on(
    chat, memory, model_server, owner_client
):
    save(memory, "Call me Skipper.")
    owner_client.post("/chat/start/", {"text": "Hello", "private": "on"})
    chat.conversation = memory.conversations.get()
    chat.run()
    chat.say("/remember I drink tea")

    request = model_server.requests[0]
    assert ("Skipper" in request.text, request.tool_names) == (False, [])
    assert not memory.proposals.exists()
    assert "This chat is private" in owner_client.get(f"/chat/{chat.conversation.pk}/").text
    with refused("forbidden", "private"):
        check_may_learn(chat.conversation, requested=True)
    with refused("forbidden", "private"):
        Chat(memory).send("What did I say?", earlier=chat.conversation)
    assert turns.continue_in_new_chat(conversation=chat.conversation).conversation.private
