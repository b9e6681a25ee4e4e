"""Commands that draw: plot and scaling."""

from typing import Any

import click

import fastglove
from fastglove import settings
from fastglove.cli import options as shared
from fastglove.cli.options import flag, option
from fastglove.cli.querying import suggesting, vectors_input
from fastglove.cli.studies import level
from fastglove.cli.terminal import print_json, print_table, show_progress
lazy from fastglove import plots
lazy from fastglove.scaling import measure_scaling

picture = shared.output("The picture: a .png or .svg file.")


@click.group()
def plot() -> None:
    """Draw a map of words, the loss curve, a heat map of counts, or similarities by group."""


@plot.command("map")
@vectors_input
@click.argument("words", nargs=-1)
@picture
@option("--neighbors", type=int, help="Add this many for each word.  [default: 20 for one word]")
@option("--pair", "pairs", nargs=2, multiple=True, default=(), metavar="A B", help="An arrow.")
def word_map(
    vectors: str,
    words: list[str],
    output: str,
    neighbors: int | None,
    pairs: list[tuple[str, str]],
    **reading: Any,
) -> None:
    """A labelled map of WORDS, their neighbours, and pairs."""
    plots.check_picture_path(output, [vectors])
    space = fastglove.Vectors.load(vectors, **reading)
    with suggesting(space.words):
        plots.save_figure(plots.word_map(space, words, neighbors=neighbors, pairs=pairs), output)


@plot.command("loss")
@click.argument("model")
@picture
def loss_curve(model: str, output: str) -> None:
    """A saved model's loss, epoch by epoch."""
    plots.check_picture_path(output, [model])
    plots.save_figure(plots.loss_curve(fastglove.load(model)), output)


@plot.command("counts")
@click.argument("counts")
@click.argument("words", nargs=-1)
@picture
def heat_map(counts: str, words: list[str], output: str) -> None:
    """A heat map of saved counts, among WORDS or the most frequent words."""
    plots.check_picture_path(output, [counts])
    loaded = fastglove.Cooccurrences.load(counts)
    with suggesting(loaded.words):
        plots.save_figure(plots.heat_map(loaded, words), output)


@plot.command("bands")
@click.argument("resamples")
@click.argument("word")
@click.argument("others", nargs=-1, required=True)
@picture
@level
def similarity_bands(
    resamples: str, word: str, others: list[str], output: str, level: float
) -> None:
    """WORD's similarity to OTHERS across the groups of saved resamples, with intervals."""
    plots.check_picture_path(output, [resamples])
    loaded = fastglove.Resamples.load(resamples)
    with suggesting(loaded.vocabulary.words):
        plots.save_figure(plots.similarity_bands(loaded, word, others, level), output)


@click.command()
@click.argument("inputs", nargs=-1, required=True)
@shared.output("Draw the log-log plot in this .png or .svg file.", required=False)
@flag("--skipgram", help="Also time an epoch of gensim's skip-gram.")
@option("--prefixes", default=settings.PREFIXES, help="How many prefixes to measure.")
@shared.declared("window", "min_count", "dim")
@shared.text
@shared.machine
@shared.as_json
def scaling(
    inputs: list[str], output: str | None, quiet: bool, as_json: bool, **options: Any
) -> None:
    """Measure how the cost of training grows with the corpus."""
    corpus = shared.take_corpus(inputs, options)
    if output is not None:
        plots.check_picture_path(output, corpus.source.paths())
    machine = shared.take_machine(options)
    with show_progress(quiet) as progress:
        result = measure_scaling(corpus, progress=progress, **machine, **options)
    if output is not None:
        plots.save_figure(plots.scaling_plot(result), output)
    if as_json:
        print_json(result.to_dict())
        return
    rows = [["tokens", "words", "nonzero cells", "window pairs", "count s", "epoch s", "gensim s"]]
    for p in result.prefixes:
        sizes = p.tokens, p.words, p.nonzero_cells, p.window_pairs
        times = p.count_seconds, p.epoch_seconds, p.skipgram_seconds or 0
        rows.append([*(f"{size:,}" for size in sizes), *(f"{time:.3f}" for time in times)])
    exponents = result.exponents.values()
    rows.append(["exponent", *(f"{value:.2f} ± {error:.2f}" for value, error in exponents)])
    print_table([row[: len(rows[-1])] for row in rows], left=0)
    if result.note:
        click.echo(result.note)
