"""Which notes each product finds."""

from django.test import override_settings

from memoryapp.recall.status import fetch_embedder
from tests.benchmarks.recall.peers import MODEL_FILES, PRODUCTS
from tests.benchmarks.recall.stores import public_set
from tests.support.recall_sets import (
    coding_memory,
    measure,
    measure_pushed,
    old_notes_sent_alone,
    our_search,
    pairs_memory,
    pushed_by,
)
from tests.support.recalling import recall


def report(peers):
    print("\n| Quality | LoCoMo Recall@8 | LoCoMo nDCG@8 | PrefEval Recall@8 | Off-topic left alone |")
    print("|---|---|---|---|---|")
    _row("memoryapp", our_search)
    _row("memoryapp, last store of each set (not tuned on)", our_search, stores=slice(-1, None))
    with override_settings(EMBEDDING_MODEL="off"):
        _row("memoryapp, keywords only", our_search)
    for product in PRODUCTS if peers else ():
        for precision in MODEL_FILES:
            _row(f"{product}, {precision}", peer_search(peers, product, precision))


def _row(name, search_over, stores=slice(None)):
    locomo, prefeval = (
        measure(public_set(each)[stores], public_set("off-topic"), search_over)
        for each in ("locomo", "prefeval")
    )
    figures = locomo.recall, locomo.ndcg, prefeval.recall, (locomo.quiet + prefeval.quiet) / 2
    print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |", flush=True)


def report_coding(peers):
    stores = public_set("coding")
    print("\n| Coding prompts | Found | Wrong | Quiet |\n|---|---|---|---|")

    def row(name, searches):
        found, wrong, quiet = measure_pushed(stores, searches)
        print(f"| {name} | {found:.1f} | {wrong:.2f} | {quiet:.1f} |", flush=True)

    for use_when in (True, False):
        lines = "with Use when" if use_when else "without Use when"
        memories = [coding_memory(store, use_when=use_when) for store in stores]
        row(f"memoryapp, index on, {lines}", map(pushed_by, memories))
        row(f"memoryapp, index off, {lines}", (pushed_by(memory, index=False) for memory in memories))
        dated = (coding_memory(store, use_when=use_when, dated=True) for store in stores)
        row(f"memoryapp, index on, {lines}, dated over a year", map(pushed_by, dated))
    for product in PRODUCTS if peers else ():
        row(f"{product}, fp32", (peer_search(peers, product, "fp32")(store["notes"]) for store in stores))
    for memory in memories:
        index = recall(memory=memory, message="", index=True, dry_run=True)
        print(f"Index: {len(index.listed)} notes listed, {index.unlisted} not, {index.index_tokens} tokens")

    pairs = public_set("pairs")
    memory = pairs_memory(pairs)
    for index in (True, False):
        alone = old_notes_sent_alone(pairs, pushed_by(memory, index=index))
        print(f"Old notes sent alone, index {'on' if index else 'off'}: {len(alone)}")


def report_languages(model):
    print("\n| Languages, Recall@8 | Default model | Multilingual |\n|---|---|---|")
    for store in public_set("xquad"):
        figures = []
        for settings in ({}, {"EMBEDDING_MODEL": model}):
            with override_settings(**settings):
                assert fetch_embedder(), f"{model} could not be loaded"
                figures.append(measure([store], ["hello"], our_search).recall)
        print(f"| {store['name']} | {figures[0]:.1f} | {figures[1]:.1f} |", flush=True)


def peer_search(peers, product, precision):
    def search_over(texts):
        peers.ask("load", product=product, texts=texts, precision=precision)
        return search

    def search(message):
        return peers.ask("search", product=product, messages=[message], precision=precision)[0]["texts"]

    return search_over
