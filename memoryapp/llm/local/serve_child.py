"""The child process that runs one GGUF file behind llama.cpp's OpenAI-compatible server, on loopback."""

import os
import threading

import xllamacpp  # type: ignore[import-untyped]

from memoryapp.llm.local.children import report, run_as_child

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
    # The threads wait for each other by spinning, so one that has to share its core stalls them all.
    for cpu in (params.cpuparams, params.cpuparams_batch):
        cpu.n_threads, cpu.poll = max(_usable_cores() // 2, 1), 0
    server = xllamacpp.Server(params)
    report(address=server.listening_address)
    threading.Event().wait()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


if __name__ == "__main__":
    run_as_child(main)
