import pytest

from memoryapp.llm.discovery import discover, list_models, loaded_traits
from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.types import ModelError, Traits

LLAMA_CPP = {"default_generation_settings": {"n_ctx": 4096}, "chat_template_caps": {"supports_tools": False}}
OLLAMA = {"models": [{"name": "other", "context_length": 1}, {"name": "m:latest", "context_length": 4096}]}


def listed(**fields):
    return {"data": [{"id": "other"}, {"id": "m", **fields}]}


@pytest.mark.parametrize(
    ("api", "path", "page", "traits"),
    [
        ("openai", "/props", LLAMA_CPP, Traits(4096, False)),
        ("openai", "/api/ps", OLLAMA, Traits(4096)),
        ("openai", "/api/v0/models", listed(loaded_context_length=4096), Traits(4096)),
        # What the model could take says nothing of what it will be loaded with.
        ("openai", "/api/v0/models", listed(max_context_length=131072), Traits()),
        ("openai", "/v1/models", listed(max_model_len=4096), Traits(4096)),
        (
            "openai",
            "/v1/models",
            listed(context_length=4096, supported_parameters=["tools"]),
            Traits(4096, True),
        ),
        ("openai", "/v1/models", listed(), Traits()),
        ("openai", "/v1/models", listed(context_length="large"), Traits()),
        ("openai", "/v1/models", {"data": [None, 7, {"id": 7}]}, Traits()),
        ("anthropic", "/v1/models", listed(max_input_tokens=200_000), Traits(200_000)),
    ],
)
def test_a_window_is_known_only_where_the_server_gives_it(model_server, api, path, page, traits):
    model_server.pages[path] = page
    assert discover(Endpoint(api, model_server.url(api)), "m") == traits


def test_a_page_that_is_no_model_list_says_so(model_server):
    model_server.pages["/v1/models"] = {"welcome": True}
    with pytest.raises(ModelError, match="not as a model server"):
        list_models(Endpoint("openai", model_server.url()))


@pytest.mark.parametrize(("load", "query"), [(True, "model=a+b"), (False, "model=a+b&autoload=false")])
def test_llama_cpp_with_several_models_is_asked_about_ours(model_server, load, query):
    model_server.pages["/props"] = LLAMA_CPP | {"role": "router"}
    assert loaded_traits(Endpoint("openai", model_server.url()), "a b", load=load) == Traits(4096, False)
    assert model_server.lookups[-1].path == f"/props?{query}"
