"""Which notes a message gets: the ranking, the index, the budget and the receipt."""

import os

# Read when numpy loads. Its threads spin while they wait for each other, which on a busy computer
# makes our small matrix products many times slower.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
