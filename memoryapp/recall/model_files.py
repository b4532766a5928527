"""Finding an embedding model's files: in a folder, in the Hugging Face cache, or on the hub."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

# The int8 builds first.
MODEL_FILES = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
TOKENIZER_FILE = "tokenizer.json"
_MODEL_BYTES = 20_000_000
POOLING_FILE = "1_Pooling/config.json"


class ModelFiles(NamedTuple):
    model: Path
    tokenizer: Path
    pooling: Path | None


def is_folder(name: str) -> bool:
    return name.startswith((".", "~")) or Path(name).is_absolute() or Path(name).is_dir()


def files_at_hand(name: str) -> ModelFiles | None:
    """Without touching the network."""
    if is_folder(name):
        folder = Path(name).expanduser()
        return _gather(lambda file: folder / file if (folder / file).is_file() else None)
    from huggingface_hub import try_to_load_from_cache

    return _gather(
        lambda file: Path(at) if isinstance(at := try_to_load_from_cache(name, file), str) else None
    )


def download(name: str, on_progress: Callable[[int], None] = lambda percent: None) -> ModelFiles | None:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[misc]
        def display(self, *arguments: object, **options: object) -> None:
            # The smaller files would each race to 100.
            if (self.total or 0) > _MODEL_BYTES:
                on_progress(int(100 * self.n / self.total))

    def fetch(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(name, file, tqdm_class=Progress))
        except EntryNotFoundError:
            # Raised for a missing file, and also for a refusal or no connection.
            return None

    # With no connection this fails at once, where a download would retry for half a minute.
    get_hf_file_metadata(hf_hub_url(name, TOKENIZER_FILE), timeout=constants.HF_HUB_ETAG_TIMEOUT)
    return _gather(fetch)


def _gather(find: Callable[[str], Path | None]) -> ModelFiles | None:
    # The model comes last, so that once it is in the cache, the rest is too.
    if (tokenizer := find(TOKENIZER_FILE)) is None:
        return None
    pooling = find(POOLING_FILE)
    model = next(filter(None, map(find, MODEL_FILES)), None)
    return ModelFiles(model, tokenizer, pooling) if model else None
