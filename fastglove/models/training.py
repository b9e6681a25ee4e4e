"""A training run: its start, its epochs, and the model that it ends in."""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise, product

import numpy as np
from zlib_ng.zlib_ng import crc32

from fastglove._runtime.errors import DivergenceError, FastGloveError, InputError
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.models.finetuning import Anchors, Start
from fastglove.models.model import Model
from fastglove.models.objectives import (
    Survey,
    exact_objective,
    margins,
    sampled_objective,
    with_defaults,
)
from fastglove.models.origin import move_origin
from fastglove.models.parameters import (
    BIAS,
    BIAS_SQUARES,
    CONTEXT,
    VECTOR_SQUARES,
    WORD,
    Parameters,
)
from fastglove.models.sweeping import Rule, Sweeper
from fastglove.settings import TrainSettings

STANFORD_CLIP = 100.0
# Stanford's rule has no bound on a step. From a fresh start, one whole sweep inflates the frequent
# words until it blows up, so the first epoch goes over the matrix in random quarters.
_WARM_UP = (0, 0.25, 0.5, 0.75, 1)
_STEP_BOUND = 1.8  # below 2, a step cannot make its own cell's error grow
_USUAL_WEIGHT = 0.1  # about the mean weight of text's cells, to which the rates are tuned
_MARGIN = 1.25  # over the starting loss, which is an estimate
_CLIMB = 4  # times the best loss so far


