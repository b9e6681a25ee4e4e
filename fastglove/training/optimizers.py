"""How training moves the parameters. An optimizer owns its state, its start and its steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from zlib_ng.zlib_ng import crc32

from fastglove._native.sweeps import Loss, Step
from fastglove._runtime.threads import Workers
from fastglove.settings import TrainSettings
from fastglove.training.cell_weights import CellWeights
from fastglove.training.objectives import Objective, Schedule, more_passes
from fastglove.training.parameters import BIAS, BIAS_SQUARES, VECTOR_SQUARES, WORD, Parameters
from fastglove.training.sweeps import Rule

_SAMPLE_FROM_CELLS = 200_000  # below this, visiting every cell costs nothing
_THRESHOLD = 2.0  # times the mean weight; about two cells in five are then visited an epoch
_HIGHEST_THRESHOLD, _CELLS_PER_THRESHOLD = 3, 300  # tied runs have more epochs to share long rows
_STEP_BOUND = 1.8  # below 2, a step cannot make its own cell's error grow
_USUAL_WEIGHT = 0.1  # about the mean weight of text's cells, to which the rates are tuned

Shares = Sequence[tuple[float, float]]


class Optimizer:
    """The fast rule: AdaGrad with one accumulator a vector, bounded steps and a falling rate."""

    losses: Sequence[Loss] = (Loss.SQUARED, Loss.LOGISTIC)
    per_coordinate = False  # whether each number has an accumulator of its own
    can_tie = True
    finishes = True  # whether the objective may change the trained model

    def schedule(
        self, objective: Objective, weights: CellWeights, words: int, settings: TrainSettings
    ) -> Schedule:
        return objective.schedule(weights, words, settings)

    def threshold(self, weights: CellWeights, settings: TrainSettings) -> float:
        """The weight below which a cell is visited only in some epochs."""
        factor = _THRESHOLD
        if settings.tied:
            per_word = weights.cells / weights.masses.shape[1]
            factor = min(max(factor, per_word / _CELLS_PER_THRESHOLD), _HIGHEST_THRESHOLD)
        return min(1.0, factor * weights.mean_weight) * (weights.cells >= _SAMPLE_FROM_CELLS)

    def start(
        self,
        parameters: Parameters,
        objective: Objective,
        weights: CellWeights,
        seed: int,
        workers: Workers,
    ) -> None:
        parameters.draw((seed, seed), 0.5 / parameters.dim, workers)
        self.reset_accumulators(parameters, weights)
        objective.start(parameters, weights)

    def reset_accumulators(self, parameters: Parameters, weights: CellWeights) -> None:
        """Light cells give small gradients; this makes the rates hold for any x_max or matrix."""
        lightness = min(1.0, max(1e-12, weights.mean_weight / _USUAL_WEIGHT))
        for scalars in parameters.scalars:
            scalars[:, [BIAS_SQUARES, VECTOR_SQUARES]] = lightness**2

    def order(self, parameters: Parameters, seed: int, epoch: int) -> tuple[int, int, Shares]:
        """The seed and the number that decide an epoch's order, and its parts."""
        return seed, epoch, [(0, 1)]

    def rule(self, rate: float, bias_rate: float, elapsed: float) -> Rule:
        return Rule(Step.ROWWISE, rate * (1 - elapsed), bias_rate * (1 - elapsed), _STEP_BOUND)


@dataclass
class Stanford(Optimizer):
    """The Stanford tools' rule: every cell in every epoch, at a constant rate."""

    clip: float = 100.0
    losses = (Loss.SQUARED,)
    per_coordinate = True
    can_tie = finishes = False

    def schedule(
        self, objective: Objective, weights: CellWeights, words: int, settings: TrainSettings
    ) -> Schedule:
        return settings.epochs or round(15 * more_passes(weights.cells)), 0.05

    def threshold(self, weights: CellWeights, settings: TrainSettings) -> float:
        return 0.0

    def start(
        self,
        parameters: Parameters,
        objective: Objective,
        weights: CellWeights,
        seed: int,
        workers: Workers,
    ) -> None:
        parameters.draw((seed, seed + (1 << 63)), 0.5 / parameters.dim, workers)
        parameters.draw_biases(seed, 0.5 / parameters.dim)

    def order(self, parameters: Parameters, seed: int, epoch: int) -> tuple[int, int, Shares]:
        # The order must change, or the vectors drift round with it; yet a run that is resumed
        # from Stanford's files knows no epoch or seed. So the state itself decides.
        scalars = parameters.scalars[WORD]
        # No bound holds a step. From a fresh start one whole sweep inflates the frequent words
        # until it blows up, so the first epoch goes over the matrix in random quarters.
        cuts = (0, 0.25, 0.5, 0.75, 1) if scalars[:, BIAS_SQUARES].max() == 1 else (0, 1)
        return 0, crc32(scalars[:, BIAS].tobytes()) >> 2, list(pairwise(cuts))

    def rule(self, rate: float, bias_rate: float, elapsed: float) -> Rule:
        return Rule(Step.STANFORD, rate, 1.0, self.clip)


OPTIMIZERS = {"fast": Optimizer(), "stanford": Stanford()}
