import random

WORDS = ["kiln", "glaze", "ferry", "invoice", "schema", "backup", "cohort", "release", "cache", "report"]


def prose(characters, seed):
    return " ".join(random.Random(seed).choices(WORDS, k=characters // 5))[:characters]
