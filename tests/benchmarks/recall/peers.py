"""Runs mem0 and Chroma in a process and an environment of their own."""

import json
import os
import subprocess
import tempfile
import tomllib
import venv
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import hf_hub_download
from platformdirs import user_cache_path

from tests.support.app import MODEL_CACHE, PASSED_ON
from tests.support.data import ROOT
from tests.support.embedder import MODEL

PRODUCTS = ["mem0", "Chroma"]
MODEL_FILES = {"fp32": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}


class Peers:
    def __init__(self, process):
        self.process = process

    def ask(self, action, **arguments):
        print(json.dumps({"action": action, **arguments}), file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        assert reply, "the peers' process ended; its error is above"
        return json.loads(reply)


@contextmanager
def running_peers(python, *, wanted):
    if not wanted:
        yield None
        return
    files = {name: hf_hub_download(MODEL, file) for name, file in MODEL_FILES.items()}
    files["tokenizer"] = hf_hub_download(MODEL, "tokenizer.json")
    command = [
        python or _own_environment(),
        "-P",
        Path(__file__).with_name("peer_process.py"),
        json.dumps(files),
    ]
    with tempfile.TemporaryDirectory() as folder:
        environment = {name: value for name, value in os.environ.items() if PASSED_ON.fullmatch(name)} | {
            "HOME": folder,
            "HF_HOME": MODEL_CACHE,
            "MEM0_TELEMETRY": "False",
            "ANONYMIZED_TELEMETRY": "False",
            "OPENBLAS_NUM_THREADS": "1",
            "ORT_DISABLE_TELEMETRY": "1",
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=environment, cwd=folder, **pipes) as process:
            peers = Peers(process)
            print(peers.ask("describe"))
            yield peers


def _own_environment():
    folder = user_cache_path("memoryapp-benchmarks") / "peers"
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (folder / "ready").exists():
        print(f"Installing the peers in {folder}", flush=True)
        venv.create(folder, with_pip=True)
        packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["peers"]
        subprocess.run([python, "-m", "pip", "install", "-qq", *packages], check=True)
        # It comes from GitHub. The report says so if mem0 had to do without it.
        subprocess.run([python, "-m", "spacy", "download", "en_core_web_sm"], capture_output=True)
        (folder / "ready").touch()
    return python.absolute()
