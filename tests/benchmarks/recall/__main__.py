"""Recall beside mem0 and Chroma: `python -m tests.benchmarks.recall [PART ...]`."""

import argparse
import os
import platform
from pathlib import Path

import django

PARTS = ["histories", "coding", "quality", "languages", "speed", "scale"]
SIZES = [300, 10_000]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.recall", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--no-peers", action="store_true", help="measure memoryapp alone")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="peers on histories and coding prompts, and Chroma int8 for speed",
    )
    parser.add_argument("--peers-python", type=Path, help="a Python that has the peers; default: make one")
    parser.add_argument("--notes", type=int, choices=SIZES, help="time one store size only")
    parser.add_argument("--multilingual", metavar="FOLDER", help="that model, in place of its download")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part called {unknown.pop()}")

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.conf import settings
    from django.core.management import call_command

    from memoryapp.recall.model_choice import MULTILINGUAL_MODEL
    from memoryapp.recall.status import fetch_embedder
    from tests.benchmarks.recall import histories, quality, speed
    from tests.benchmarks.recall.peers import running_peers
    from tests.support.data import PUBLIC_DATA
    from tests.support.embedder import MODEL

    settings.EMBEDDING_MODEL = MODEL
    if not (PUBLIC_DATA / "recall").is_dir():
        parser.error(
            f"the data sets are not in {PUBLIC_DATA / 'recall'}; MEMORYAPP_TEST_DATA names the folder"
        )
    if fetch_embedder() is None:
        parser.error(f"{MODEL} could not be downloaded")
    call_command("migrate", verbosity=0)
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")

    parts = options.parts or PARTS
    with running_peers(
        options.peers_python, wanted=not options.no_peers and bool(set(parts) - {"scale", "languages"})
    ) as peers:
        if "histories" in parts:
            histories.report(peers)
        if "coding" in parts:
            quality.report_coding(peers)
        if "languages" in parts:
            quality.report_languages(options.multilingual or MULTILINGUAL_MODEL)
        if "quality" in parts:
            quality.report(None if options.quick else peers)
        if "speed" in parts:
            speed.report(peers, [options.notes] if options.notes else SIZES, quick=options.quick)
    if "scale" in parts:
        speed.report_scale()


main()
