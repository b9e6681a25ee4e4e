"""From text to saved vectors on many threads: python -m benchmarks.cores CORPUS

Numbers of threads that this machine has cores for are measured. All are also projected: the job is
planned for that many threads, its tasks are timed one by one, and those times are replayed together
with the caller's own work and the time under the GIL. Start-up is left out of both.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import fastglove
from fastglove._runtime.resources import resolve_threads
from fastglove.cli.terminal import print_table

from .corpora import corpus_or_demo
from .replay import Replay

_NEXT_STAGE = {"reading": "vocabulary", "counting": "set-up", "training": "finishing"}
_THREADS = (2, 4, 8, 16, 32, 64, 128)


def run_job(
    corpus: Any, threads: int, settings: dict[str, Any], enter: Callable[[str], None] = len
) -> None:
    def follow(report: fastglove.Progress) -> None:
        is_over = report.done == report.total
        enter(_NEXT_STAGE.get(report.stage, "set-up") if is_over else report.stage)

    with tempfile.TemporaryDirectory() as scratch:
        model = fastglove.Trainer(threads=threads, **settings).fit(corpus, progress=follow)
        enter("saving")
        model.save(Path(scratch, "model"))
        enter("clearing up")


def replayed(corpus: Any, threads: int, settings: dict[str, Any]) -> Replay:
    replay = Replay()
    with replay.running():
        run_job(corpus, threads, settings, replay.enter)
    del replay.stages["clearing up"]
    return replay


@click.command(help=__doc__)
@click.argument("corpus", required=False)
@click.option("--threads", "counts", multiple=True, default=_THREADS, help="May be repeated.")
@click.option("--objective", default="glove", show_default=True)
@click.option("--window", default=15, show_default=True)
@click.option("--dim", default=100, show_default=True)
@click.option("--tokenizer")
@click.option("--raw", is_flag=True, help="Read it as prose, and replace bad bytes.")
@click.option("--stages", is_flag=True, help="Show each projection stage by stage.")
def cores(
    corpus: str | None,
    counts: list[int],
    tokenizer: str | None,
    raw: bool,
    stages: bool,
    **settings: Any,
) -> None:
    reading: dict[str, Any] = {"prose": True, "errors": "replace"} if raw else {}
    with tempfile.TemporaryDirectory() as scratch:
        text = fastglove.Corpus(
            corpus_or_demo(corpus, Path(scratch)), tokenizer=tokenizer, **reading
        )
        run_job([["warm", "up"] * 9], 1, settings)

        def measured(threads: int, clock: Callable[[], float]) -> float:
            ends, start = {}, clock()
            run_job(text, threads, settings, lambda stage: ends.update({stage: clock()}))
            return ends["clearing up"] - start

        alone = measured(1, time.process_time)
        rows = [["threads", "", "seconds", "speed-up", "serial", "under the GIL"]]
        rows.append(["1", "measured", f"{alone:.2f}", "1.0", "", ""])
        for threads in counts:
            if threads <= resolve_threads(None):
                seconds = measured(threads, time.perf_counter)
                rows.append([str(threads), "measured", f"{seconds:.2f}", f"{alone / seconds:.1f}"])
                rows[-1] += "", ""
            parts = replayed(text, threads, settings).stages
            sums = [
                sum(getattr(part, name) for part in parts.values())
                for name in ("projected", "serial", "under_gil")
            ]
            rows.append([str(threads), "projected", f"{sums[0]:.2f}", f"{alone / sums[0]:.1f}"])
            rows[-1] += (f"{seconds / alone:.1%}" for seconds in sums[1:])
            for name, part in parts.items() if stages else ():
                gain = (part.serial + part.tasks) / part.projected
                rows.append(["", name, f"{part.projected:.3f}", f"{gain:.1f}"])
                rows[-1] += (f"{seconds / alone:.2%}" for seconds in (part.serial, part.under_gil))
    print_table(rows, left=2)
    click.echo(
        "Serial time and the tasks' time under the GIL are shares of the time on one thread.\n"
        "A projection is not a measurement: it assumes that memory keeps up, and that the GIL\n"
        "changes hands for free."
    )


if __name__ == "__main__":
    cores()
