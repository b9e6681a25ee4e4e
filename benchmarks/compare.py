"""Time, peak memory, loss and scores of fastglove and its peers, side by side."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

import click

import fastglove
from fastglove._runtime.resources import format_size
from fastglove.cli.terminal import print_table

from . import systems
from .corpora import corpus_or_demo
from .peers import PEERS
from .systems import Job, Outcome

_GENSIM_SETS = ("questions-words.txt", "simlex999.txt", "wordsim353.tsv")


def contenders(job: Job) -> Iterator[tuple[str, Callable[[], Outcome] | str]]:
    """Each system's name, with how to run it or why it is absent."""
    train = partial(systems.run_fastglove, job, "train")
    window = ("--window", job.window)
    for flags in (
        window,
        (),
        ("--best",),
        ("--subwords",),
        ("--objective", "skipgram"),
        (*window, "--optimizer", "stanford"),
    ):
        yield " ".join(map(str, ("fastglove train", *flags))), partial(train, *flags)
    yield "fastglove svd", partial(systems.run_fastglove, job, "svd")
    for folder in os.environ.get("STANFORD_BIN", "").split(os.pathsep):
        tools = Path(folder).resolve()
        if folder and (tools / "glove").is_file():
            yield f"Stanford tools ({tools.name})", partial(systems.run_stanford, job, tools)
        else:
            yield "Stanford tools", "set STANFORD_BIN to the folder of the four built tools"
    for name, peer in PEERS.items():
        run = partial(systems.run_python_peer, job, name, peer.window or job.window, peer.epochs)
        yield name, run if find_spec(peer.module) else f"pip install {peer.install}"


@click.command(help=__doc__)
@click.argument("corpus", required=False)
@click.option(
    "--eval", "sets", multiple=True, help="An evaluation file.  [default: gensim's three]"
)
@click.option("--dim", default=100, show_default=True)
@click.option("--window", default=15, show_default=True, help="Of the GloVe systems.")
@click.option("--threads", default=2, show_default=True)
@click.option("--peer-epochs", type=int, help="Run only this many, and extrapolate the time.")
@click.option("--only", multiple=True, help="Run only systems whose names hold this.")
def compare(corpus: str | None, sets: list[str], only: list[str], **settings: int) -> None:
    if not sets and find_spec("gensim"):
        from gensim.test.utils import datapath

        sets = list(map(datapath, _GENSIM_SETS))
    rows = [
        ["system", "seconds", "ratio", "peak", "loss", *(Path(path).stem for path in sets), "mean"]
    ]
    notes, first = [], None
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(corpus_or_demo(corpus, Path(scratch)), Path(scratch), **settings)
        fastglove.count(job.corpus, window=job.window).save(job.folder / "counts")
        counts = fastglove.Cooccurrences.load(job.folder / "counts")
        for name, run in contenders(job):
            if only and not any(part in name for part in only):
                continue
            if isinstance(run, str):
                notes.append(f"{name}: absent ({run})")
                continue
            outcome = run()
            seconds = sum(outcome.stages.values())
            first = first or seconds
            stages = ", ".join(f"{stage} {took:.2f} s" for stage, took in outcome.stages.items())
            click.echo(f"{name}: {stages}", err=True)
            time = f"{seconds:.2f}" + " (extrapolated)" * outcome.is_extrapolated
            loss = f"{outcome.model.loss(counts):.4f}" if outcome.model else "-"
            vectors = outcome.vectors
            scores = [vectors and fastglove.evaluate(vectors, path).score for path in sets]
            scores.append(fmean(scores) if scores and None not in scores else None)
            shown = ["-" if score is None else f"{score:.3f}" for score in scores]
            rows.append(
                [
                    name,
                    time,
                    f"{seconds / first:.1f}",
                    format_size(outcome.peak_bytes),
                    loss,
                    *shown,
                ]
            )
    print_table(rows, left=1)
    click.echo("\n".join(notes))


if __name__ == "__main__":
    compare()
