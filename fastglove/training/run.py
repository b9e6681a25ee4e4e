"""A training run: its start, its epochs, and the model that it ends in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

from fastglove._runtime.errors import DivergenceError, InputError
from fastglove._runtime.progress import ProgressCallback
from fastglove._runtime.resources import Budget, Resources
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.model import Model
from fastglove.training.blending import blend
from fastglove.training.finetuning import Anchors
from fastglove.training.objectives import GLOVE, Objective
from fastglove.training.parameters import BIAS, CONTEXT, WORD, Parameters
from fastglove.training.recipe import Recipe
from fastglove.training.sweeps import Sweeper, Target
from fastglove.training.tying import make_tie, unbalance

_MARGIN = 1.25  # over the starting loss, which is an estimate
_CLIMB = 4  # times the best loss so far


@dataclass(frozen=True)
class _Phase:
    objective: Objective
    target: Target
    epochs: int
    rate: float


class Training:
    """Any epochs of warm-up, and then those of the objective, which `history` records."""

    def __init__(self, counts: Cooccurrences, recipe: Recipe, workers: Workers) -> None:
        if not counts.nnz:
            raise InputError("the counts have no nonzero cell to train on")
        objective, optimizer, store = recipe.objective, recipe.optimizer, counts.store
        settings = recipe.settings
        if counts.settings is not None and counts.settings.subsample:  # they are thinned already
            settings = replace(settings, subsample=0.0)
        self._counts, self._workers, self._optimizer = counts, workers, optimizer
        self._weights = weights = objective.weigh(counts, settings, workers)
        self.settings = settings = recipe.settled(settings, weights, counts)
        self.epochs, self.warmup = settings.epochs or 0, settings.warmup or 0
        self.history: list[float] = []
        self.warmed = 0

        threshold = optimizer.threshold(weights, settings)
        target = objective.target(settings, weights, store, threshold)
        self._main = self._first = _Phase(
            objective, target, self.epochs, settings.learning_rate or 0
        )
        if self.warmup:
            schedule = GLOVE.schedule(
                weights, len(counts.words), replace(settings, epochs=self.warmup)
            )
            self._first = _Phase(
                GLOVE, GLOVE.target(settings, weights, store, threshold), *schedule
            )

        self.parameters = Parameters(store.geometry, settings.dim, optimizer.per_coordinate)
        self._sweeper = Sweeper(store, self.parameters, settings.seed, workers)
        self._tie = make_tie(self.parameters, weights) if settings.tied else None
        self._directions = (False,) if settings.tied else self._sweeper.directions
        self.records_per_epoch = len(store) * len(self._directions)
        optimizer.start(self.parameters, self._first.objective, weights, settings.seed, workers)
        blank = objective.starting_loss(settings, weights, self.parameters)
        self._start_loss = max(blank, weights.mean_weight / 2)
        self._anchors = None if recipe.start is None else Anchors(recipe.start, counts.words)
        if self._anchors is not None:
            self._anchors.place(self.parameters, settings.hold)
            self.note_warm_start()

    def note_warm_start(self) -> None:
        """Parameters from elsewhere may start from a higher loss than fresh ones."""
        self._start_loss = max(self._start_loss, self._exact_loss())

    def warm_up(self, advance: Callable[[int], None]) -> None:
        """One epoch. After the last, only the vectors are kept."""
        self._sweep(self._first, self.warmed, self.warmed, advance)
        self.warmed += 1
        if self.warmed == self.warmup:
            self._optimizer.reset_accumulators(self.parameters, self._weights)
            for scalars in self.parameters.scalars:
                scalars[:, BIAS] = 0

    def run_epoch(self, advance: Callable[[int], None] = lambda records: None) -> float:
        epoch, hold = len(self.history), self.settings.hold
        loss = self._sweep(self._main, epoch, self.warmup + epoch, advance)
        if self._anchors is not None and 0 < hold < 1:
            self._anchors.pull(self.parameters, hold)
        self._check(loss)
        self.history.append(loss)
        return loss

    def _sweep(
        self, phase: _Phase, epoch: int, number: int, advance: Callable[[int], None]
    ) -> float:
        """The mean loss of one `epoch` of a phase, which is that `number` of the whole run."""
        sweeper, directions, total = self._sweeper, self._directions, 0.0
        sweeper.seed, number, shares = self._optimizer.order(
            self.parameters, self.settings.seed, number
        )
        bias_rate = phase.objective.bias_rate(self._weights)
        for share, mirrored in product(shares, directions):
            elapsed = (epoch + (mirrored + 0.5) / len(directions)) / phase.epochs
            rule = replace(self._optimizer.rule(phase.rate, bias_rate, elapsed), tie=self._tie)
            report = advance if share[1] == 1 else lambda records: None
            total += sweeper.sweep(phase.target, rule, number, mirrored, report, share)
        return total * len(sweeper.directions) / len(directions) / self._counts.nnz

    def _exact_loss(self) -> float:
        target = self._main.objective.target(self.settings, self._weights, self._counts.store, 0)
        return self._sweeper.measure(target) / self._counts.nnz

    def _check(self, loss: float) -> None:
        # The added term, an error of 1 in every cell, keeps noise near a perfect fit from counting.
        ceiling = _CLIMB * min([self._start_loss, *self.history]) + self._weights.mean_weight / 2
        if not loss <= ceiling:
            raise self._diverged(f"the loss reached {loss:.4g}")

    def check_parameters(self) -> None:
        """The running loss does not see an epoch's last steps; call this before keeping them."""
        if not self.parameters.is_finite(self._workers):
            raise self._diverged("the vectors are no longer finite")
        is_suspect = (
            len(self.history) == self.epochs and self.history[-1] > self._start_loss / _MARGIN
        )
        if is_suspect and (loss := self._exact_loss()) > _MARGIN * self._start_loss:
            raise self._diverged(f"the loss ended at {loss:.4g}, above where it began")

    def _diverged(self, how: str) -> DivergenceError:
        rate = self.settings.learning_rate
        return DivergenceError(f"training diverged: {how}; use a learning_rate below {rate:g}")

    def model(
        self, resources: Resources, progress: ProgressCallback | None = None, last: bool = False
    ) -> Model:
        """A copy of the current state. The `last` one is no copy, and ends the training.
        `resources` are what the counts leave."""
        settings, store, workers = self.settings, self._counts.store, self._workers
        side = self.parameters.vectors[WORD].nbytes
        model = self._fitted(last, is_tight=resources.memory < 6 * side)
        if not model.is_plain:
            model.vectors = model.summed(workers)
        if settings.blend:
            blend(model.vectors.matrix, settings.blend, store, self._weights, workers)
        if self._anchors is not None:
            model = self._anchors.joined(model)
        if settings.subwords:
            held = resources.held + 3 * model.word_vectors.nbytes
            model.vectors = model.vectors.with_subwords(
                threads=resources.threads,
                memory=Budget(resources.memory + resources.held, held),
                progress=progress,
            )
        return model

    def _fitted(self, last: bool, is_tight: bool) -> Model:
        parameters, workers, settings = self.parameters, self._workers, self.settings
        if last and is_tight:  # no extra memory, but only a thread a side
            word, context = workers.map(parameters.release_vectors, (WORD, CONTEXT))
        else:
            word, context = (
                parameters.copy_vectors(side, last, workers) for side in (WORD, CONTEXT)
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
            objective=self._main.objective,
        )
        if settings.tied:
            unbalance(model, self._main.objective.stretch, workers)
        masses = self._weights.masses[:, parameters.geometry.slots]
        is_blank = masses == 0  # a word without cells is like no other word
        if self._anchors is not None:
            is_blank[:, self._anchors.known] = False
        elif self._optimizer.finishes:
            self._main.objective.finish(model, masses, workers)
        word[is_blank[WORD]] = context[is_blank[CONTEXT]] = 0
        return model
