"""A training run: its start, its epochs, and the two sides that it ends in."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

from fastglove import tuning
from fastglove._runtime.errors import DivergenceError
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.finishing.sides import move_origin, unbalance
from fastglove.model import Model
from fastglove.training.finetuning import Anchors
from fastglove.training.objectives import GLOVE
from fastglove.training.parameters import BIAS, CONTEXT, WORD, Parameters
from fastglove.training.plan import Phase, Plan
from fastglove.training.sweeps import Sweeper, Target
from fastglove.training.tying import make_tie, negative_dimensions

_MARGIN = 1.25  # over the starting loss, which is an estimate
_CLIMB = 4  # times the best loss so far


class Training:
    """Any epochs of warm-up, and then those of the objective, which `history` records."""

    def __init__(
        self, counts: Cooccurrences, plan: Plan, resources: Resources, workers: Workers
    ) -> None:
        """`resources` are what the counts leave."""
        plan, weights = plan.settled(counts, workers)
        settings, optimizer, store = plan.settings, plan.optimizer, counts.store
        self.counts, self.weights, self.workers = counts, weights, workers
        self.settings, self.resources, self._optimizer = settings, resources, optimizer
        self._first, self._main = plan.phases(weights)
        self.warmup, self.epochs = self._first.epochs, self._main.epochs
        self.history: list[float] = []
        self.warmed = 0
        self._targets = {
            phase: self._target(phase, phase.threshold) for phase in (self._first, self._main)
        }

        self.parameters = Parameters(store.geometry, settings.dim, optimizer.per_coordinate)
        self._sweeper = Sweeper(store, self.parameters, settings.seed, workers)
        self._tie = make_tie(self.parameters, weights) if settings.tied else None
        self._directions = (False,) if settings.tied else self._sweeper.directions
        self.records_per_epoch = len(store) * len(self._directions)
        first = self._first if self.warmup else self._main
        optimizer.start(self.parameters, first.objective, weights, settings.seed, workers)
        blank = plan.objective.starting_loss(settings, weights, self.parameters)
        self._start_loss = max(blank, weights.mean_weight / 2)
        self.anchors = None
        if plan.start is not None:
            least = counts.settings.min_count if counts.settings else 1
            self.anchors = Anchors(plan.start, counts.vocabulary, settings.hold, least)
            self.anchors.place(self.parameters, str(settings.objective))
            self.note_warm_start()

    def _target(self, phase: Phase, threshold: float) -> Target:
        return phase.objective.target(self.settings, self.weights, self.counts.store, threshold)

    def note_warm_start(self) -> None:
        """Parameters from elsewhere may start from a higher loss than fresh ones."""
        self._start_loss = max(self._start_loss, self._exact_loss())

    def warm_up(self, advance: Callable[[int], None]) -> None:
        """One epoch. After the last, only the vectors are kept."""
        self._sweep(self._first, self.warmed, self.warmed, advance)
        self.warmed += 1
        if self.warmed == self.warmup:
            self._optimizer.reset_accumulators(self.parameters, self.weights)
            self._main.objective.take_over(self.parameters)

    def run_epoch(self, advance: Callable[[int], None] = lambda records: None) -> float:
        epoch = len(self.history)
        loss = self._sweep(self._main, epoch, self.warmup + epoch, advance)
        self._check(loss)
        self.history.append(loss)
        return loss

    def _sweep(
        self, phase: Phase, epoch: int, number: int, advance: Callable[[int], None]
    ) -> float:
        """The mean loss of one `epoch` of a phase, which is that `number` of the whole run."""
        sweeper, directions, total = self._sweeper, self._directions, 0.0
        sweeper.seed, number, shares = self._optimizer.order(
            self.parameters, self.settings.seed, number
        )
        for share, mirrored in product(shares, directions):
            elapsed = (epoch + (mirrored + 0.5) / len(directions)) / phase.epochs
            rule = self._optimizer.rule(phase.rate, phase.bias_rate, elapsed)
            rule = replace(rule, tie=self._tie)
            report = advance if share[1] == 1 else lambda records: None
            total += sweeper.sweep(self._targets[phase], rule, number, mirrored, report, share)
        return total * len(sweeper.directions) / len(directions) / self.counts.nnz

    def _exact_loss(self) -> float:
        return self._sweeper.measure(self._target(self._main, 0)) / self.counts.nnz

    def _check(self, loss: float) -> None:
        # The added term, an error of 1 in every cell, keeps noise near a perfect fit from counting.
        ceiling = _CLIMB * min([self._start_loss, *self.history]) + self.weights.mean_weight / 2
        if not loss <= ceiling:
            raise self._diverged(f"the loss reached {loss:.4g}")

    def check_parameters(self) -> None:
        """The running loss does not see an epoch's last steps; call this before keeping them."""
        if not self.parameters.is_finite(self.workers):
            raise self._diverged("the vectors are no longer finite")
        is_suspect = (
            len(self.history) == self.epochs and self.history[-1] > self._start_loss / _MARGIN
        )
        if is_suspect and (loss := self._exact_loss()) > _MARGIN * self._start_loss:
            raise self._diverged(f"the loss ended at {loss:.4g}, above where it began")

    def _diverged(self, how: str) -> DivergenceError:
        rate = self.settings.learning_rate
        return DivergenceError(f"training diverged: {how}; use a learning_rate below {rate:g}")

    def model(self, last: bool = False) -> Model:
        """A copy of the current state, unfinished. The `last` one ends the training."""
        parameters, workers, settings = self.parameters, self.workers, self.settings
        if last and self.resources.memory < 6 * parameters.vectors[WORD].nbytes:
            # In place, which takes no memory, but has work for only two threads.
            word, context = workers.map(parameters.release_vectors, (WORD, CONTEXT))
        else:
            word, context = (
                parameters.copy_vectors(side, last, workers) for side in (WORD, CONTEXT)
            )
        biases = [parameters.by_word(side[:, BIAS], workers) for side in parameters.scalars]
        if settings.tied:
            at = negative_dimensions(settings.dim)
            unbalance(word[:, at], context[:, at], tuning.STRETCH[str(settings.objective)], workers)
        masses = self.weights.masses[:, parameters.geometry.slots]
        is_blank = masses == 0  # a word without cells is like no other word
        if self.anchors is not None:
            is_blank[:, self.anchors.known] = False
        elif self._optimizer.is_adaptive and self._main.objective is GLOVE:
            move_origin([word, context], biases, masses, workers)
        word[is_blank[WORD]] = context[is_blank[CONTEXT]] = 0
        made = self.history[:], settings, self.counts.settings, self._main.objective
        return Model(self.counts.vocabulary, word, context, biases[WORD], biases[CONTEXT], *made)
