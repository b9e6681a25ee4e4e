"""What the counts say about how to train on them: weights, sampling, negatives and defaults."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastglove._native.records import add_weights
from fastglove._native.sweeps import Noise
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.threads import PerThread, Workers, spans
from fastglove.counts.store import RecordStore
from fastglove.models.sweeping import Objective
from fastglove.settings import TrainSettings

_SAMPLE_FROM_CELLS = 200_000  # below this, visiting every cell costs nothing
_GROUPS = 32  # of stripes; a fixed number, so that sums do not follow the threads
_THRESHOLD = 2  # times the mean weight; about two cells in five are then visited an epoch
_NOISE_POWER = 0.5  # of a context's summed weight; it scores better than word2vec's 0.75
_NEGATIVE_DRAWS = 2  # for each positive; further negatives come as weight, and cost no time


@dataclass(frozen=True)
class Survey:
    """The cells' weights, summed to within a few percent."""

    masses: NDArray[np.float64]  # by side and slot
    cells: int
    blank_loss: float  # of GloVe with all parameters at zero

    @property
    def mean_weight(self) -> float:
        return float(self.masses[0].sum()) / self.cells

    @classmethod
    def of(
        cls, store: RecordStore, cells: int, settings: TrainSettings, workers: Workers
    ) -> "Survey":
        blocks, buffers = store.geometry.blocks, PerThread(lambda: Buffer(np.uint64))
        masses = np.zeros((2, *store.geometry.word_at.shape))
        shape = settings.x_max, settings.alpha

        def add(group: slice) -> tuple[NDArray[np.float64], float]:
            rows, squares = np.zeros(masses.shape[1:]), 0.0
            for stripe in range(blocks)[group]:
                for piece in store.pieces(stripe, buffers.get()):
                    workers.check()
                    sums = rows[piece.tiles], masses[1, stripe]
                    squares = add_weights(piece.records, piece.starts, *shape, *sums, squares)
            return rows, squares

        total = 0.0
        for rows, squares in workers.map(add, spans(blocks, -(-blocks // _GROUPS))):
            masses[0] += rows
            total += squares
        if store.symmetric:
            masses[:], total = masses.sum(axis=0), 2 * total
        return cls(masses.reshape(2, -1), cells, total * math.log(2) ** 2 / 2 / cells)


def exact_objective(settings: TrainSettings, survey: Survey, store: RecordStore) -> Objective:
    """Every cell at its own weight. Skip-gram's negatives are still drawn."""
    return _objective(settings, survey, store, 0.0)


def sampled_objective(settings: TrainSettings, survey: Survey, store: RecordStore) -> Objective:
    sample = settings.optimizer == "fast" and survey.cells >= _SAMPLE_FROM_CELLS
    threshold = min(1.0, _THRESHOLD * survey.mean_weight) if sample else 0.0
    return _objective(settings, survey, store, threshold)


def _objective(
    settings: TrainSettings, survey: Survey, store: RecordStore, threshold: float
) -> Objective:
    objective = Objective(settings.x_max, settings.alpha, threshold)
    if settings.objective == "glove":
        return objective
    # Word i meets context j as a negative `negatives * mass[i] * noise[j]` times.
    weight = (threshold or survey.mean_weight) * settings.negatives / _NEGATIVE_DRAWS
    noise = survey.masses[1] ** _NOISE_POWER
    masses = settings.negatives * survey.masses[0] / weight, noise / noise.sum()
    words, contexts = (m.astype(np.float32).reshape(store.geometry.blocks, -1) for m in masses)
    rest = store.geometry.local_ids, weight, store.symmetric
    return replace(objective, noise=(Noise(words, contexts, *rest), Noise(contexts, words, *rest)))


def with_defaults(settings: TrainSettings, cells: int) -> TrainSettings:
    """Fill in the epochs and the rate. Small matrices need more passes, which cost little."""
    if settings.optimizer == "stanford":
        epochs, rate = 15, 0.05
    elif settings.objective == "skipgram":
        epochs, rate = 10, 0.16
    else:
        epochs, rate = 8, 0.22
    epochs = round(epochs * min(6, max(1, 40e6 / cells) ** 0.3))
    return replace(
        settings, epochs=settings.epochs or epochs, learning_rate=settings.learning_rate or rate
    )
