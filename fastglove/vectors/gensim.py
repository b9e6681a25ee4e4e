"""Reading gensim's `KeyedVectors`, whose parts need not agree with each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._runtime.buffers import Floats
from fastglove._runtime.errors import InputError, warn
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers
from fastglove._runtime.words import as_word, describe
from fastglove.algebra import lengths, normalize
from fastglove.finishing.draft import Draft, counts_or_zipf
from fastglove.finishing.spelling import Speller
from fastglove.vectors.precision import StoredMatrix
from fastglove.vectors.spelling import Spelling

Counts = NDArray[np.int64] | None


def read_keyed(keyed: Any) -> tuple[list[str], Floats, Counts, Spelling | None]:
    keyed = getattr(keyed, "wv", keyed)
    if not hasattr(keyed, "index_to_key"):
        raise InputError(f"expected gensim's KeyedVectors, not the {describe(keyed)}")
    rows = [row for row, key in enumerate(keyed.index_to_key) if key is not None]  # or spare room
    words = [as_word(keyed.index_to_key[row]) for row in rows]
    matrix, counts = np.asarray(keyed.vectors[rows], np.float32), _real_counts(keyed, rows)
    spelling = _refitted(words, matrix, counts) if getattr(keyed, "bucket", 0) else None
    return words, matrix, counts, spelling


def _real_counts(keyed: Any, rows: list[int]) -> Counts:
    """A key that was added later has none. A file gets invented ones, which fall by 1 a row."""
    stored = np.asarray(keyed.expandos.get("count", ()), np.int64)
    counts = np.pad(stored, (0, len(keyed.index_to_key)))[rows]
    was_trained = "sample_int" in keyed.expandos
    is_invented = not was_trained and (np.diff(counts[counts > 0]) == -1).all()
    return None if is_invented else counts


def _refitted(words: list[str], matrix: Floats, counts: Counts) -> Spelling | None:
    """FastText hashes its n-grams otherwise, so ours are fitted to its vectors, which stay."""
    draft = Draft(words, matrix.copy(), counts_or_zipf(counts, len(words)))
    with Workers((resources := Resources.resolve()).threads) as workers:
        normalize(draft.matrix, workers)
        if (speller := Speller(draft, matrix.shape[1], resources, workers)).trial():
            speller.fit()
    if draft.spelling is None:
        warn("spelling does not predict these FastText vectors, so unseen words will have none")
        return None
    ngrams, table = draft.spelling
    table *= lengths(matrix).mean()  # it was fitted to vectors of length 1
    return Spelling(ngrams, StoredMatrix(table))
