"""What training minimises. An objective owns its defaults, its kernel, its start and its finish."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fastglove._native.negatives import Noise
from fastglove._native.sweeps import Loss
from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import InputError
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.model import Model
from fastglove.settings import TrainSettings
from fastglove.store.records import RecordStore
from fastglove.training.cell_weights import CellWeights, Sums, large_count, sum_margins, thinning
from fastglove.training.origin import move_origin
from fastglove.training.parameters import BIAS, CONTEXT, WORD, Parameters
from fastglove.training.sweeps import Sweeper, Target

_X_MAX = 10.0
_EPOCHS, _TIED_EPOCHS = 8, 11
# Of a word's and a context's summed weights. 0.5 scores better than word2vec's 0.75.
_NOISE_POWERS = (1, 0.5)
_TIED_NOISE_POWERS = (0.75, 0.75)  # the geometric mean of the two directions
_WARMUP = 6
_NEGATIVE_DRAWS = 2  # for each positive; further negatives come as weight, and cost no time

Schedule = tuple[int, float]


def more_passes(cells: int) -> float:
    """The factor on the epochs. Small matrices need more passes, which cost little."""
    return float(min(6, max(1, 40e6 / cells) ** 0.3))


class Objective:
    """Weighted least squares on the log counts. A subclass changes what it needs to, and
    `Trainer(objective=Subclass())` trains it."""

    name = "least squares"
    loss = Loss.SQUARED
    subsample: float | None = None  # its default, if it scales exact counts in place of thinning
    stretch = 1.4  # of tied training's negative dimensions: the more, the more the sum keeps them

    def weigh(
        self, counts: Cooccurrences, settings: TrainSettings, workers: Workers
    ) -> CellWeights:
        store = counts.store
        margins = sum_margins(store, workers)
        scales = thinning(store, margins, settings.subsample) if settings.subsample else None
        x_max = settings.x_max or self.x_max(store, scales)
        return CellWeights.of(store, counts.nnz, x_max, settings.alpha, scales, margins, workers)

    def x_max(self, store: RecordStore, scales: Any) -> float:
        return _X_MAX

    def schedule(self, weights: CellWeights, words: int, settings: TrainSettings) -> Schedule:
        """The epochs, unless `settings` give them, and the learning rate."""
        usual = _TIED_EPOCHS if settings.tied else _EPOCHS
        return settings.epochs or round(usual * more_passes(weights.cells)), 0.22

    def warmup(self, weights: CellWeights) -> int:
        """The epochs of GloVe that start it off."""
        return 0

    def target(
        self, settings: TrainSettings, weights: CellWeights, store: RecordStore, threshold: float
    ) -> Target:
        return Target(self.loss, weights.x_max, weights.alpha, threshold, scales=weights.scales)

    def start(self, parameters: Parameters, weights: CellWeights) -> None:
        """Set any parameters that are not to start at random, or at zero."""

    def bias_rate(self, weights: CellWeights) -> float:
        return 1.0

    def starting_loss(
        self, settings: TrainSettings, weights: CellWeights, parameters: Parameters
    ) -> float:
        """About the loss of untrained vectors, which training must not end above."""
        biases = np.array([scalars[:, BIAS] for scalars in parameters.scalars])
        return weights.blank_loss + float((weights.masses * biases**2).sum()) / weights.cells

    def finish(self, model: Model, masses: Sums, workers: Workers) -> None:
        """Change the trained model in place. `masses` has each word's summed weight, by side."""

    def measure(self, model: Model, counts: Cooccurrences, threads: int) -> float:
        """The model's mean loss over the nonzero cells."""
        if not isinstance(counts, Cooccurrences) or not counts.nnz:
            raise InputError(f"a loss needs Cooccurrences with a nonzero cell, not {counts!r:.60}")
        rows = np.array([model.vocabulary.index(word) for word in counts.words])
        store, settings = counts.store, model.settings
        parameters = Parameters(store.geometry, settings.dim)
        parameters.fill(WORD, model.word_vectors, model.word_biases, rows)
        parameters.fill(CONTEXT, model.context_vectors, model.context_biases, rows)
        with Workers(threads, inline=False) as workers:
            target = self.target(settings, self.weigh(counts, settings, workers), store, 0)
            return Sweeper(store, parameters, settings.seed, workers).measure(target) / counts.nnz


