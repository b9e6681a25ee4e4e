"""What limits a run on many cores, and a projection from it: python -m benchmarks.cores CORPUS

One thread runs the job, and each stage's time is split into pool tasks and the rest.
"""

import heapq
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click
import numpy as np
from numpy.typing import NDArray

import fastglove
from fastglove._runtime.threads import Workers
from fastglove.cli.terminal import print_table

from .corpora import corpus_or_demo


class StageClock:
    def __init__(self) -> None:
        self.total: Counter[str] = Counter()
        self.tasks: dict[str, list[float]] = {}
        self._stage, self._since = "reading", time.perf_counter()

    def enter(self, stage: str) -> None:
        now = time.perf_counter()
        self.total[self._stage] += now - self._since
        self._stage, self._since = stage, now

    def follow(self, report: fastglove.Progress) -> None:
        after = {"reading": "vocabulary", "counting": "set-up", "training": "finishing"}
        self.enter(
            after.get(report.stage, "set-up") if report.done == report.total else report.stage
        )

    def map(
        self, task: Callable[[Any], Any], items: Iterable[Any], ahead: int = 0
    ) -> Iterator[Any]:
        for item in items:
            start = time.perf_counter()
            result = task(item)
            self.tasks.setdefault(self._stage, []).append(time.perf_counter() - start)
            yield result


def schedule_speedup(tile_sizes: NDArray[np.int64], threads: int) -> float:
    """Of one sweep, if a tile's time follows its records and waits for the stripe before it."""
    free_at, done = [0.0] * threads, np.zeros(len(tile_sizes))
    for stripe in np.random.default_rng(0).permutation(tile_sizes).tolist():
        now = heapq.heappop(free_at)
        for tile, size in enumerate(stripe):
            now = done[tile] = max(now, done[tile]) + size
        heapq.heappush(free_at, now)
    return float(tile_sizes.sum() / max(free_at))


@click.command(help=__doc__)
@click.argument("corpus", required=False)
@click.option("--threads", default=32, show_default=True, help="To project to.")
def cores(corpus: str | None, threads: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = corpus_or_demo(corpus, Path(scratch))
        tile_sizes = fastglove.count(path, window=15).store.tile_sizes()
        clock = StageClock()
        with patch.object(Workers, "map", clock.map):
            model = fastglove.Trainer(window=15, threads=1).fit(path, progress=clock.follow)
        clock.enter("saving")
        model.save(Path(scratch, "model"))
    clock.enter("start-up")
    subprocess.run(
        [sys.executable, "-c", "import fastglove.cli.main, fastglove.trainer"], check=True
    )
    clock.enter("")

    by_stripe = schedule_speedup(tile_sizes, threads)
    rows, projected = [["stage", "one thread", "serial", "share", f"projected to {threads}"]], 0.0
    for stage, seconds in clock.total.items():
        tasks = sum(clock.tasks.get(stage, []))
        parallel = tasks / (by_stripe if stage in ("counting", "training") else threads)
        serial = seconds - tasks
        projected += serial + parallel
        times = (
            f"{seconds:.3f}",
            f"{serial:.3f}",
            f"{serial / seconds:.0%}",
            f"{serial + parallel:.3f}",
        )
        rows.append([stage, *times])
    print_table(rows, left=1)
    click.echo(
        f"The tile schedule allows {by_stripe:.1f} times one thread on {threads} threads, and "
        f"{schedule_speedup(tile_sizes, len(tile_sizes)):.1f} on any number.\n"
        f"Projection, not a measurement: {projected:.2f} s on {threads} threads, from "
        f"{clock.total.total():.2f} s on one. It assumes that memory bandwidth keeps up."
    )


if __name__ == "__main__":
    cores()
