"""The regression from n-grams to unit vectors, a few dimensions at a time."""

import math

import numpy as np
from numpy.typing import NDArray

from fastglove._native.spelling import PANEL_WIDTH, Ridge
from fastglove._runtime.buffers import Floats, allocate
from fastglove._runtime.threads import PerThread
from fastglove.vectors.ngrams import Spelled

_PENALTY = 0.35
_STEPS, _TRIAL_STEPS = 7, 3
_FOLDS = 8
_ENOUGH_HELD_OUT = 2000
_SURE = 4  # standard errors


class Regression:
    def __init__(
        self, spelled: Spelled, ngrams: int, weights: Floats, units: Floats, rows: NDArray[np.intp]
    ) -> None:
        """`rows` has each spelled word's row of `units`."""
        self._spelled, self._ngrams, self._weights = spelled, ngrams, weights
        self._units, self._rows = units, rows
        self._ridge = self._weighted(self._weights)
        self.release()

    def release(self) -> None:
        """Let go of the threads' buffers."""
        shapes = (len(self._units), PANEL_WIDTH), (4, self._ngrams, PANEL_WIDTH)
        self._buffers = PerThread(lambda: [allocate(shape, np.float32) for shape in shapes])

    def _weighted(self, weights: Floats) -> Ridge:
        return Ridge(*self._spelled, self._ngrams, self._spelled.scales, weights, _PENALTY)

    def solve(self, columns: slice, ridge: Ridge | None = None) -> tuple[Floats, Floats]:
        """Each word's fit and each n-gram's row, which are valid until this thread's next."""
        panel, space = self._buffers.get()
        panel[:, : columns.stop - columns.start] = self._units[self._rows, columns]
        panel[:, columns.stop - columns.start :] = 0
        (ridge or self._ridge).solve(panel, _TRIAL_STEPS if ridge else _STEPS, space)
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
            wanted.append(self._units[self._rows[out], columns])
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
