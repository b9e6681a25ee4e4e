"""A training run: its start, its epochs, and the model that it ends in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

from fastglove._runtime.errors import DivergenceError, InputError, SettingError
from fastglove._runtime.resources import StrPath
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.memory import TrainingNeeds
from fastglove.model import Model
from fastglove.settings import TrainSettings
from fastglove.training.finetuning import Anchors, Start
from fastglove.training.objectives import Objective, find_objective
from fastglove.training.optimizers import OPTIMIZERS, Optimizer
from fastglove.training.parameters import BIAS, CONTEXT, WORD, Parameters
from fastglove.training.sweeps import Sweeper

_MARGIN = 1.25  # over the starting loss, which is an estimate
_CLIMB = 4  # times the best loss so far


@dataclass(frozen=True)
class Recipe:
    """Everything but the counts that shapes a model."""

    settings: TrainSettings
    objective: Objective
    optimizer: Optimizer
    start: Start | None = None

    @classmethod
    def of(cls, settings: TrainSettings, start: Start | None = None) -> "Recipe":
        objective, optimizer = find_objective(settings.objective), OPTIMIZERS[settings.optimizer]
        if objective.loss not in optimizer.losses:
            raise SettingError(f"optimizer {settings.optimizer} cannot train {objective.name}")
        subsample = objective.subsample
        if subsample is not None and settings.subsample is not None:
            subsample = settings.subsample
        settings = replace(settings, objective=objective.name, subsample=subsample or 0.0)
        return cls(settings, objective, optimizer, start)

    def needs(self, is_watched: bool = False, output: StrPath | None = None) -> TrainingNeeds:
        dim, earlier = self.settings.dim, None if self.start is None else len(self.start.words)
        each = Parameters.bytes_per_word(dim, self.optimizer.per_coordinate)
        return TrainingNeeds(dim, each, 3 * is_watched, earlier, output)  # `epoch.model` is a copy


class Training:
    def __init__(self, counts: Cooccurrences, recipe: Recipe, workers: Workers) -> None:
        if not counts.nnz:
            raise InputError("the counts have no nonzero cell to train on")
        objective, optimizer, settings, store = (
            recipe.objective,
            recipe.optimizer,
            recipe.settings,
            counts.store,
        )
        if counts.settings is not None and counts.settings.subsample:  # they are thinned already
            settings = replace(settings, subsample=0.0)
        self._counts, self._workers = counts, workers
        self._objective, self._optimizer = objective, optimizer
        self._weights = weights = objective.weigh(counts, settings, workers)
        self.epochs, rate = optimizer.schedule(
            objective, weights, len(counts.words), settings.epochs
        )
        self._rate = settings.learning_rate or rate
        self.settings = replace(
            settings, epochs=self.epochs, learning_rate=self._rate, x_max=weights.x_max
        )
        self._target = objective.target(settings, weights, store, optimizer.threshold(weights))
        self.history: list[float] = []
        self.records_per_epoch = len(store) * (1 + store.symmetric)

        self.parameters = Parameters(store.geometry, settings.dim, optimizer.per_coordinate)
        optimizer.start(self.parameters, objective, weights, store, settings.seed, workers)
        blank = objective.starting_loss(settings, weights, self.parameters)
        self._start_loss = max(blank, weights.mean_weight / 2)
        self._anchors = None if recipe.start is None else Anchors(recipe.start, counts.words)
        if self._anchors is not None:
            self._anchors.place(self.parameters, settings.hold)
            self.note_warm_start()

    def note_warm_start(self) -> None:
        """Parameters from elsewhere may start from a higher loss than fresh ones."""
        self._start_loss = max(self._start_loss, self._exact_loss())

    def run_epoch(self, advance: Callable[[int], None] = lambda records: None) -> float:
        epoch, total, settings = len(self.history), 0.0, self.settings
        seed, number, shares = self._optimizer.order(self.parameters, settings.seed, epoch)
        sweeper = Sweeper(self._counts.store, self.parameters, seed, self._workers)
        bias_rate = self._objective.bias_rate(self._weights)
        for share, mirrored in product(shares, sweeper.directions):
            elapsed = (epoch + (mirrored + 0.5) / len(sweeper.directions)) / self.epochs
            rule = self._optimizer.rule(self._rate, bias_rate, elapsed)
            report = advance if share[1] == 1 else lambda records: None
            total += sweeper.sweep(self._target, rule, number, mirrored, report, share)
        if self._anchors is not None and 0 < settings.hold < 1:
            self._anchors.pull(self.parameters, settings.hold)
        loss = total / self._counts.nnz
        self._check(loss)
        self.history.append(loss)
        return loss

    def _exact_loss(self) -> float:
        store, settings = self._counts.store, self.settings
        target = self._objective.target(settings, self._weights, store, 0)
        return (
            Sweeper(store, self.parameters, settings.seed, self._workers).measure(target)
            / self._counts.nnz
        )

    def _check(self, loss: float) -> None:
        # The added term, an error of 1 in every cell, keeps noise near a perfect fit from counting.
        ceiling = _CLIMB * min([self._start_loss, *self.history]) + self._weights.mean_weight / 2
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
            word, context = workers.map(parameters.release_vectors, (WORD, CONTEXT))
        else:
            word, context = (
                parameters.by_word(v[:, : settings.dim], workers) for v in parameters.vectors
            )
        model = Model(
            self._counts.vocabulary,
            word,
            context,
            word_biases=parameters.by_word(parameters.scalars[WORD][:, BIAS], workers),
            context_biases=parameters.by_word(parameters.scalars[CONTEXT][:, BIAS], workers),
            history=self.history[:],
            settings=settings,
            counting=self._counts.settings,
            objective=self._objective,
        )
        masses = self._weights.masses[:, parameters.geometry.slots]
        is_blank = masses == 0  # a word without cells is like no other word
        if self._anchors is not None:
            is_blank[:, self._anchors.known] = False
        elif self._optimizer.finishes:
            self._objective.finish(model, masses, workers)
        word[is_blank[WORD]] = context[is_blank[CONTEXT]] = 0
        return model if self._anchors is None else self._anchors.joined(model)