class Glove(Objective):
    name = "glove"

    def schedule(self, weights: CellWeights, words: int, settings: TrainSettings) -> Schedule:
        # Where rows are sparse, more passes or longer steps only learn their noise.
        more = min(more_passes(weights.cells), max(1, weights.breadth / min(100, words / 10)))
        usual = _TIED_EPOCHS if settings.tied else _EPOCHS
        epochs = settings.epochs or round(usual * more)
        return epochs, round(0.22 * min(1, usual / epochs) ** 0.4, 3)

    def start(self, parameters: Parameters, weights: CellWeights) -> None:
        """With these biases, the dot products begin by learning PMI."""
        scales = 1 if weights.scales is None else weights.scales.ravel()
        for scalars, sums in zip(parameters.scalars, weights.margins * scales, strict=True):
            shares = sums / math.sqrt(sums.sum())
            scalars[:, BIAS] = np.log(shares, np.zeros_like(sums), where=sums > 0)

    def bias_rate(self, weights: CellWeights) -> float:
        """In sparse rows, which cells are there says the most, and fast biases would absorb it."""
        return min(1.0, max(0.1, weights.breadth / 1000))

    def finish(self, model: Model, masses: Sums, workers: Workers) -> None:
        move_origin(model, masses, workers)


class Skipgram(Objective):
    name = "skipgram"
    loss = Loss.LOGISTIC
    subsample = 1e-4
    stretch = 2.0

    def x_max(self, store: RecordStore, scales: Any) -> float:
        """Cells past the cap look alike to this loss, so only a few may reach it."""
        return max(_X_MAX, 2 * large_count(store, scales))

    def schedule(self, weights: CellWeights, words: int, settings: TrainSettings) -> Schedule:
        return settings.epochs or round(10 * more_passes(weights.cells)), 0.2

    def warmup(self, weights: CellWeights) -> int:
        """GloVe finds the broad structure at a quarter of the cost."""
        return round(_WARMUP * more_passes(weights.cells))

    def target(
        self, settings: TrainSettings, weights: CellWeights, store: RecordStore, threshold: float
    ) -> Target:
        """Word i meets context j as a negative in proportion to powers of their masses."""
        weight = (threshold or weights.mean_weight) * settings.negatives / _NEGATIVE_DRAWS
        powers = _TIED_NOISE_POWERS if settings.tied else _NOISE_POWERS
        own, noise = (side**power for side, power in zip(weights.masses, powers, strict=True))
        total = settings.negatives * weights.masses[0].sum() / weight
        masses = total * own / own.sum(), noise / noise.sum()
        words, contexts = (m.astype(np.float32).reshape(store.geometry.blocks, -1) for m in masses)
        by_direction = [
            Noise(rows, columns, store.geometry.local_ids, weight, store.symmetric)
            for rows, columns in ((words, contexts), (contexts, words))
        ]
        return replace(super().target(settings, weights, store, threshold), noise=by_direction)

    def bias_rate(self, weights: CellWeights) -> float:
        return 0.0

    def starting_loss(
        self, settings: TrainSettings, weights: CellWeights, parameters: Parameters
    ) -> float:
        return weights.mean_weight * (1 + settings.negatives) * math.log(2)


GLOVE = Glove()
OBJECTIVES = {objective.name: objective for objective in (GLOVE, Skipgram())}


def find_objective(choice: str | Objective) -> Objective:
    return (
        choice
        if isinstance(choice, Objective)
        else OBJECTIVES[one_of("objective", choice, OBJECTIVES)]
    )
