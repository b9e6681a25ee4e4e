"""Fitting spelling to vectors, and mixing it in word by word, as far as it agrees with them."""

import numpy as np

from fastglove import tuning
from fastglove._native.heap import trim
from fastglove._native.spelling import PANEL_WIDTH
from fastglove._runtime.buffers import allocate, steps
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers, spans
from fastglove.algebra import lengths, row_dots, sum_rows, unit_rows, weighted_mean
from fastglove.finishing.draft import Draft
from fastglove.finishing.ngrams import Ngrams
from fastglove.finishing.regression import Regression
from fastglove.memory import spelling_threads


class Speller:
    def __init__(self, draft: Draft, dim: int, resources: Resources, workers: Workers) -> None:
        """`dim` is how many columns the draft will have when it is fitted."""
        self._draft, self._workers, words = draft, workers, draft.words
        spelling_threads(resources, words, dim, ngrams=0)
        self._ngrams = Ngrams.shared_by(words, workers)
        self._threads = spelling_threads(resources, words, dim, len(self._ngrams))
        # Neighbours in the alphabet share n-grams, which then stay in the cache.
        self._order = np.array(sorted(range(len(words)), key=words.__getitem__))
        self._spelled = self._ngrams.spell([words[row] for row in self._order.tolist()], workers)
        if resources.is_chosen:
            trim()  # or the heap would keep the pieces that those were joined from
        trusted = tuning.TRUSTED_COUNT * float(draft.counts.mean(dtype=float))
        self._weights = np.sqrt(np.minimum(1, draft.counts / trusted)) * draft.matrix.any(axis=1)
        self._fit = Regression(self._spelled, len(self._ngrams), self._weights[self._order])

    def trial(self) -> float:
        """How far spelling can be trusted with this vocabulary, from 0 to 1."""
        if not len(self._ngrams):
            return 0
        matrix = self._draft.matrix
        targets = matrix[:, :PANEL_WIDTH] / np.maximum(lengths(matrix), 1e-30)[:, None]
        return min(1, self._fit.agreement(targets[self._order]) / tuning.FULL_AGREEMENT)

    def fit(self, progress: ProgressCallback | None = None) -> None:
        """Give the draft the n-grams' vectors that best predict its words'."""
        matrix, dim = self._draft.matrix, self._draft.matrix.shape[1]
        table = allocate((len(self._ngrams), dim), np.float32)
        meter = Meter(progress, "spelling", dim, "dimensions")

        def solve(columns: slice | None) -> int:
            if columns is None:
                self._leverages = self._fit.leverages()
                return 0
            table[:, columns] = self._fit.solve(matrix[self._order, columns])[1]
            return int(columns.stop - columns.start)

        with Workers(self._threads) as solvers:
            for width in solvers.map(solve, [None, *spans(dim, PANEL_WIDTH)]):
                meter.advance(width)
        self._fit.release()
        self._draft.spelling = self._ngrams, table

    def mix_in(self, trust: float, dim: int) -> None:
        """Add each word's prediction to it. The first `dim` columns decide how much."""
        draft, (starts, ngrams), scales = self._draft, self._spelled, self._spelled.scales
        assert draft.spelling is not None
        matrix, table = draft.matrix, draft.spelling[1]
        centre = weighted_mean(matrix[:, :dim], self._weights, self._workers)
        most = np.interp(draft.counts.mean(dtype=float), tuning.MEAN_COUNTS, tuning.SPELLING_SHARES)
        most = trust * float(most)

        def mix(at: slice) -> None:
            rows, bounds = self._order[at], starts[at.start : at.stop + 1]
            own, pull = matrix[rows], self._leverages[at, None]
            fitted = sum_rows(table, ngrams, bounds)
            fitted *= scales[at, None]
            # What spelling would have predicted, had it not been fitted to this word too.
            unaided = (fitted[:, :dim] - pull * own[:, :dim]) / (1 - pull)
            sides = unit_rows(unaided - centre), unit_rows(own[:, :dim] - centre)
            counts = draft.counts[rows]  # a rare word may disagree only by its own noise
            agreement = row_dots(*sides) + 1 / (1 + counts / tuning.NOISY_COUNT)
            shares = np.interp(agreement, tuning.AGREEMENTS, (0, most))
            shares *= (counts / tuning.USUAL_COUNT) ** -tuning.SPELLING_RARITY
            matrix[rows] = own + shares.astype(np.float32)[:, None] * fitted

        self._workers.run(mix, steps(*matrix.shape))
        self._workers.run(
            lambda at: np.multiply(table[at], 1 + most, out=table[at]), steps(*table.shape)
        )
