"""Running a job that was planned for many threads on this one, against a simulated clock."""

import heapq
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any
from unittest.mock import patch
from weakref import WeakKeyDictionary

import numpy as np

from fastglove._runtime import threads
from fastglove._runtime.threads import Workers
from fastglove.training.sweeps import Sweeper

_SECONDS_PER_SAMPLE = 0.0005


@dataclass
class Stage:
    """Seconds of CPU time, but for `elapsed`, which is on the simulated clock."""

    serial: float = 0.0
    tasks: float = 0.0
    elapsed: float = 0.0
    samples: int = 0
    samples_with_gil: int = 0

    @property
    def under_gil(self) -> float:
        return self.tasks * self.samples_with_gil / max(1, self.samples)

    @property
    def projected(self) -> float:
        """No number of threads shortens what holds the GIL, or what the caller does itself."""
        return max(self.elapsed, self.serial + self.under_gil)


@cache
def _gil() -> Any:
    import_module("pyximport").install()
    return import_module("benchmarks.gil")


@cache
def _seconds_to_hand_over() -> float:
    """What a real pool spends on a task beside the task itself."""
    start = time.process_time()
    with Workers(2) as workers:
        workers.run(abs, range(2000))
    return (time.process_time() - start) / 2000


def sweep_speedup(tile_sizes: np.ndarray, threads: int) -> float:
    """Under the schedule in _native/sweeps.pyx, if a tile's time follows its records."""
    stripes, blocks = np.random.default_rng(0).permutation(tile_sizes).tolist(), len(tile_sizes)
    free_at, rows_left_at, columns_left_at = [0.0] * threads, [0.0] * blocks, [0.0] * blocks
    for task in range(2 * blocks):
        is_second, turn = divmod(task, blocks)
        now = max(heapq.heappop(free_at), columns_left_at[turn])
        for tile in range(blocks - 1 - turn) if is_second else range(blocks - 1 - turn, blocks):
            now = rows_left_at[tile] = max(now, rows_left_at[tile]) + stripes[turn][tile]
        columns_left_at[turn] = now
        heapq.heappush(free_at, now)
    return float(tile_sizes.sum() / max(free_at))


class Replay:
    """Each task runs as it is submitted, and is booked on the simulated thread that is free first.
    It has that thread's tables and buffers. Waiting for it moves the caller's clock to its end."""

    def __init__(self) -> None:
        self.stages: dict[str, Stage] = defaultdict(Stage)
        self._stage, self._now, self._since, self._thread = self.stages["reading"], 0.0, 0.0, -1
        self._pools: WeakKeyDictionary[Workers, list[tuple[float, int]]] = WeakKeyDictionary()
        self._speedups: WeakKeyDictionary[Sweeper, float] = WeakKeyDictionary()
        self._is_sweeping, self._hand_over = False, _seconds_to_hand_over()

    @contextmanager
    def running(self) -> Iterator[None]:
        real = Sweeper.sweep
        _gil().listen()
        signal.setitimer(signal.ITIMER_REAL, _SECONDS_PER_SAMPLE, _SECONDS_PER_SAMPLE)
        try:
            with (
                patch.object(Workers, "submit", lambda pool, task: self._submit(pool, task)),
                patch.object(Sweeper, "sweep", lambda *a, **k: self._sweep(real, *a, **k)),
                patch.object(threads, "get_ident", lambda: self._thread),
            ):
                self._since = time.thread_time()
                yield
                self._book_serial()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def enter(self, stage: str) -> None:
        self._book_serial()
        self._stage = self.stages[stage]

    def _lap(self) -> float:
        before, self._since = self._since, time.thread_time()
        return self._since - before

    def _book_serial(self, tasks: int = 0) -> None:
        self._stage.serial += (seconds := self._lap() + tasks * self._hand_over)
        self._wait_until(self._now + seconds)

    def _wait_until(self, moment: float) -> None:
        self._stage.elapsed += max(0, moment - self._now)
        self._now = max(self._now, moment)

    def _sweep(self, real: Callable[..., float], sweeper: Sweeper, *args: Any, **kw: Any) -> float:
        """Native code shares out a sweep, so it is replayed from its tiles, not from its tasks."""
        threads, before = sweeper._workers.threads, self._stage.tasks
        self._book_serial(tasks=sweeper.calls_ahead * threads)  # a real pool is handed these too
        if sweeper not in self._speedups:
            self._speedups[sweeper] = sweep_speedup(sweeper._store.tile_sizes(), threads)
            self._lap()
        self._is_sweeping = True
        loss = real(sweeper, *args, **kw)
        self._is_sweeping = False
        self._wait_until(self._now + (self._stage.tasks - before) / self._speedups[sweeper])
        return loss

    def _submit(self, pool: Workers, task: Callable[[], Any]) -> Callable[[], Any]:
        self._book_serial(tasks=1)
        free = self._pools.setdefault(pool, [(0.0, n) for n in range(pool.threads)])
        free_at, self._thread = heapq.heappop(free)
        samples, held = _gil().so_far()
        result = task()
        seconds, after, stage = self._lap(), _gil().so_far(), self._stage
        stage.tasks += seconds
        stage.samples += after[0] - samples
        stage.samples_with_gil += after[1] - held
        end = max(self._now, free_at) + seconds * (not self._is_sweeping)
        heapq.heappush(free, (end, self._thread))
        self._thread = -1

        def wait() -> Any:
            self._book_serial()
            self._wait_until(end)
            return result

        return wait
