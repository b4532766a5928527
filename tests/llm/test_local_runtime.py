import json
import subprocess
import sys
from contextlib import nullcontext

import gguf
import httpx2
import pytest

from memoryapp.llm.endpoint import Endpoint
from memoryapp.llm.local import runtime
from memoryapp.llm.local.metadata import local_traits
from memoryapp.llm.local.sources import models_folder, source_named
from memoryapp.llm.types import ErrorKind, Message, ModelError, Traits


@pytest.mark.parametrize(
    ("name", "repo", "file"),
    [
        ("maker/tiny-GGUF", "maker/tiny-GGUF", ""),
        ("hf.co/maker/tiny/builds/q8.gguf", "maker/tiny", "builds/q8.gguf"),
        ("https://huggingface.co/maker/tiny/resolve/main/q8.gguf?download=true", "maker/tiny", "q8.gguf"),
    ],
)
def test_a_hub_name_is_read_as_people_paste_it(name, repo, file):
    source = source_named(name)
    assert (source.repo, source.file, source.path.parent) == (repo, file, models_folder())


@pytest.mark.parametrize(
    "name", ["tiny", "../up", "a/b/../../c.gguf", "models/tiny.gguf", "a/b/c.bin", "a b/c"]
)
def test_other_names_are_refused(name):
    with pytest.raises(ModelError, match="full path"):
        source_named(name)


def test_a_repository_gives_its_preferred_whole_build(hub):
    hub.files = {"a-F16.gguf": b"large", "a-Q4_K_M.gguf": b"chosen", "a-Q4_K_M-00001-of-00002.gguf": b"half"}
    source = source_named("maker/tiny-GGUF")
    reports = list(runtime.fetch(source))
    assert source.path.read_bytes() == b"chosen"
    assert {"state": "fetching", "done_bytes": 6, "total_bytes": 6} in reports


@pytest.mark.parametrize(
    ("name", "said"), [("maker/tiny", "no single-file GGUF"), ("maker/tiny/a.gguf", "403")]
)
def test_a_failed_download_says_why_and_leaves_nothing(hub, name, said):
    with pytest.raises(ModelError, match=said):
        list(runtime.fetch(source_named(name)))
    assert [path.suffix for path in models_folder().iterdir()] in ([], [".lock"])


@pytest.mark.parametrize("content", [b"", b"GGUF and then nonsense"])
def test_a_damaged_file_is_reported_and_kept(tmp_path, content):
    path = tmp_path / "mine.gguf"
    path.write_bytes(content)
    assert local_traits(source_named(str(path))) == Traits(8192, False)
    with pytest.raises(ModelError, match="mine could not be loaded"):
        runtime.LocalClient(str(path), 512).complete(messages=[Message("user", "Hi")])
    runtime.discard(source_named(str(path)))
    assert path.exists()


def model_file(folder, template):
    writer = gguf.GGUFWriter(folder / "header.gguf", "llama")
    writer.add_context_length(2048)
    writer.add_chat_template(template)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return str(folder / "header.gguf")


def test_a_template_with_a_place_for_tools_is_recognised(tmp_path):
    name = model_file(tmp_path, "{% if tools %}{{ tools }}{% endif %}")
    assert local_traits(source_named(name)) == Traits(2048, True)


@pytest.mark.parametrize(("template", "temperature"), [("<think>{{ text }}", None), ("{{ text }}", 0)])
def test_a_model_that_thinks_keeps_its_own_temperature(
    tmp_path, model_server, monkeypatch, template, temperature
):
    monkeypatch.setattr(runtime, "running", lambda *_: nullcontext(Endpoint("openai", model_server.url())))
    client = runtime.LocalClient(model_file(tmp_path, template), 512)
    client.complete(messages=[Message("user", "Hi")], temperature=0)
    assert model_server.requests[0].body.get("temperature") == temperature


def test_the_download_child_has_loaded_numpy_before_it_reads_its_input():
    check = "import sys, memoryapp.llm.local.fetch_child; sys.exit('numpy' not in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.real_model
class TestTheTinyModel:
    def ask(self, tiny_model, text, **options):
        client = runtime.LocalClient(str(tiny_model.path), 512)
        return client.complete(messages=[Message("user", text)], temperature=0, max_tokens=24, **options)

    def test_answers_follows_a_schema_and_reports_overflow(self, tiny_model):
        reply = self.ask(tiny_model, "What is the capital of France?")
        assert "Paris" in reply.text
        assert reply.usage.input_tokens > 10
        schema = {"type": "object", "properties": {"yes": {"type": "boolean"}}, "required": ["yes"]}
        assert json.loads(self.ask(tiny_model, "Is ice cold?", json_schema=schema).text).keys() == {"yes"}
        with pytest.raises(ModelError) as caught:
            self.ask(tiny_model, "word " * 1000)
        assert (caught.value.kind, caught.value.window) == (ErrorKind.OVERFLOW, 512)

    def test_has_no_tools(self, tiny_model):
        assert local_traits(source_named(str(tiny_model.path))) == Traits(8192, False)

    def test_answers_nobody_else_and_comes_back_after_a_crash(self, tiny_model):
        with runtime.running(str(tiny_model.path), 512) as endpoint:
            assert (
                httpx2.post(f"{endpoint.url}/chat/completions", json={}, trust_env=False).status_code == 401
            )
        ((child, _),) = runtime._loaded.values()
        child.stop()
        assert "Paris" in self.ask(tiny_model, "What is the capital of France?").text
