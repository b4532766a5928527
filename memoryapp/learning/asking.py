"""One question to the chat's model, which the user has asked for, answered as a JSON object."""

from memoryapp.errors import Code, Refusal
from memoryapp.learning.questions import parse_object
from memoryapp.llm.types import Json, Message, ModelError
from memoryapp.models import Memory
from memoryapp.providers.connections import active_model

_REPLY_TOKENS = 2_000


def ask_model(memory: Memory, *, system: str, messages: list[Message], schema: Json) -> Json:
    """Empty where the reply is no object."""
    model = active_model(memory)
    if model is None:
        raise Refusal(Code.UNAVAILABLE, "Suggestions need a model. Set one up on the Models page.")
    most = min(_REPLY_TOKENS, model.window // 4) if model.window else _REPLY_TOKENS
    try:
        reply = model.client.complete(system=system, messages=messages, json_schema=schema, max_tokens=most)
    except ModelError as error:
        raise Refusal(Code.UNAVAILABLE, error.message) from None
    return parse_object(reply.text)
