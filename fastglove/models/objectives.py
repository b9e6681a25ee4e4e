"""What the counts say about how to train on them: weights, sampling, negatives and defaults."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastglove._native.records import add_counts, add_weights
from fastglove._native.sweeps import Noise
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.threads import PerThread, Workers, spans
from fastglove.counts.store import Piece, RecordStore
from fastglove.models.sweeping import Objective
from fastglove.settings import X_MAX, TrainSettings

_SAMPLE_FROM_CELLS = 200_000  # below this, visiting every cell costs nothing
_GROUPS = 32  # of stripes; a fixed number, so that sums do not follow the threads
_THRESHOLD = 2  # times the mean weight; about two cells in five are then visited an epoch
_NOISE_POWER = 0.5  # of a context's summed weight; it scores better than word2vec's 0.75
_SAMPLED_CELLS = 1 << 18
# Below a million tokens, thinning would reach nearly every word; this spares those seen 100 times.
_SPARED_SUM = 600
_NEGATIVE_DRAWS = 2  # for each positive; further negatives come as weight, and cost no time

Sums = NDArray[np.float64]


@dataclass(frozen=True)
class Survey:
    """The cells' weights, summed to within a few percent."""

    masses: NDArray[np.float64]  # by side and slot
    cells: int
    blank_loss: float  # of GloVe with all parameters at zero
    x_max: float
    scales: NDArray[np.float32] | None  # by block and local id

    @property
    def mean_weight(self) -> float:
        return float(self.masses[0].sum()) / self.cells

    @property
    def breadth(self) -> float:
        """About how many cells the row of a typical cell has."""
        masses = np.sort(self.masses[0])
        return float(masses[masses.cumsum().searchsorted(masses.sum() / 2)]) / self.mean_weight

    @classmethod
    def of(
        cls, store: RecordStore, cells: int, settings: TrainSettings, workers: Workers
    ) -> "Survey":
        scales = None
        if settings.subsample:
            scales = _thinning(margins(store, workers), settings.subsample).reshape(
                store.geometry.word_at.shape
            )
        factors = np.ones(store.geometry.word_at.shape, np.float32) if scales is None else scales
        x_max = settings.x_max or X_MAX
        if settings.x_max is None and settings.objective == "skipgram":
            x_max = max(x_max, _large_count(store, factors))

        def add(piece: Piece, stripe: int, rows: Sums, columns: Sums) -> float:
            shape = x_max, settings.alpha, factors[piece.tiles], factors[stripe]
            return add_weights(piece.records, piece.starts, *shape, rows, columns, 0)

        masses, squares = _sum_by_word(store, add, workers)
        return cls(masses, cells, squares * math.log(2) ** 2 / 2 / cells, x_max, scales)


def margins(store: RecordStore, workers: Workers) -> Sums:
    """The sum of each row and of each column, by side and slot."""

    def add(piece: Piece, stripe: int, rows: Sums, columns: Sums) -> float:
        add_counts(piece.records, piece.starts, rows, columns)
        return 0

    return _sum_by_word(store, add, workers)[0]


def _sum_by_word(
    store: RecordStore, add: Callable[[Piece, int, Sums, Sums], float], workers: Workers
) -> tuple[Sums, float]:
    blocks, buffers = store.geometry.blocks, PerThread(lambda: Buffer(np.uint64))
    sums = np.zeros((2, *store.geometry.word_at.shape))

    def add_group(group: slice) -> tuple[Sums, float]:
        rows, subtotal = np.zeros(sums.shape[1:]), 0.0
        for stripe in range(blocks)[group]:
            for piece in store.pieces(stripe, buffers.get()):
                workers.check()
                subtotal += add(piece, stripe, rows[piece.tiles], sums[1, stripe])
        return rows, subtotal

    total = 0.0
    for rows, subtotal in workers.map(add_group, spans(blocks, -(-blocks // _GROUPS))):
        sums[0] += rows
        total += subtotal
    if store.symmetric:
        sums[:], total = sums.sum(axis=0), 2 * total
    return sums.reshape(2, -1), total


def _thinning(margins: Sums, share: float) -> NDArray[np.float32]:
    """Each word's factor in what its cells would be had frequent words been thinned out."""
    sums = margins.mean(axis=0)
    kept = np.sqrt(np.minimum(1, max(share * sums.sum(), _SPARED_SUM) / np.maximum(sums, 1e-30)))
    # Windows reach further in thinned text, which makes up for the tokens that went.
    scales: NDArray[np.float32] = (kept / math.sqrt((kept * sums).sum() / sums.sum())).astype(
        np.float32
    )
    return scales


def _large_count(store: RecordStore, scales: NDArray[np.float32]) -> float:
    """The count that one cell in a hundred reaches, judged from a sample of the tiles."""
    blocks, buffer, counts = store.geometry.blocks, Buffer(np.uint64), []
    step = max(1, len(store) // blocks // _SAMPLED_CELLS) | 1
    for stripe in range(blocks):
        tile = (stripe * 7 + blocks // 2) % blocks
        records = store.tile(stripe, tile, buffer).records[::step].copy()
        columns, rows = records.view(np.uint16).reshape(-1, 4).T[:2]
        counts.append(records.view(np.float32)[1::2] * scales[tile, rows] * scales[stripe, columns])
    sample = np.concatenate(counts)
    return float(f"{np.quantile(sample, 0.99):.2g}") if len(sample) else 0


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
    objective = Objective(survey.x_max, settings.alpha, threshold, scales=survey.scales)
    if settings.objective == "glove":
        return objective
    # Word i meets context j as a negative `negatives * mass[i] * noise[j]` times.
    weight = (threshold or survey.mean_weight) * settings.negatives / _NEGATIVE_DRAWS
    noise = survey.masses[1] ** _NOISE_POWER
    masses = settings.negatives * survey.masses[0] / weight, noise / noise.sum()
    words, contexts = (m.astype(np.float32).reshape(store.geometry.blocks, -1) for m in masses)
    rest = store.geometry.local_ids, weight, store.symmetric
    return replace(objective, noise=(Noise(words, contexts, *rest), Noise(contexts, words, *rest)))


def with_defaults(settings: TrainSettings, survey: Survey, words: int) -> TrainSettings:
    """Fill in the epochs and the rate. Small matrices need more passes, which cost little."""
    more = min(6, max(1, 40e6 / survey.cells) ** 0.3)
    if settings.optimizer == "stanford":
        epochs, rate = 15, 0.05
    elif settings.objective == "skipgram":
        epochs, rate = 10, 0.16
    else:  # but where rows are sparse, more passes or longer steps only learn their noise
        more = min(more, max(1, survey.breadth / min(100, words / 10)))
        epochs, rate = 8, round(0.22 * min(1, 8 / (settings.epochs or round(8 * more))) ** 0.4, 3)
    return replace(
        settings,
        epochs=settings.epochs or round(epochs * more),
        learning_rate=settings.learning_rate or rate,
        x_max=survey.x_max,
    )
