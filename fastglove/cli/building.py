"""Commands that make things: train, count, vocab, merge and svd.

NumPy and the stages are imported lazily, so that `--help` is quick.
"""

from dataclasses import fields
from typing import Any

import click

import fastglove
from fastglove._runtime.words import printable
from fastglove.cli import options as shared
from fastglove.cli.options import Options, given, option
from fastglove.cli.terminal import show_progress
from fastglove.settings import SpectralSettings, TrainSettings
lazy from fastglove._io.folders import StoredFolder, check_output_folder
lazy from fastglove.cli.sources import Inputs
lazy from fastglove.counts.stages import CountRequest
lazy from fastglove.text.word_lists import read_words

_SMALL_CORPUS = 10_000_000  # tokens

inputs = click.argument("inputs", nargs=-1, required=True)


@click.command()
@click.argument("inputs", nargs=-1)
@shared.output("The model's folder.")
@shared.recipe
@shared.declared(*(f.name for f in fields(TrainSettings) if f.name not in ("seed", "subsample")))
@option("--init", metavar="PATH", help="A model or a vector file to fine-tune.")
@option("--checkpoint", metavar="FOLDER", help="Keep the run here; the same command resumes it.")
@shared.counting
@shared.text
@shared.machine
def train(
    inputs: tuple[str, ...], output: str, checkpoint: str | None, quiet: bool, **options: Any
) -> None:
    """Train vectors on text, on saved counts, or on from a checkpoint.

    INPUTS are text files (also .gz, .bz2, .xz, .zst), folders or archives of them, or - for
    standard input. With --column or --item they are tables: CSV, TSV, JSON lines or Parquet.
    """
    source, init = _source(inputs, output, "model", options), options.pop("init")
    with show_progress(quiet) as progress, source.client() as client:
        model = fastglove.Trainer(**given(options), **source.machine).fit(
            source.open(),
            init=init,
            checkpoint=checkpoint,
            output=output,
            progress=progress,
            client=client,
        )
    _announce(model, output, quiet)
    counts = model.vocabulary.counts
    is_plain = not (init or given(options, ("recipe", "objective", "optimizer", "subwords")))
    if is_plain and not quiet and counts is not None and counts.sum() < _SMALL_CORPUS:
        click.echo("tip: on a corpus this small, --best gives much better vectors", err=True)


@click.command()
@inputs
@shared.output("The counts' folder.")
@shared.counting
@shared.text
@shared.machine
def count(inputs: tuple[str, ...], output: str, quiet: bool, **options: Any) -> None:
    """Count co-occurrences once, to train on many times."""
    source = _source(inputs, output, "counts", options)
    asked, counts = given(options), source.open()
    if isinstance(counts, fastglove.Corpus):
        with show_progress(quiet) as progress, source.client() as client:
            counts = fastglove.count(
                counts, client=client, progress=progress, **asked, **source.machine
            )
    else:
        counts = fastglove.Cooccurrences.load(counts) if isinstance(counts, str) else counts
        vocabulary = asked.pop("vocabulary", None)
        CountRequest(asked, vocabulary).check(counts)
    _save(counts, output, quiet)


@click.command()
@inputs
@shared.output("The vocabulary's folder.")
@option("--min-count", default=1, help="Leave out rarer words. To be merged, they need them all.")
@shared.text
@shared.machine
def vocab(
    inputs: tuple[str, ...], output: str, min_count: int, quiet: bool, **options: Any
) -> None:
    """Count every word, for use with --vocabulary."""
    count_words, corpus = fastglove.count_words, shared.take_corpus(inputs, options)
    check_output_folder(output, "vocabulary", corpus.source.paths())
    with show_progress(quiet) as progress:
        vocabulary = count_words(
            corpus, min_count=min_count, progress=progress, **shared.take_machine(options)
        )
    _save(vocabulary, output, quiet)


@click.command()
@inputs
@shared.output("The sum's folder.")
@option("--min-count", default=0, help="Leave out words that are rarer in the sum.")
@option("--weight", "weights", type=float, multiple=True, help="A factor for each of the counts.")
@shared.machine
def merge(
    inputs: tuple[str, ...],
    output: str,
    min_count: int,
    weights: tuple[float, ...],
    quiet: bool,
    **options: Any,
) -> None:
    """Add saved counts together, or saved vocabularies."""
    add, kind = fastglove.merge, StoredFolder(inputs[0], "counts", "vocabulary").kind
    for path in inputs:
        StoredFolder(path, kind)
    check_output_folder(output, kind, inputs)
    machine = shared.take_machine(options)
    if kind == "vocabulary":
        if weights:
            raise click.UsageError("--weight is for counts, and these are vocabularies")
        vocabularies = map(fastglove.Vocabulary.load, inputs)
        total: Any = fastglove.Vocabulary.merge(vocabularies, min_count, **machine)
    else:
        with show_progress(quiet) as progress:
            total = add(inputs, weights or None, min_count=min_count, progress=progress, **machine)
    _save(total, output, quiet)


@click.command()
@inputs
@shared.output("The vectors' folder.")
@shared.declared("dim", *(field.name for field in fields(SpectralSettings)))
@shared.counting
@shared.text_but_columns
@shared.headings
@shared.machine
def svd(inputs: tuple[str, ...], output: str, quiet: bool, **options: Any) -> None:
    """Make vectors by truncated SVD, from text or saved counts.

    Here --stop-words are counted like other words, and left out as columns.
    """
    svd, stop_path = fastglove.svd, options["stop_words"]
    options["stop_words"] = None
    stop_words = read_words(stop_path, options["encoding"], may_be_empty=True) if stop_path else []
    source = _source(inputs, output, "vectors", options)
    with show_progress(quiet) as progress, source.client() as client:
        asked: Options = given(options) | source.machine | {"stop_words": stop_words}
        vectors = svd(source.open(), client=client, progress=progress, **asked)
    _save(vectors, output, quiet)


def _source(inputs: tuple[str, ...], output: str, kind: str, options: Options) -> Inputs:
    source = Inputs(inputs, options)
    check_output_folder(output, kind, source.paths())
    return source


def _save(result: Any, output: str, quiet: bool) -> None:
    result.save(output)
    _announce(result, output, quiet)


def _announce(result: Any, output: str, quiet: bool) -> None:
    if not quiet:
        click.echo(printable(f"saved {output}: {repr(result)[1:-1]}"), err=True)
