"""A sentence model in ONNX form, run on this computer."""

import json
import os
import string
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from memoryapp.recall.columns import Floats
from memoryapp.recall.vocabulary import ENGLISH_STOP_WORDS
from memoryapp.text import storable

_MOST_TOKENS = 256
_UNRELATED = [
    "The ferry leaves at nine.",
    "Indent with two spaces.",
    "My sister keeps bees.",
    "How are glaciers formed?",
    "Interest rates rose again.",
    "Add salt to the soup.",
    "Who won the match?",
    "The printer is out of toner.",
]
_TRANSLATED = [("I like drinking tea.", "我喜欢喝茶。"), ("The dog is sleeping.", "Der Hund schläft.")]


@dataclass(frozen=True)
class Reading:
    """What the model makes of a text: a unit vector for the whole, and a vector for each token."""

    vector: Floats
    token_ids: NDArray[np.int64]
    token_vectors: Floats


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)) + 1e-9)
    return scaled


class Embedder:
    def __init__(self, name: str, *, model: Path, tokenizer: Path, pooling: Path | None = None) -> None:
        # Its builds report usage to their maker unless told not to before they load.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One thread a text: requests run side by side, and more threads gain little on short texts.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self.name = name
        self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._output = [self._session.get_outputs()[0].name]
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        self._truncation = Truncation(_MOST_TOKENS)
        self._first_token_pools = bool(
            pooling and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
        )
        fillers = map(self._tokenizer.token_to_id, [*ENGLISH_STOP_WORDS, *string.punctuation])
        self.filler_ids = frozenset(each for each in fillers if each is not None)
        self._bias: Floats | None = None
        self._calibrate()

    def read(self, text: str) -> Reading:
        """One text at a time: an int8 model's output would otherwise depend on the rest of the batch."""
        encoding = self._tokenizer.encode(storable(text), padding=None, truncation=self._truncation)
        ids = np.array([encoding.ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(self._output, {name: given[name] for name in self._inputs})[0][0]
        if self._bias is not None:
            tokens = tokens - self._bias
        return Reading(unit(tokens[0] if self._first_token_pools else tokens.sum(axis=0)), ids[0], tokens)

    def _calibrate(self) -> None:
        """Make unrelated texts score near zero, as the thresholds expect, and see what the model can read."""
        readings = [self.read(text) for text in _UNRELATED]
        if readings[0].token_vectors.ndim != 2:
            raise ValueError("its first output is not a vector for each token")
        self.dimensions = len(readings[0].vector)
        if np.mean([one.vector @ other.vector for one, other in combinations(readings, 2)]) > 0.2:
            pooled = [each.token_vectors[: 1 if self._first_token_pools else None] for each in readings]
            self._bias = np.concatenate(pooled).mean(axis=0)
        self.is_multilingual = all(self.read(a).vector @ self.read(b).vector > 0.5 for a, b in _TRANSLATED)