class Training:
    def __init__(
        self,
        counts: Cooccurrences,
        settings: TrainSettings,
        workers: Workers,
        start: Start | None = None,
        clip: float = STANFORD_CLIP,
    ) -> None:
        if not counts.nnz:
            raise InputError("the counts have no nonzero cell to train on")
        self.history: list[float] = []
        self._counts, self._workers, self._clip = counts, workers, clip
        self._is_stanford = settings.optimizer == "stanford"
        self._anchors = None if start is None else Anchors(start, counts.words)
        self._survey = Survey.of(counts.store, counts.nnz, settings, workers)
        self.settings = with_defaults(settings, self._survey, len(counts.words))
        self._objective = sampled_objective(settings, self._survey, counts.store)
        self.parameters = Parameters(counts.store.geometry, settings.dim, self._is_stanford)
        seed = 0 if self._is_stanford else settings.seed  # see _state_checksum
        self._sweeper = Sweeper(counts.store, self.parameters, seed, workers)
        self._initialise()

    @property
    def epochs(self) -> int:
        assert self.settings.epochs is not None
        return self.settings.epochs

    @property
    def records_an_epoch(self) -> int:
        return len(self._counts.store) * len(self._sweeper.directions)

    def _initialise(self) -> None:
        settings, parameters = self.settings, self.parameters
        seeds = settings.seed, settings.seed + (self._is_stanford << 63)
        parameters.draw(seeds, 0.5 / settings.dim, self._workers)
        if self._is_stanford:
            parameters.draw_biases(settings.seed, 0.5 / settings.dim)
        else:
            # Light cells give small gradients; this makes the rates hold for any x_max or matrix.
            lightness = min(1.0, max(1e-12, self._survey.mean_weight / _USUAL_WEIGHT))
            for scalars in parameters.scalars:
                scalars[:, [BIAS_SQUARES, VECTOR_SQUARES]] = lightness**2
            if settings.objective == "glove":  # so that dot products begin by learning PMI
                for scalars, sums in zip(
                    parameters.scalars, margins(self._counts.store, self._workers), strict=True
                ):
                    scalars[:, BIAS] = np.log(
                        sums / math.sqrt(sums.sum()), np.zeros_like(sums), where=sums > 0
                    )
        if self._anchors is not None:
            self._anchors.place(parameters, settings.hold)
        self.measure_start(self._anchors is not None)

    def measure_start(self, is_warm: bool) -> None:
        """Note the loss that training must not end above."""
        survey, negatives = self._survey, self.settings.negatives
        blank = survey.blank_loss
        biases = np.array([scalars[:, BIAS] for scalars in self.parameters.scalars])
        blank += float((survey.masses * biases**2).sum()) / survey.cells * (not is_warm)
        if self.settings.objective == "skipgram":
            blank = survey.mean_weight * (1 + negatives) * math.log(2)
        self._start_loss = max(blank, survey.mean_weight / 2, self._exact_loss() if is_warm else 0)

    def run_epoch(self, advance: Callable[[int], None] = lambda records: None) -> float:
        epoch, total = len(self.history), 0.0
        directions = self._sweeper.directions
        turn = self._state_checksum() if self._is_stanford else epoch
        is_fresh = self._is_stanford and self.parameters.scalars[WORD][:, BIAS_SQUARES].max() == 1
        for share, mirrored in product(pairwise(_WARM_UP if is_fresh else (0, 1)), directions):
            rule = self._rule((epoch + (mirrored + 0.5) / len(directions)) / self.epochs)
            report = advance if share[1] == 1 else lambda records: None
            total += self._sweeper.sweep(self._objective, rule, turn, mirrored, report, share)
        if self._anchors is not None and 0 < self.settings.hold < 1:
            self._anchors.pull(self.parameters, self.settings.hold)
        loss = total / self._counts.nnz
        self._check(loss)
        self.history.append(loss)
        return loss

    def _state_checksum(self) -> int:
        """What seeds an epoch's order under Stanford's rule. The order must change, or the vectors
        drift round with it; yet a run resumed from Stanford's files knows no epoch or seed."""
        return crc32(self.parameters.scalars[WORD][:, BIAS].tobytes()) >> 2

    def _rule(self, elapsed: float) -> Rule:
        rate = self.settings.learning_rate
        assert rate is not None
        if self._is_stanford:
            return Rule("stanford", rate, 1.0, self._clip)
        # In sparse rows, which cells are there says the most, and fast biases would absorb it.
        bias_rate = min(1.0, max(0.1, self._survey.breadth / 1000))
        bias_rate *= self.settings.objective == "glove"
        return Rule("fast", rate * (1 - elapsed), bias_rate * (1 - elapsed), _STEP_BOUND)

    def _exact_loss(self) -> float:
        objective = exact_objective(self.settings, self._survey, self._counts.store)
        return self._sweeper.measure(objective) / self._counts.nnz

    def _check(self, loss: float) -> None:
        # The added term, an error of 1 in every cell, keeps noise near a perfect fit from counting.
        ceiling = _CLIMB * min([self._start_loss, *self.history]) + self._survey.mean_weight / 2
        if not loss <= ceiling:
            raise self._diverged(f"the loss reached {loss:.4g}")

    def check_parameters(self) -> None:
        """The running loss does not see an epoch's last steps; call this before keeping them."""
        if not self.parameters.is_finite(self._workers):
            raise self._diverged("the vectors are no longer finite")
        is_suspect = len(self.history) == self.epochs and self.history[-1] > self._start_loss / 2
        if is_suspect and (loss := self._exact_loss()) > _MARGIN * self._start_loss:
            raise self._diverged(f"the loss ended at {loss:.4g}, above where it began")

    def _diverged(self, how: str) -> DivergenceError:
        rate = self.settings.learning_rate
        return DivergenceError(f"training diverged: {how}; use a learning_rate below {rate:g}")

    def model(self, last: bool = False) -> Model:
        """A copy of the current state. The `last` one is no copy, and ends the training."""
        parameters, workers, settings = self.parameters, self._workers, self.settings
        if last:
            vectors = list(workers.map(parameters.give_up_vectors, (WORD, CONTEXT)))
        else:
            vectors = [
                parameters.by_word(v[:, : settings.dim], workers) for v in parameters.vectors
            ]
        biases = [parameters.by_word(scalars[:, BIAS], workers) for scalars in parameters.scalars]
        arrays = vectors[WORD], vectors[CONTEXT], biases[WORD], biases[CONTEXT]
        counts = self._counts
        model = Model(counts.vocabulary, *arrays, self.history[:], settings, counts.settings)
        masses = self._survey.masses[:, parameters.geometry.slots]
        if self._anchors is None and not self._is_stanford and settings.objective == "glove":
            move_origin(model, masses, workers)
        for side in (WORD, CONTEXT):  # a word without cells is like no other word
            is_blank = masses[side] == 0
            if self._anchors is not None:
                is_blank[self._anchors.known] = False
            vectors[side][is_blank] = 0
        return model if self._anchors is None else self._anchors.joined(model)


class Epoch:
    """What `on_epoch` is given after each epoch."""

    def __init__(self, training: Training) -> None:
        self.number, self.loss = len(training.history), training.history[-1]
        self.stopped = False
        self._training: Training | None = training

    @cached_property
    def model(self) -> Model:
        """A copy of the model as it is now. Take it during the callback; it is yours to keep."""
        if self._training is None:
            raise FastGloveError("epoch.model must first be read during its callback")
        return self._training.model()

    def stop(self) -> None:
        """End the run after this epoch. Its checkpoint can still be resumed."""
        self.stopped = True

    def close(self) -> None:
        self._training = None
