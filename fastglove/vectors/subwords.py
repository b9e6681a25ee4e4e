"""Fitting spelling to finished vectors, and mixing it in (see docs/methods.md).

Sums are taken over fixed pieces, and BLAS has one thread, so the bits do not follow the threads.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._native.spelling import PANEL_WIDTH, Ridge
from fastglove._runtime.blas import one_blas_thread
from fastglove._runtime.buffers import Floats, allocate, steps
from fastglove._runtime.errors import InputError
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import PerThread, Workers, spans
from fastglove.vectors.directions import directions, second_moments
from fastglove.vectors.ngrams import Ngrams, Spelled
from fastglove.vectors.precision import StoredMatrix
from fastglove.vectors.spelling import Spelling

X: Any = dict(share=2.5, sp=0.15, lam=0.35, steps=8, c0=150, pw=0.2, full=0.2)
_FOLDS = 8
_ENOUGH_HELD_OUT = 2000
_SURE = 4  # standard errors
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
    held = matrix.nbytes + _BYTES_PER_LETTER * (sum(map(len, words)) + len(words)) // 4
    resources.require(4 * held - 3 * matrix.nbytes, what, "lower max_vocab")
    if not all(np.isfinite(matrix[at]).all() for at in steps(*matrix.shape)):
        raise InputError("cannot fit spelling to numbers that are not finite")
    panels = spans(dim, PANEL_WIDTH)
    meter = Meter(progress, "spelling", dim, "dimensions")
    with one_blas_thread(), Workers(resources.threads) as workers:
        ngrams = Ngrams.shared_by(words, workers)
        if not len(ngrams):
            meter.finish()
            return None
        held += len(ngrams) * 4 * (dim + 6)
        each = 4 * PANEL_WIDTH * (4 * len(ngrams) + len(words))
        resources.require(held + each, what, "lower dim or max_vocab")
        resources = replace(
            resources, threads=resources.threads_within(resources.memory - held, each)
        )
        frequencies = _frequencies(counts, len(words))
        units, present = directions(matrix, frequencies, workers)
        fit = _Fit(ngrams.spell(words, workers), len(ngrams), frequencies, present, units)
        table = allocate((len(ngrams), dim), np.float32)
        if not (share := X["share"] * min(1, fit.agreement() / X["full"])):
            meter.finish()
            return None
        shares = (share * (frequencies / 200) ** -X["sp"]).astype(np.float32)[:, None]

        def mix_in(columns: slice) -> int:
            spelled, rows = fit.solve(columns)
            width: int = columns.stop - columns.start
            spelled *= shares
            units[:, columns] += spelled[:, :width]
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


class _Fit:
    """The regression from n-grams to unit vectors, a few dimensions at a time."""

    def __init__(
        self, spelled: Spelled, ngrams: int, frequencies: Floats, present: Any, units: Floats
    ) -> None:
        self._spelled, self._ngrams, self._units = spelled, ngrams, units
        self._weights = np.sqrt(np.minimum(1, frequencies / np.float32(X["c0"]))) * present
        self._ridge = self._weighted(self._weights)
        self.release()

    def release(self) -> None:
        """Let go of the threads' buffers."""
        shapes = (len(self._units), PANEL_WIDTH), (4, self._ngrams, PANEL_WIDTH)
        self._buffers = PerThread(lambda: [allocate(shape, np.float32) for shape in shapes])

    def _weighted(self, weights: Floats) -> Ridge:
        return Ridge(*self._spelled, self._ngrams, self._spelled.scales, weights, X["lam"])

    def solve(self, columns: slice, ridge: Ridge | None = None) -> tuple[Floats, Floats]:
        """Each word's fit and each n-gram's row, which are valid until this thread's next."""
        panel, space = self._buffers.get()
        panel[:, : columns.stop - columns.start] = self._units[:, columns]
        panel[:, columns.stop - columns.start :] = 0
        (ridge or self._ridge).solve(panel, X["steps"], space)
        return panel, space[0]

    def agreement(self) -> float:
        """How well spelling predicts words that it was not fitted to: a correlation, or 0 if
        chance could have given it."""
        columns = slice(0, min(PANEL_WIDTH, self._units.shape[1]))
        folds = np.random.default_rng(0).integers(_FOLDS, size=len(self._units))
        found, wanted, weights = [], [], []
        for fold in range(min(_FOLDS, math.ceil(_FOLDS * _ENOUGH_HELD_OUT / len(folds)))):
            out = folds == fold
            spelled = self.solve(columns, self._weighted(self._weights * ~out))[0]
            found.append(spelled[out][:, columns])
            wanted.append(self._units[out, columns])
            weights.append(self._weights[out] ** 2)
        self.release()
        weight = np.concatenate(weights).astype(float)[:, None]
        a, b = (
            side - (weight * side).sum(axis=0) / max(weight.sum(), 1e-30)
            for side in map(np.concatenate, (found, wanted))
        )
        products = (weight * a * b).sum(axis=1)
        if products.sum() <= _SURE * np.linalg.norm(products):
            return 0.0
        return float(products.sum() / math.sqrt((weight * a * a).sum() * (weight * b * b).sum()))


def _half_whitening(vectors: Floats, frequencies: Floats, workers: Workers) -> Floats:
    """The map that evens out the principal axes a little, and leaves lengths near 1."""
    variances, axes = np.linalg.eigh(second_moments(vectors, vectors, frequencies**0.4, workers))
    variances = np.maximum(variances, 1e-2 * variances.mean())
    factors = variances ** -X["pw"]
    factors /= math.sqrt((variances * factors**2).sum())
    whitening: Floats = ((axes * factors) @ axes.T).astype(np.float32)
    return whitening


def _transform(array: Floats, matrix: Floats, workers: Workers) -> None:
    workers.run(lambda at: np.copyto(array[at], array[at] @ matrix), steps(*array.shape))
