"""The child process that runs one GGUF file behind llama.cpp's OpenAI-compatible server, on loopback."""

import threading

import xllamacpp

from .children import report, run_as_child

_PROMPT_CACHE_MIB = 512


def main(path: str, window: int, key: str, temperature: float | None) -> None:
    params = xllamacpp.CommonParams()
    params.model.path = path
    params.n_ctx = window
    # A small model can repeat itself until the window is full.
    params.n_predict = window // 2
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    if temperature is not None:
        params.sampling.temp = temperature
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [key]
    params.ui = False
    params.verbosity = 0
    # Threads that spin while they wait would starve the web server.
    params.cpuparams.poll = params.cpuparams_batch.poll = 0
    server = xllamacpp.Server(params)
    report(address=server.listening_address)
    threading.Event().wait()


if __name__ == "__main__":
    run_as_child(main)
