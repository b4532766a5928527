"""What each provider refuses, and what it adds to a reply. The source of each rule stands beside it.

stand_in(model_server, "gemini", memory)
"""

import copy
import json
import re
import uuid

from tests.support.model_server import Failure


def refused(message, status=400, code="invalid_request_error"):
    return Failure(status, message, code)


def _secret():
    return uuid.uuid4().hex


class ChatCompletions:
    api = "openai"

    def __init__(self):
        # What it has handed out to be sent back, by the id of the call or item.
        self.given = {}

    def refusals(self, request):
        """Each rule that the request breaks."""
        if request.api != "openai":
            yield refused("Not found.", 404)
        # OpenAI's API reference, "Create chat completion": every call is answered, straight away.
        waiting = set()
        for message in request.body["messages"]:
            if message["role"] == "tool" and message["tool_call_id"] not in waiting:
                yield refused("Messages with role 'tool' must be a response to a message with 'tool_calls'.")
            if message["role"] != "tool" and waiting:
                yield refused("An assistant message with 'tool_calls' must be followed by tool messages.")
            waiting -= {message.get("tool_call_id")}
            waiting |= {call["id"] for call in message.get("tool_calls", [])}

    def reply(self, request, reply):
        return reply

    def error(self, body):
        return body

    def page(self, path, request):
        return None


def _answers(messages):
    return [message for message in messages if message["role"] == "assistant"]


def _this_turn(messages):
    return messages[max(n for n, message in enumerate(messages) if message["role"] == "user") :]


def _wants_schema(request):
    return request.body.get("response_format", {}).get("type") == "json_schema"


class OpenAI(ChatCompletions):
    def refusals(self, request):
        body = request.body
        # OpenAI's reasoning guide: reasoning models take neither.
        for name in {"temperature", "max_tokens"} & body.keys():
            yield refused(f"Unsupported parameter: '{name}' is not supported with this model.")
        if request.api == "responses":
            yield from self._response_refusals(body)
            return
        # BerriAI/litellm#34569
        if body.get("tools") and body.get("reasoning_effort") != "none":
            yield refused(
                f"Function tools with reasoning_effort are not supported for {body['model']} in "
                "/v1/chat/completions. To use function tools, use /v1/responses or "
                "set reasoning_effort to 'none'."
            )
        yield from super().refusals(request)

    def _response_refusals(self, body):
        # The SDK's FunctionToolParam and ResponseCreateParams.
        if any("name" not in tool for tool in body.get("tools", [])):
            yield refused("Missing required parameter: 'tools[0].name'.")
        if body.get("max_output_tokens", 16) < 16:
            yield refused("Invalid 'max_output_tokens': integer below minimum value.")
        items = body["input"]
        called = {item["call_id"] for item in items if item.get("type") == "function_call"}
        if called != {item["call_id"] for item in items if item.get("type") == "function_call_output"}:
            yield refused("No tool output found for function call.")
        # The SDK's ResponseReasoningItem: unstored reasoning comes back whole, before what it led to.
        for before, item in zip([{}, *items], items, strict=False):
            first, *others = self.given.get(item.get("id"), [item])
            if item.get("type") == "reasoning" and not others:
                yield refused(f"Item with id '{item['id']}' not found.", 404)
            elif item.get("type") == "reasoning" and item != first:
                yield refused("The encrypted content could not be verified.")
            elif others and item["id"] == others[0]["id"] and before != first:
                yield refused(f"Item '{item['id']}' was provided without its required 'reasoning' item.")

    def reply(self, request, reply):
        for item in reply.get("output", []):
            if item["type"] == "reasoning":
                item["encrypted_content"] = _secret()
                self.given |= {each["id"]: reply["output"] for each in reply["output"]}
        return reply


class Gemini(ChatCompletions):
    def refusals(self, request):
        yield from super().refusals(request)
        # Google's "Thought signatures": the first call of each step of the current turn is checked.
        for message in _this_turn(request.body["messages"]):
            for call in message.get("tool_calls", [])[:1]:
                signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                if not signature:
                    yield refused("Function call is missing a thought_signature in functionCall parts.")
                elif signature not in (self.given.get(call["id"]), "skip_thought_signature_validator"):
                    yield refused("Corrupted thought signature.")

    def reply(self, request, reply):
        message = reply["choices"][0]["message"]
        message.pop("reasoning_content", None)
        for call in message.get("tool_calls", [])[:1]:
            self.given[call["id"]] = _secret()
            call["extra_content"] = {"google": {"thought_signature": self.given[call["id"]]}}
        return reply

    def error(self, body):
        return [{"error": {"code": 400, "message": body["error"]["message"], "status": "INVALID_ARGUMENT"}}]


class DeepSeek(ChatCompletions):
    def refusals(self, request):
        yield from super().refusals(request)
        # DeepSeek's "JSON Output" has json_object alone; llm-exe/llm-exe#662.
        if _wants_schema(request):
            yield refused("This response_format type is unavailable now")
        # DeepSeek's "Thinking Mode": the reasoning of a step with calls comes back in every later request.
        for message in _answers(request.body["messages"]):
            if message.get("tool_calls") and "reasoning_content" not in message:
                yield refused("The `reasoning_content` in the thinking mode must be passed back to the API.")

    def reply(self, request, reply):
        message = reply["choices"][0]["message"]
        if "reasoning_content" in message:
            self.given |= {call["id"]: message["reasoning_content"] for call in message.get("tool_calls", [])}
        return reply


