"""One epoch: sweeps over the record store, on any number of threads (see _native/sweeps.pyx)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastglove._io.spool import MemoryArray
from fastglove._native.negatives import Noise
from fastglove._native.sweeps import Loss, Step, Sweep, Tie, TileMap, Workspace
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.threads import PerThread, Workers
from fastglove.store.records import RecordStore, StoredTiles
from fastglove.training.parameters import CONTEXT, WORD, Parameters

_RECORDS_PER_CALL = 1 << 22  # so that progress shows, yet threads seldom need the GIL


@dataclass(frozen=True)
class Target:
    """What a sweep minimises, and how it samples the cells."""

    loss: Loss
    x_max: float
    alpha: float
    threshold: float = 0.0  # cells of a lower weight are visited less often; 0 visits all
    power: float = 1.0  # of the ratio of the weights, which gives the chance
    noise: Sequence[Noise] | None = None  # skip-gram's negatives, for each direction
    scales: NDArray[np.float32] | None = None  # a count is multiplied by those of both its words


@dataclass(frozen=True)
class Rule:
    """How a sweep moves the parameters."""

    step: Step = Step.NONE
    rate: float = 0.0
    bias_rate: float = 0.0
    limit: float = 0.0  # the fast rule's bound on a step; Stanford's clip on a gradient
    tie: Tie | None = None  # joins the sides as the sweep ends


class Sweeper:
    def __init__(
        self, store: RecordStore, parameters: Parameters, seed: int, workers: Workers
    ) -> None:
        self._store, self._parameters, self.seed, self._workers = store, parameters, seed, workers
        self._buffers = PerThread(lambda: (Workspace(store.geometry.block_size), Buffer(np.uint64)))
        self._in_memory, held = TileMap(store.geometry.blocks), 0
        for stripe, segments in enumerate(store.stripes):
            for first_tile, starts, extent in segments:
                if isinstance(extent, MemoryArray):
                    self._in_memory.add(stripe, first_tile, starts, extent.array)
                    held += int(starts[-1] - starts[0])
        # Where one call a thread does it all, spare ones would only queue for the GIL.
        is_brief = held == len(store) <= workers.threads * _RECORDS_PER_CALL // 2
        self.calls_ahead = 1 if is_brief else 2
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
        parameters, workers = self._parameters, self._workers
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
            power=target.power,
            seed=self.seed,
            epoch=epoch,
            mirrored=mirrored,
            share=share,
            scales=target.scales,
            tie=rule.tie,
        )

        def work(_: bool) -> int:
            space, buffer = self._buffers.get()
            try:
                done, task = sweep.work(space, self._in_memory, _RECORDS_PER_CALL)
                if task is None:
                    return done
                if task + workers.threads < 2 * len(self._store.stripes):
                    for segment in self._segments(*sweep.tiles_of(task + workers.threads)):
                        segment.extent.read_ahead()
                for segment in self._segments(*sweep.tiles_of(task)):
                    for piece in segment.read(buffer):
                        workers.check()
                        sweep.train(space, task, *piece)
                    done += segment.size
                return done
            except BaseException:
                sweep.cancel()  # or the tasks behind this one would wait for ever
                raise

        try:
            for done in workers.map(work, iter(sweep.has_tasks, False), self.calls_ahead):
                advance(done)
        finally:
            sweep.cancel()
        return sweep.loss()

    def _segments(self, stripe: int, first: int, end: int) -> Iterator[StoredTiles]:
        """The stored tiles from `first` to `end`."""
        for first_tile, starts, extent in self._store.stripes[stripe]:
            skipped = max(first - first_tile, 0)
            if len(kept := starts[skipped : max(end - first_tile + 1, 0)]) > 1:
                yield StoredTiles(first_tile + skipped, kept, extent)
