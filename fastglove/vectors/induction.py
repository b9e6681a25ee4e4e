"""À la carte vectors: a word's vector from the words around it (Khodak et al. 2018).

The mean of a word's contexts is close to a linear function of its vector. Khodak et al. regress
that function on the training text, which a model no longer has. But where dot products stand for
PMI, a word moves the mean of its contexts by their covariance times its vector, so undoing the
covariance does the same work.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove import algebra, tuning
from fastglove._native.dispatch import TEXT_END_ID
from fastglove._runtime.buffers import Floats
from fastglove._runtime.errors import InputError
from fastglove._runtime.words import as_items, as_word
from fastglove.algebra import (
    evening_map,
    lengths,
    mapped,
    second_moments,
    sum_rows,
    unit_rows,
    weighted_mean,
)
from fastglove.finishing.draft import counts_or_zipf
from fastglove.settings import CountSettings
from fastglove.text.lexicon import Ids
from fastglove.vectors.documents import DocumentSplitter, batches
from fastglove.vectors.vectors import Vectors

Texts = str | Iterable[str | Iterable[str | int]]


class Inducer:
    def __init__(self, vectors: Vectors, counting: CountSettings | None) -> None:
        self._vectors, self._window = vectors, (counting or CountSettings()).window
        self._splitter, sizes = DocumentSplitter(vectors.text), lengths(vectors.matrix)
        self._length = np.median(sizes[sizes > 0])
        counts = counts_or_zipf(vectors.counts, len(sizes))
        numbers = tuning.COMMON_SHARE, tuning.INDUCTION_POWER, algebra.WEAKEST_AXIS
        self._damping, self._usual, self._transform = context_map(vectors.matrix, counts, *numbers)

    def induce(self, word: str | None, texts: Texts) -> Floats:
        weights, uses, vectors = np.zeros(len(self._vectors)), 0, self._vectors
        word = None if word is None else as_word(word)
        for batch in batches(as_items([texts] if isinstance(texts, str) else texts, "texts")):
            tokens, ids = self._split(batch)
            rows = np.array([-1 if n is None else n for n in map(vectors.find, tokens)] + [-1])
            words = rows[ids.clip(max=len(tokens))]
            if word is None:
                weights += np.bincount(words[words >= 0], minlength=len(weights))
                continue
            places = dict(zip(tokens, range(len(tokens)), strict=True))
            sought = self._spellings(word, isinstance(batch[0], str))
            for parts in (parts for parts in sought if places.keys() >= set(parts)):
                starts = _find(ids, [places[part] for part in parts])
                self._add_contexts(weights, words.copy(), ids, starts, len(parts))
                uses += len(starts)
        if word is None and not weights.any():
            raise InputError("these texts hold no word of the model")
        if word is not None and not uses:
            raise InputError(f"{word!r} does not occur in these texts; give None to use them whole")
        weights *= self._damping
        if not len(near := np.flatnonzero(weights)):
            raise InputError(f"{word!r} occurs in these texts, but beside no word of the model")
        mean = weighted_mean(unit_rows(vectors.matrix[near]), weights[near])
        vector = np.einsum("i,ij->j", mean - self._usual, self._transform)
        result: Floats = (unit_rows(vector[None])[0] * self._length).astype(np.float32)
        return result

    def _split(self, batch: list[Any]) -> tuple[list[str], Ids]:
        tokens, ids, _ = self._splitter.split_batch(batch)
        return tokens, ids[ids >= 0]

    def _spellings(self, word: str, in_strings: bool) -> set[tuple[str, ...]]:
        """The runs of tokens that stand for `word`. A ready-made token may itself hold spaces."""
        found = set()
        for way in [word] if in_strings else [[word], word.split()]:
            tokens, ids = self._split([way])
            found.add(tuple(tokens[n] for n in ids[ids < TEXT_END_ID].tolist()))
        if found == {()}:
            raise InputError(f"the model's text settings leave nothing of {word!r}")
        return found - {()}

    def _add_contexts(
        self, weights: NDArray[Any], words: NDArray[Any], ids: Ids, starts: NDArray[Any], size: int
    ) -> None:
        """As in counting, unknown words go before distances are taken, and nearer weighs more."""
        documents = np.cumsum(ids >= TEXT_END_ID)
        for offset in range(size):
            words[starts + offset] = -1
        is_kept = words >= 0
        is_kept[starts] = True
        words, documents = words[is_kept], documents[is_kept]
        starts = (np.cumsum(is_kept) - 1)[starts]
        if not isinstance(self._window, int):
            times = np.bincount(documents[starts], minlength=documents.max(initial=0) + 1)
            np.add.at(weights, words[words >= 0], times[documents[words >= 0]])
            return
        for distance in (*range(-self._window, 0), *range(1, self._window + 1)):
            at = starts[(starts + distance >= 0) & (starts + distance < len(words))]
            near = words[at[documents[at] == documents[at + distance]] + distance]
            np.add.at(weights, near[near >= 0], 1 / abs(distance))


def context_map(
    matrix: Floats, counts: NDArray[Any], common: float, power: float, floor: float
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Each word's weight as a context, the usual context, and the map of what differs from it."""
    is_known, rows = matrix.any(axis=1), unit_rows(matrix)
    shares = counts / counts.sum(dtype=float) * is_known
    damping = common / (common + shares) * is_known
    rows -= (usual := weighted_mean(rows, shares * damping))
    covariance = second_moments(rows, rows, np.sqrt(shares))
    return damping, usual, evening_map(covariance, power, floor)


def context_rows(
    ids: Ids, counts: NDArray[Any], matrix: Floats, size: int, *numbers: float
) -> Floats:
    """What each of `size` ids adds to a context, if `matrix` has the vectors of these `ids`."""
    damping, usual, transform = context_map(matrix, counts, *numbers)
    rows, own = np.zeros((size, len(usual)), np.float32), unit_rows(matrix)
    own -= usual
    own *= damping[:, None]
    rows[ids] = mapped(own, transform, in_place=True)
    return rows


def context_vectors(windows: Ids, rows: Floats, in_order: bool) -> Floats:
    """A vector for each use: a row of ids with the word in the middle, and gaps below 0.

    `in_order` gives each side its half, and counts the tokens next to the word twice.
    """
    reach = windows.shape[1] // 2
    offsets = np.r_[-reach:0, [-1, 1][: 2 * in_order], 1 : reach + 1].astype(int)
    ids = windows[:, reach + offsets]
    places = np.flatnonzero((ids >= 0) & (ids != windows[:, reach, None]))
    starts = places.searchsorted(np.arange(0, ids.size + 1, len(offsets) // (1 + in_order)))
    sums = sum_rows(rows, ids.ravel()[places], starts)
    sums = sums.reshape(len(ids), rows.shape[1] * (1 + in_order))
    sums *= lengths(sums).clip(1e-12)[:, None] ** -tuning.USE_POWER
    return sums


def _find(ids: Ids, parts: list[int]) -> NDArray[Any]:
    starts = np.flatnonzero(ids[: max(0, len(ids) - len(parts) + 1)] == parts[0])
    for offset, part in enumerate(parts):
        starts = starts[ids[starts + offset] == part]
    return starts
