"""What training minimises. An objective weighs the cells, and gives the kernel its target."""

import math
from dataclasses import replace

import numpy as np

from fastglove import tuning
from fastglove._native.negatives import Noise
from fastglove._native.sweeps import Loss
from fastglove._runtime.buffers import Floats
from fastglove._runtime.errors import InputError
from fastglove._runtime.threads import Workers
from fastglove.algebra import Doubles
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.model import Model
from fastglove.settings import TrainSettings
from fastglove.store.records import RecordStore
from fastglove.training.cell_weights import CellWeights, sampled_counts, sum_margins, thinning
from fastglove.training.parameters import BIAS, CONTEXT, WORD, Parameters
from fastglove.training.sweeps import Sweeper, Target


class Objective:
    """GloVe's: weighted least squares on the log counts. Another changes what it needs to."""

    name, loss = "glove", Loss.SQUARED

    def weigh(
        self,
        counts: Cooccurrences,
        settings: TrainSettings,
        workers: Workers,
        margins: Doubles | None = None,
    ) -> CellWeights:
        store = counts.store
        margins = sum_margins(store, workers) if margins is None else margins
        scales = thinning(store, margins, settings.subsample) if settings.subsample else None
        x_max = settings.x_max or self.x_max(store, scales)
        alpha = tuning.ALPHAS[self.name] if settings.alpha is None else settings.alpha
        return CellWeights.of(store, counts.nnz, x_max, alpha, scales, margins, workers)

    def x_max(self, store: RecordStore, scales: Floats | None) -> float:
        return tuning.X_MAX

    def target(
        self, settings: TrainSettings, weights: CellWeights, store: RecordStore, threshold: float
    ) -> Target:
        sampling = threshold, tuning.VISIT_POWERS[self.name]
        return Target(self.loss, weights.x_max, weights.alpha, *sampling, scales=weights.scales)

    def start(self, parameters: Parameters, weights: CellWeights) -> None:
        """With these biases, the dot products begin by learning PMI."""
        scales = 1 if weights.scales is None else weights.scales.ravel()
        for scalars, sums in zip(parameters.scalars, weights.margins * scales, strict=True):
            shares = sums / math.sqrt(sums.sum())
            scalars[:, BIAS] = np.log(shares, np.zeros_like(sums), where=sums > 0)

    def take_over(self, parameters: Parameters) -> None:
        """From a warm-up, of which only the vectors are kept."""
        for scalars in parameters.scalars:
            scalars[:, BIAS] = 0

    def starting_loss(
        self, settings: TrainSettings, weights: CellWeights, parameters: Parameters
    ) -> float:
        """About the loss of untrained vectors, which training must not end above."""
        biases = np.array([scalars[:, BIAS] for scalars in parameters.scalars])
        return weights.blank_loss + float((weights.masses * biases**2).sum()) / weights.cells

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


class Skipgram(Objective):
    name, loss = "skipgram", Loss.LOGISTIC

    def x_max(self, store: RecordStore, scales: Floats | None) -> float:
        large = np.quantile(sampled_counts(store, scales), tuning.CAPPED_QUANTILE)
        cap = large * np.interp(large, tuning.LARGE_COUNTS, tuning.CAP_MARGINS)
        return max(tuning.X_MAX, float(f"{cap:.2g}"))

    def target(
        self, settings: TrainSettings, weights: CellWeights, store: RecordStore, threshold: float
    ) -> Target:
        """Word i meets context j as a negative in proportion to powers of their masses."""
        mass = settings.negatives * weights.masses[0].sum()
        weight = max(threshold, weights.mean_weight) * settings.negatives / tuning.NEGATIVE_DRAWS
        weight = min(weight, mass / tuning.FEWEST_DRAWS)
        powers: tuple[float, ...] = tuning.NOISE_POWERS
        if settings.tied:  # one sweep stands for both directions
            powers = (sum(powers) / 2,) * 2
        own, noise = (side**power for side, power in zip(weights.masses, powers, strict=True))
        masses = mass / weight * own / own.sum(), noise / noise.sum()
        words, contexts = (m.astype(np.float32).reshape(store.geometry.blocks, -1) for m in masses)
        by_direction = [
            Noise(rows, columns, store.geometry.local_ids, weight, store.symmetric)
            for rows, columns in ((words, contexts), (contexts, words))
        ]
        return replace(super().target(settings, weights, store, threshold), noise=by_direction)

    def start(self, parameters: Parameters, weights: CellWeights) -> None:
        """It has no biases."""

    def take_over(self, parameters: Parameters) -> None:
        """The last dimension, whose sign the sides do not share, does the work of the biases."""
        super().take_over(parameters)
        if parameters.dim >= tuning.FEWEST_AXES:
            for vectors, sign in zip(parameters.vectors, (1, -1), strict=True):
                vectors[:, parameters.dim - 1] = sign * tuning.WARM_OFFSET

    def starting_loss(
        self, settings: TrainSettings, weights: CellWeights, parameters: Parameters
    ) -> float:
        return weights.mean_weight * (1 + settings.negatives) * math.log(2)


GLOVE = Objective()
OBJECTIVES = {"glove": GLOVE, "skipgram": Skipgram()}
