"""A large real corpus under a budget: python -m benchmarks.scale FOLDER REFERENCE

FOLDER holds raw text in many files, of which a 25th, a fifth and then all are trained on. Costs are
CPU time, and are compared with those of the REFERENCE corpus under the same settings.
"""

import resource
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import click
import numpy as np

import fastglove
from fastglove import trainer
from fastglove._runtime.resources import format_size, parse_size
from fastglove.cli.options import process_budget
from fastglove.cli.terminal import print_table
from fastglove.counts.machines import ThisMachine

MOST_RATIO = 1.3


class Run(NamedTuple):
    tokens: int
    words: int
    cells: int
    on_disk: float  # the share of the counts
    epochs: int
    seconds: Counter[str]
    peak: int

    @property
    def per_token(self) -> float:
        return 1e9 * (self.seconds.total() - self.seconds["training"]) / self.tokens

    @property
    def per_cell(self) -> float:
        return 1e9 * self.seconds["training"] / (self.cells * self.epochs)


def measure(paths: list[Path], settings: dict[str, Any]) -> Run:
    """From text to a model, as `fastglove train` does it."""
    seconds, stage, since, found = Counter[str](), "reading", time.process_time(), {}

    def enter(name: str) -> None:
        nonlocal stage, since
        seconds[stage] += (now := time.process_time()) - since
        stage, since = name, now

    def train(counts: fastglove.Cooccurrences, *rest: Any, real: Any = trainer.train) -> Any:
        store = counts.store
        found.update(words=len(counts.words), cells=counts.nnz)
        found.update(on_disk=1 - store.memory / (8 * len(store)))
        enter("training")
        return real(counts, *rest)

    def read(self: Any, corpus: Any, real: Any = ThisMachine.read) -> Any:
        found.update(tokens=(text := real(self, corpus)).tokens)
        enter("choosing")
        return text

    def follow(report: fastglove.Progress) -> None:
        if report.stage in ("counting", "merging"):
            enter(report.stage)

    settings = settings | {"memory": process_budget(settings["memory"])}
    with patch.object(trainer, "train", train), patch.object(ThisMachine, "read", read):
        corpus = fastglove.Corpus(paths, prose=True, errors="replace")
        model = fastglove.Trainer(**settings).fit(corpus, progress=follow)
    enter("")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return Run(**found, epochs=len(model.history), seconds=seconds, peak=peak)


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.argument("reference", type=Path)
@click.option("--memory", default="4GB", show_default=True)
@click.option("--dim", default=300, show_default=True)
@click.option("--epochs", type=int, help="By default, as many as each corpus would get.")
@click.option("--threads", type=int)
def scale(folder: Path, reference: Path, **settings: Any) -> None:
    paths = list(map(Path, fastglove.Corpus(folder).source.paths()))

    def run(paths: list[Path]) -> Run:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # for its own peak memory
            return pool.submit(measure, paths, settings).result()

    usual = run([reference])
    runs = [run(paths[::share]) for share in (25, 5, 1)]
    stages = ["reading", "choosing", "counting", "merging", "training"]
    rows = [["tokens", "words", "cells", "on disk", "peak", "epochs", *(f"{s} s" for s in stages)]]
    rows[0] += ["ns a token", "ns a cell"]
    for each in (usual, *runs):
        sizes = [f"{n:,}" for n in each[:3]] + [f"{each.on_disk:.0%}", format_size(each.peak)]
        times = [*(each.seconds[stage] for stage in stages), each.per_token, each.per_cell]
        rows.append([*sizes, str(each.epochs), *(f"{value:.1f}" for value in times)])
    print_table(rows, left=0)

    measures = [(r.tokens, r.cells, r.seconds["training"] / r.epochs) for r in runs]
    cells, epoch = np.polyfit(np.log(measures)[:, 0], np.log(measures)[:, 1:], 1)[0]
    last = runs[-1]
    token_ratio, cell_ratio = last.per_token / usual.per_token, last.per_cell / usual.per_cell
    checks = {
        f"cells grow as tokens ** {cells:.2f}": 0.7 <= cells <= 0.9,
        f"an epoch's time grows as tokens ** {epoch:.2f}": epoch <= 0.9,
        f"the peak is {format_size(last.peak)}": last.peak <= parse_size(settings["memory"]),
        f"a token costs {token_ratio:.2f} times the reference's": token_ratio <= MOST_RATIO,
        f"a cell costs {cell_ratio:.2f} times the reference's": cell_ratio <= MOST_RATIO,
    }
    for claim, holds in checks.items():
        click.echo(f"{'ok    ' if holds else 'MISSED'} {claim}")
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    scale()
