"""Fitting spelling to finished vectors, and mixing it in (see docs/methods.md).

Sums are taken over fixed pieces, and BLAS has one thread, so the bits do not follow the threads.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._native.spelling import PANEL_WIDTH
from fastglove._runtime.blas import one_blas_thread
from fastglove._runtime.buffers import Floats, allocate, steps
from fastglove._runtime.errors import InputError
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers, spans
from fastglove.vectors.directions import directions, second_moments
from fastglove.vectors.ngrams import Ngrams
from fastglove.vectors.precision import StoredMatrix
from fastglove.vectors.regression import Regression
from fastglove.vectors.spelling import Spelling

_SHARE = 2.5  # of its prediction, that a word of the usual count gains
_USUAL_COUNT, _RARITY_POWER = 200, 0.15
# With more text for each word, the bar for a trusted word rises, and the weak axes hold less noise
# and so can be raised further. The pairs are for little text and for much.
_MEAN_COUNTS, _TRUSTED_COUNTS, _WHITENINGS = (150, 450), (150, 900), (0.2, 0.3)
_FULL_AGREEMENT = 0.2  # languages reach 0.4 or 0.5
_BYTES_PER_LETTER = 48  # up to four n-grams, as they are sorted and placed


def spelling_copies(dim: int) -> int:
    """At most, the memory for vectors and their spelling on one thread, in copies of them."""
    return 5 + math.ceil((13 * PANEL_WIDTH + 3 * _BYTES_PER_LETTER) / dim)


def add_spelling(
    words: list[str],
    matrix: Floats,
    counts: NDArray[np.int64] | None,
    resources: Resources,
    progress: ProgressCallback | None = None,
) -> tuple[Floats, Spelling] | None:
    """The finished vectors and their spelling, or None if spelling says nothing of them."""
    what, dim = f"fitting spelling to {len(words):,} words", matrix.shape[1]
    letters = _BYTES_PER_LETTER * (sum(map(len, words)) + len(words))
    resources.require(matrix.nbytes + letters, what, "lower max_vocab")
    if not all(np.isfinite(matrix[at]).all() for at in steps(*matrix.shape)):
        raise InputError("cannot fit spelling to numbers that are not finite")
    panels = spans(dim, PANEL_WIDTH)
    meter = Meter(progress, "spelling", dim, "dimensions")
    with one_blas_thread(), Workers(resources.threads) as workers:
        ngrams = Ngrams.shared_by(words, workers)
        if not len(ngrams):
            meter.finish()
            return None
        held = matrix.nbytes + letters // 2 + len(ngrams) * 4 * (dim + 6)
        each = 4 * PANEL_WIDTH * (4 * len(ngrams) + len(words))
        resources.require(held + each, what, "lower dim or max_vocab")
        resources = replace(
            resources, threads=resources.threads_within(resources.memory - held, each)
        )
        frequencies = _frequencies(counts, len(words))
        units, present = directions(matrix, workers)
        # Neighbours in the alphabet share n-grams, which then stay in the cache.
        order = np.array(sorted(range(len(words)), key=words.__getitem__))
        trusted = _for_this_much_text(_TRUSTED_COUNTS, frequencies)
        weights = np.sqrt(np.minimum(1, frequencies / trusted)) * present
        spelled = ngrams.spell([words[row] for row in order.tolist()], workers)
        fit = Regression(spelled, len(ngrams), weights[order], units, order)
        table = allocate((len(ngrams), dim), np.float32)
        if not (share := _SHARE * min(1, fit.agreement() / _FULL_AGREEMENT)):
            meter.finish()
            return None
        shares = share * (frequencies[order, None] / _USUAL_COUNT) ** -_RARITY_POWER

        def mix_in(columns: slice) -> int:
            spelled, rows = fit.solve(columns)
            width: int = columns.stop - columns.start
            spelled *= shares
            units[order, columns] += spelled[:, :width]
            table[:, columns] = rows[:, :width]
            return width

        with Workers(resources.threads) as solvers:
            for width in solvers.map(mix_in, panels):
                meter.advance(width)
        fit.release()
        axes = _half_whitening(units, frequencies, workers)
        for array, factor in ((units, 1.0), (table, 1 + share)):
            _transform(array, axes * np.float32(factor), workers)
    return units, Spelling(ngrams, StoredMatrix(table))


def _frequencies(counts: NDArray[np.int64] | None, words: int) -> Floats:
    """Without counts, Zipf's law stands in: published files list frequent words first."""
    guessed: Any = 5 * (words / np.arange(1, words + 1)) ** 1.3 if counts is None else counts
    frequencies: Floats = np.maximum(guessed, 1).astype(np.float32)
    return frequencies


def _for_this_much_text(ends: tuple[float, float], frequencies: Floats) -> float:
    return float(np.interp(frequencies.mean(dtype=float), _MEAN_COUNTS, ends))


def _half_whitening(vectors: Floats, frequencies: Floats, workers: Workers) -> Floats:
    """The map that evens out the principal axes a little, and leaves lengths near 1."""
    variances, axes = np.linalg.eigh(second_moments(vectors, vectors, frequencies**0.4, workers))
    variances = np.maximum(variances, 1e-2 * variances.mean())
    factors = variances ** -_for_this_much_text(_WHITENINGS, frequencies)
    factors /= math.sqrt((variances * factors**2).sum())
    whitening: Floats = ((axes * factors) @ axes.T).astype(np.float32)
    return whitening


def _transform(array: Floats, matrix: Floats, workers: Workers) -> None:
    workers.run(lambda at: np.copyto(array[at], array[at] @ matrix), steps(*array.shape))
