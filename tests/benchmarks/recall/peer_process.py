"""mem0 and Chroma, answering JSON lines. This runs in the peers' environment, without memoryapp."""

import json
import logging
import sys
import tempfile
import time
import warnings
from functools import cache
from importlib.metadata import version

import chromadb
import mem0
import numpy as np
import onnxruntime
import spacy
from fastembed import SparseTextEmbedding
from mem0.utils import spacy_models
from spacy.lang.en.stop_words import STOP_WORDS
from tokenizers import Tokenizer

LIMIT = 8
FILES = json.loads(sys.argv[1])
HAS_SPACY_MODEL = spacy.util.is_package("en_core_web_sm")


class MiniLM:
    """The same model, run the same way as ours: one text at a time, on one thread."""

    def __init__(self, precision):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(FILES[precision], options)
        self.tokenizer = Tokenizer.from_file(FILES["tokenizer"])
        self.tokenizer.no_padding()
        self.note_vector = cache(self.vector)

    def vector(self, text):
        ids = np.array([self.tokenizer.encode(text).ids])
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        pooled = self.session.run(None, given)[0][0].mean(axis=0)
        return pooled / np.linalg.norm(pooled)


MODELS = {precision: MiniLM(precision) for precision in ("fp32", "int8")}


class Mem0:
    def __init__(self, texts, model):
        folder = tempfile.mkdtemp(dir=".")
        # Neither client is ever called: infer=False needs no model, and the embedder is replaced below.
        unused = {
            "provider": "openai",
            "config": {"api_key": "unused", "openai_base_url": "http://unused.invalid"},
        }
        store = {"provider": "qdrant", "config": {"path": f"{folder}/qdrant", "embedding_model_dims": 384}}
        self.memory = mem0.Memory.from_config(
            {
                "llm": unused,
                "embedder": unused,
                "vector_store": store,
                "history_db_path": f"{folder}/history.db",
            }
        )
        self.memory.embedding_model = self
        self.memory.vector_store._bm25_encoder = bm25_encoder()[0]
        self.model = model
        self.memory.add([{"role": "user", "content": text} for text in texts], user_id="reader", infer=False)

    def embed(self, text, memory_action=None):
        return (self.model.note_vector if memory_action == "add" else self.model.vector)(text).tolist()

    def embed_batch(self, texts, memory_action="add"):
        return [self.embed(text, memory_action) for text in texts]

    def search(self, message):
        found = self.memory.search(message, top_k=LIMIT, filters={"user_id": "reader"})
        return [result["memory"] for result in found["results"]]


class Chroma:
    def __init__(self, texts, model):
        settings = chromadb.Settings(anonymized_telemetry=False)
        client = chromadb.PersistentClient(tempfile.mkdtemp(dir="."), settings)
        self.collection = client.create_collection(
            "notes", embedding_function=None, configuration={"hnsw": {"space": "cosine"}}
        )
        self.model = model
        for start in range(0, len(texts), 1_000):
            batch = texts[start : start + 1_000]
            self.collection.add(
                ids=[str(start + offset) for offset in range(len(batch))],
                documents=batch,
                embeddings=[model.note_vector(text) for text in batch],
                metadatas=[{"user": "reader"}] * len(batch),
            )
        self.where = None

    def search(self, message):
        found = self.collection.query([self.model.vector(message)], n_results=LIMIT, where=self.where)
        return found["documents"][0]


@cache
def bm25_encoder():
    """mem0's own, whose only file is a list of stop words."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        hf_hub_download("Qdrant/bm25", "english.txt")
    except EntryNotFoundError:
        encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=".", stopwords=STOP_WORDS)
        return encoder, "on, with spaCy's stop words because its own could not be downloaded"
    return SparseTextEmbedding("Qdrant/bm25"), "on"


stores = {}


def describe():
    spacy_state = "on" if HAS_SPACY_MODEL else "OFF (en_core_web_sm is not installed)"
    versions = f"Chroma {version('chromadb')}; mem0 {version('mem0ai')}"
    return f"{versions}, spaCy {spacy_state}, BM25 {bm25_encoder()[1]}"


def load(product, texts, precision):
    stores[product] = {"mem0": Mem0, "Chroma": Chroma}[product](texts, MODELS[precision])


def search(product, messages, precision, scoped=False):
    store = stores[product]
    store.model = MODELS[precision]
    store.where = {"user": "reader"} if scoped else None
    answers = []
    for message in messages:
        wall, processor = time.perf_counter(), time.process_time()
        texts = store.search(message)
        answers.append(
            {"texts": texts, "seconds": [time.perf_counter() - wall, time.process_time() - processor]}
        )
    return answers


def main():
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    spacy_models._load_failed_full = spacy_models._load_failed_lemma = not HAS_SPACY_MODEL
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        request = json.loads(line)
        action = {"describe": describe, "load": load, "search": search}[request.pop("action")]
        print(json.dumps(action(**request)), file=replies, flush=True)
    if "mem0" in stores:
        stores["mem0"].memory.vector_store.client.close()


main()
