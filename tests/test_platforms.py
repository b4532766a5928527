"""Computers that lack a native package, and Windows. scripts/check-platforms shows that they install."""

import json
import os
import runpy
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from memoryapp.cli.diagnosis import packages
from memoryapp.errors import Refusal
from memoryapp.llm.local.runtime import LocalClient
from memoryapp.llm.local.sources import TINY
from memoryapp.llm.types import Message, ModelError
from memoryapp.memory.finding import _OneByOne, finder_for
from memoryapp.providers.model_setup import add_local_model
from memoryapp.recall import status
from memoryapp.recall.stemming import LANGUAGES, new_stemmer
from tests.support.clearing import blotted
from tests.support.data import ROOT


@pytest.fixture
def without(monkeypatch):
    return lambda package: monkeypatch.setitem(sys.modules, package, None)


def test_without_onnxruntime_recall_is_by_keyword_and_nothing_is_fetched(
    memory, without, settings, monkeypatch
):
    without("onnxruntime")
    settings.EMBEDDING_MODEL = "maker/encoder"
    monkeypatch.setattr(status, "_models", {})
    monkeypatch.setattr(status.model_files, "download", lambda *_: pytest.fail("It was fetched"))
    assert status.fetch_embedder() is None
    mode, notice, *_ = status.recall_status(memory)
    assert mode == "keyword"
    assert "needs onnxruntime, which is not installed: it has no build for Python 3." in notice


def test_without_xllamacpp_no_local_model_is_offered_and_each_place_says_why(memory, client, without):
    without("xllamacpp")
    client.force_login(memory.user)
    page = client.get("/settings/models/").text
    assert "needs xllamacpp" in page
    assert "Download Qwen3" not in page
    with pytest.raises(Refusal, match="needs xllamacpp"):
        add_local_model(memory=memory, name=TINY.name)
    with pytest.raises(ModelError, match="needs xllamacpp"):
        LocalClient(TINY.name, 512).complete(messages=[Message("user", "Hi")])
    assert "needs xllamacpp" in " ".join(finding.detail for finding in packages())


def test_without_ahocorasick_erasing_still_finds_copies(without):
    without("ahocorasick_rs")
    text = "The kiln is fired to cone six on Fridays."
    assert blotted(f"1: {text}\n2: {text}", of=[text]) == "1: [erased]\n2: [erased]"


@given(st.lists(st.text("abé", min_size=1, max_size=3), unique=True), st.text("abé", max_size=12))
def test_both_finders_give_the_same_matches(patterns, text):
    native, plain = (find(patterns).find_matches_as_indexes for find in (finder_for, _OneByOne))
    assert plain(text, overlapping=True) == native(text, overlapping=True)


def test_without_pystemmer_the_stems_are_the_same():
    words = ["deploying", "libraries", "generously", "häuser", "migraciones", "тесты"]
    script = (
        "import json, sys; sys.modules['Stemmer'] = None;"
        "from memoryapp.recall.stemming import LANGUAGES, new_stemmer;"
        f"print(json.dumps({{name: new_stemmer(name).stemWords({words!a}) for name in LANGUAGES}}))"
    )
    plain = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert plain == {name: new_stemmer(name).stemWords(words) for name in LANGUAGES}


def test_output_to_a_pipe_is_utf_8_whatever_the_code_page():
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            "from memoryapp.cli.entry import write_utf_8; write_utf_8(); print('\\u2192')",
        ],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert done.stdout.decode().strip() == "→"


@pytest.mark.parametrize(
    ("python", "system", "machine", "kernel", "versions"),
    [
        ("3.15", "linux", "x86_64", "", []),
        ("3.13", "darwin", "x86_64", "Version 24.", ["1.23"]),
        ("3.13", "darwin", "arm64", "Version 22.", ["1.23"]),
        ("3.13", "darwin", "arm64", "Version 24.", ["1.23", "1.24"]),
    ],
)
def test_onnxruntime_is_asked_for_only_in_versions_that_have_a_wheel(
    python, system, machine, kernel, versions
):
    computer = {
        "python_version": python,
        "sys_platform": system,
        "platform_machine": machine,
        "platform_version": kernel,
    }
    listed = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    asked = [each for each in listed if each.name == "onnxruntime" and each.marker.evaluate(computer)]
    assert [version for each in asked for version in each.specifier.filter(["1.23", "1.24"])] == versions


def test_prepare_venv_finds_python_where_windows_has_it(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        script = runpy.run_path(str(ROOT / "scripts" / "prepare-venv"))
    assert script["PYTHON"] == ROOT / ".venv" / "Scripts" / "python.exe"
