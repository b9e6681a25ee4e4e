"""One epoch: sweeps over the record store, on any number of threads (see _native/sweeps.pyx)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastglove._native.sweeps import Loss, Noise, Step, Sweep, Workspace
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.threads import PerThread, Workers
from fastglove.store.records import RecordStore
from fastglove.training.parameters import CONTEXT, WORD, Parameters


@dataclass(frozen=True)
class Target:
    """What a sweep minimises, and how it samples the cells."""

    loss: Loss
    x_max: float
    alpha: float
    threshold: float = 0.0  # cells of a lower weight are visited less often; 0 visits all
    noise: Sequence[Noise] | None = None  # skip-gram's negatives, for each direction
    scales: NDArray[np.float32] | None = None  # a count is multiplied by those of both its words


@dataclass(frozen=True)
class Rule:
    """How a sweep moves the parameters."""

    step: Step = Step.NONE
    rate: float = 0.0
    bias_rate: float = 0.0
    limit: float = 0.0  # the fast rule's bound on a step; Stanford's clip on a gradient


class Sweeper:
    def __init__(
        self, store: RecordStore, parameters: Parameters, seed: int, workers: Workers
    ) -> None:
        self._store, self._parameters, self._seed, self._workers = store, parameters, seed, workers
        self._buffers = PerThread(lambda: (Workspace(store.geometry.block_size), Buffer(np.uint64)))
        # One stored triangle stands for both: a second sweep swaps words and contexts.
        self.directions = (False, True) if store.symmetric else (False,)

    def measure(self, target: Target) -> float:
        """The summed loss, with nothing moved."""
        return sum(self.sweep(target, Rule(), 0, mirrored) for mirrored in self.directions)

    def sweep(
        self,
        target: Target,
        rule: Rule,
        epoch: int,
        mirrored: bool,
        advance: Callable[[int], None] = lambda records: None,
        share: tuple[float, float] = (0, 1),
    ) -> float:
        """The summed loss of the visited cells, each taken just before its update."""
        store, parameters = self._store, self._parameters
        rows, columns = (CONTEXT, WORD) if mirrored else (WORD, CONTEXT)
        sweep = Sweep(
            parameters.simd,
            target.loss,
            rule.step,
            parameters.side(rows),
            parameters.side(columns),
            None if target.noise is None else target.noise[mirrored],
            dim=parameters.dim,
            rate=rule.rate,
            bias_rate=rule.bias_rate,
            limit=rule.limit,
            x_max=target.x_max,
            alpha=target.alpha,
            threshold=target.threshold,
            seed=self._seed,
            epoch=epoch,
            mirrored=mirrored,
            share=share,
            scales=target.scales,
        )
        order = sweep.stripe_order()

        def train(turn: int) -> None:
            space, buffer = self._buffers.get()
            stripe = order[turn]
            try:
                store.read_ahead(order[(turn + self._workers.threads) % len(order)])
                for piece in store.read(stripe, buffer):
                    self._workers.check()
                    sweep.train(space, turn, stripe, *piece)
            except BaseException:
                sweep.cancel()  # or the stripes behind this one would wait for ever
                raise

        try:
            for turn, _ in enumerate(self._workers.map(train, range(len(order)), ahead=4)):
                advance(store.stripe_sizes[order[turn]])
        finally:
            sweep.cancel()
        return sweep.loss()
