"""Which notes a client already has from its instruction files."""

from collections.abc import Mapping

import numpy as np

from memoryapp.recall.corpus import Corpus, Scope

_SETS_KEPT = 16


def slots_in_files(corpus: Corpus, scope: Scope, fingerprints: Mapping[str, str]) -> dict[int, str]:
    """For each sendable note that stands in one of the files, that file's name."""
    if not fingerprints:
        return {}
    files = tuple(fingerprints.items())
    if files not in scope.in_files:
        if len(scope.in_files) >= _SETS_KEPT:
            scope.in_files.clear()
        scope.in_files[files] = {
            slot: name
            for slot in np.flatnonzero(scope.sendable).tolist()
            if (note := corpus.fingerprint(slot))
            for name, file in files
            if note in file
        }
    return scope.in_files[files]
