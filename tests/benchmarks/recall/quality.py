"""Which notes each product finds."""

import random

from django.test import override_settings

from tests.benchmarks.recall.peers import MODEL_FILES, PRODUCTS
from tests.benchmarks.recall.stores import public_set
from tests.support.recall_sets import measure, our_search


def report(peers):
    print("\n| Quality | LoCoMo Recall@8 | LoCoMo nDCG@8 | PrefEval Recall@8 | Off-topic left alone |")
    print("|---|---|---|---|---|")
    _row("memoryapp", our_search)
    _row("memoryapp, last store of each set (not tuned on)", our_search, stores=slice(-1, None))
    _row("memoryapp, notes saved in random order", lambda texts: our_search(_shuffled(texts)))
    with override_settings(EMBEDDING_MODEL="off"):
        _row("memoryapp, keywords only", our_search)
    for product in PRODUCTS if peers else ():
        for precision in MODEL_FILES:
            _row(f"{product}, {precision}", _peer_search(peers, product, precision))


def _row(name, search_over, stores=slice(None)):
    locomo, prefeval = (
        measure(public_set(each)[stores], public_set("off-topic"), search_over)
        for each in ("locomo", "prefeval")
    )
    figures = locomo.recall, locomo.ndcg, prefeval.recall, (locomo.quiet + prefeval.quiet) / 2
    print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |", flush=True)


def _shuffled(texts):
    return random.Random(0).sample(texts, len(texts))


def _peer_search(peers, product, precision):
    def search_over(texts):
        peers.ask("load", product=product, texts=texts, precision=precision)
        return search

    def search(message):
        return peers.ask("search", product=product, messages=[message], precision=precision)[0]["texts"]

    return search_over
