"""The real embedding model. Without this fixture, tests recall by keyword."""

import pytest

from memoryapp.recall.status import fetch_embedder
from tests.support.data import missing

MODEL = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture
def embedder(settings):
    settings.EMBEDDING_MODEL = MODEL
    return fetch_embedder() or missing(f"needs {MODEL} from the Hugging Face hub")
