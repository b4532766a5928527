"""The real SmolLM2-135M-Instruct in the local runtime. It is converted once and kept between runs."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from platformdirs import user_cache_path

from memoryapp.llm import local
from memoryapp.llm.local import runtime
from memoryapp.llm.local.sources import DEFAULT_WINDOW, TINY, source_named
from memoryapp.llm.types import ModelError
from tests.support.data import missing


@dataclass
class TinyModel:
    path: Path

    def environment(self, window=DEFAULT_WINDOW):
        """The variables that give a separate memoryapp process this model."""
        return {
            "MEMORYAPP_MODEL_API": "local",
            "MEMORYAPP_MODEL": str(self.path),
            "MEMORYAPP_MODEL_WINDOW": str(window),
        }

    def connect(self, memory, window=DEFAULT_WINDOW, learns=False):
        """Make it the model of the memory's tenant, as the Models page would after the download."""
        downloaded = source_named(TINY.name).path
        if not downloaded.exists():
            downloaded.parent.mkdir(exist_ok=True)
            downloaded.symlink_to(self.path)
        connections = memory.tenant.model_connections
        connections.update(is_active=False)
        return connections.create(
            api="local", model=TINY.name, window=window, supports_tools=False, learns=learns, is_active=True
        )


@pytest.fixture
def tiny_model():
    converter = Path(local.__file__).with_name("conversion.py").read_bytes()
    version = hashlib.sha256(converter).hexdigest()[:12]
    path = user_cache_path("memoryapp-tests") / version / "SmolLM2-135M-Instruct.gguf"
    try:
        list(runtime.fetch(replace(source_named(TINY.name), path=path)))
    except ModelError as error:
        missing(f"needs {TINY.name}: {error}")
    yield TinyModel(path)
    runtime.discard(source_named(TINY.name))
    runtime.unload_all()