class OpenRouter(ChatCompletions):
    def refusals(self, request):
        yield from super().refusals(request)
        # OpenRouter's "Structured Outputs": a model without them fails the request.
        if _wants_schema(request):
            yield refused("Provider returned error")
        # OpenRouter's "Reasoning Tokens": the blocks come back in order and unmodified. Its own client,
        # ai-sdk-provider's src/chat/index.ts, shows how they are put together from a stream.
        for message in _answers(_this_turn(request.body["messages"])):
            for call in message.get("tool_calls", []):
                if message.get("reasoning_details") != self.given.get(call["id"]):
                    yield refused("Provider returned error")

    def reply(self, request, reply):
        message = reply["choices"][0]["message"]
        if thought := message.pop("reasoning_content", None):
            message["reasoning"] = thought
            message["reasoning_details"] = [
                {"type": "reasoning.text", "text": thought, "signature": _secret(), "index": 0},
                {"type": "reasoning.encrypted", "data": _secret(), "index": 1},
            ]
            self.given |= {call["id"]: message["reasoning_details"] for call in message.get("tool_calls", [])}
        return reply


class Anthropic(ChatCompletions):
    api = "anthropic"

    def refusals(self, request):
        body = request.body
        turns = [(turn["role"], _unmarked(turn["content"])) for turn in body["messages"]]
        # Anthropic's API reference, "Messages", and "Prompt caching".
        if "max_tokens" not in body:
            yield refused("max_tokens: Field required")
        if request.raw.count(b'"cache_control"') > 4:
            yield refused("A maximum of 4 blocks with cache_control may be provided.")
        for number, (_, blocks) in enumerate(turns):
            if any(not block["text"].strip() for block in blocks if block["type"] == "text"):
                yield refused("text content blocks must contain non-whitespace text")
            calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
            following = turns[number + 1][1] if number + 1 < len(turns) else []
            if calls != [block.get("tool_use_id") for block in following[: len(calls)]]:
                yield refused("`tool_use` ids were found without `tool_result` blocks immediately after.")
            if not all(re.fullmatch(r"[\w-]+", call, re.ASCII) for call in calls):
                yield refused("tool_use.id: String should match pattern")
            # The SDK's ThinkingBlockParam: blocks come back unmodified and in their order.
            for block in blocks:
                if block["type"] == "thinking" and self.given.get(block["signature"]) != blocks:
                    yield refused("`thinking` blocks in an assistant message cannot be modified.")

    def reply(self, request, reply):
        """It thinks before each block."""
        first, *others = reply["content"] or [{}]
        if first.get("type") == "thinking" and others:
            thoughts = [first | {"signature": _secret()} for _ in others]
            reply["content"] = [block for pair in zip(thoughts, others, strict=True) for block in pair]
            self.given |= {thought["signature"]: copy.deepcopy(reply["content"]) for thought in thoughts}
        return reply


def _unmarked(blocks):
    return [{key: value for key, value in block.items() if key != "cache_control"} for block in blocks]


class OnThisComputer(ChatCompletions):
    """A server that picks a window when it loads a model. Set `window` to change it."""

    window = 32_768
    loaded_with = None

    def refusals(self, request):
        yield from super().refusals(request)
        self.loaded_with = self.window
        tokens = len(json.dumps([request.body["messages"], request.body.get("tools")])) // 4
        if tokens > self.window:
            yield from self.overflow(request, tokens)


class Ollama(OnThisComputer):
    def __init__(self):
        super().__init__()
        self.cut = []

    def overflow(self, request, tokens):
        # Ollama's server/prompt.go drops the oldest messages without a word; llm/llama_server.go refuses
        # when the newest alone is too long.
        self.cut.append(request)
        if len(request.body["messages"][-1]["content"]) // 4 > self.window:
            yield refused("the prompt is longer than the context length currently available to the model")

    def page(self, path, request):
        # Ollama's docs/api.md: no prompt loads the model; names are listed as they were pulled.
        if path == "/api/generate":
            self.loaded_with = self.window
            return {"done": True, "done_reason": "load"}
        loaded = [{"name": "Ollama-Model:latest", "context_length": self.loaded_with}]
        return {"models": loaded if self.loaded_with else []} if path == "/api/ps" else None


class LMStudio(OnThisComputer):
    def overflow(self, request, tokens):
        # The wording of LM Studio's llama.cpp engine.
        yield refused(
            "The number of tokens to keep from the initial prompt is greater than the context length "
            f"(n_keep: {tokens}>= n_ctx: {self.window})."
        )

    def page(self, path, request):
        # LM Studio's REST API v0.
        model = {"id": "lm-studio-model", "loaded_context_length": self.loaded_with}
        return {"data": [model]} if path == "/api/v0/models" else None


class LlamaCpp(OnThisComputer):
    def overflow(self, request, tokens):
        # llama.cpp's tools/server/server-context.cpp
        message = f"request ({tokens} tokens) exceeds the available context size ({self.window} tokens)"
        yield refused(message, code="exceed_context_size_error")

    def page(self, path, request):
        return {"default_generation_settings": {"n_ctx": self.window}} if path == "/props" else None


# By preset.
PROVIDERS = {
    "openai": OpenAI,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "deepseek": DeepSeek,
    "openrouter": OpenRouter,
    "ollama": Ollama,
    "lm-studio": LMStudio,
    "llama-cpp": LlamaCpp,
}


def stand_in(server, name, memory, **fields):
    """Make the server behave as this provider does, and connect the memory's tenant through its preset."""
    server.provider = PROVIDERS[name]()
    server.connect(memory, server.provider.api, **{"preset": name, "model": f"{name}-model", **fields})
    return server.provider
