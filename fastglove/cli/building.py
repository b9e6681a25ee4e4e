"""Commands that make things: train, count, vocab, merge and svd.

NumPy and the stages are imported inside the commands, so that `--help` is quick.
"""

from typing import TYPE_CHECKING, Any

import click

import fastglove
from fastglove import settings
from fastglove._runtime.errors import InputError
from fastglove._runtime.progress import ProgressCallback
from fastglove._runtime.words import printable
from fastglove.cli import options as shared
from fastglove.cli.options import Options, given, option
from fastglove.cli.terminal import show_progress

if TYPE_CHECKING:
    from fastglove.cli.sources import Source
    from fastglove.counts.cooccurrences import Cooccurrences

inputs = click.argument("inputs", nargs=-1, required=True)


@click.command()
@click.argument("inputs", nargs=-1)
@shared.output("The model's folder.")
@shared.dim
@option("--objective", default="glove", type=settings.OBJECTIVES, help="What to minimise.")
@option("--optimizer", default="fast", type=settings.OPTIMIZERS, help="The AdaGrad rule.")
@option("--epochs", type=int, help="[default: by the objective and the size of the counts]")
@option("--learning-rate", type=float, help="[default: by the optimizer and the objective]")
@option("--x-max", type=float, help="The count of full weight.  [default: by the counts]")
@option("--alpha", default=settings.ALPHA, help="The power in a cell's weight.")
@option("--negatives", default=settings.NEGATIVES, type=float, help="Skip-gram's, for each pair.")
@option("--init", metavar="PATH", help="A model or a vector file to fine-tune.")
@option("--hold", default=settings.HOLD, help="How firmly --init's words stay: 0 free, 1 frozen.")
@option(
    "--tolerance", type=float, help="Stop when an epoch lowers the loss by less than this share."
)
@option("--checkpoint", metavar="FOLDER", help="Keep the run here; the same command resumes it.")
@shared.counting
@shared.text
@shared.machine
def train(
    inputs: tuple[str, ...], output: str, checkpoint: str | None, quiet: bool, **options: Any
) -> None:
    """Train vectors on text, on saved counts, or on from a checkpoint.

    INPUTS are text files (also .gz, .bz2, .xz, .zst), folders of them, or - for standard input.
    """
    trainer, source = fastglove.Trainer, _source(inputs, output, "model", options)
    init = options.pop("init")
    with show_progress(quiet) as progress, source.client() as client:
        model = trainer(**given(options), **source.machine).fit(
            source.open(),
            init=init,
            checkpoint=checkpoint,
            output=output,
            progress=progress,
            client=client,
        )
    _announce(model, output, quiet)


@click.command()
@inputs
@shared.output("The counts' folder.")
@shared.counting
@shared.text
@shared.machine
def count(inputs: tuple[str, ...], output: str, quiet: bool, **options: Any) -> None:
    """Count co-occurrences once, to train on many times."""
    source = _source(inputs, output, "counts", options)
    with show_progress(quiet) as progress:
        counts = _counts(source, given(options), {}, progress)
    _save(counts, output, quiet)


@click.command()
@inputs
@shared.output("The vocabulary's folder.")
@option("--min-count", default=1, help="Leave out rarer words. Pieces to merge need them all.")
@shared.text
@shared.machine
def vocab(
    inputs: tuple[str, ...], output: str, min_count: int, quiet: bool, **options: Any
) -> None:
    """Count every word, for use with --vocabulary."""
    from fastglove._runtime.stored import check_output_folder

    count_words, corpus = fastglove.count_words, shared.take_corpus(inputs, options)
    check_output_folder(output, "vocabulary", corpus.files())
    with show_progress(quiet) as progress:
        vocabulary = count_words(
            corpus, min_count=min_count, progress=progress, **shared.take_machine(options)
        )
    _save(vocabulary, output, quiet)


@click.command()
@inputs
@shared.output("The sum's folder.")
@shared.machine
def merge(inputs: tuple[str, ...], output: str, quiet: bool, **options: Any) -> None:
    """Add saved counts together, or saved vocabularies."""
    from fastglove._runtime.stored import StoredFolder, check_output_folder

    add, kind = fastglove.merge, StoredFolder(inputs[0], "counts", "vocabulary").kind
    for path in inputs:
        StoredFolder(path, kind)
    check_output_folder(output, kind, inputs)
    if kind == "vocabulary":
        _save(fastglove.Vocabulary.merge(map(fastglove.Vocabulary.load, inputs)), output, quiet)
        return
    with show_progress(quiet) as progress:
        counts = add(inputs, progress=progress, **shared.take_machine(options))
    _save(counts, output, quiet)


@click.command()
@inputs
@shared.output("The vectors' folder.")
@shared.dim
@option("--transform", default="ppmi", type=settings.TRANSFORMS, help="Of the counts.")
@option("--exponent", type=float, help="Of the singular values.  [default: by the transform]")
@option("--smoothing", default=settings.SMOOTHING, help="PPMI's power of the context counts.")
@option("--shift", default=settings.SHIFT, type=float, help="PPMI subtracts its logarithm.")
@option("--cap", type=float, help="The largest count.")
@option("--drop-top", default=0, help="Leave out the columns of this many frequent words.")
@option("--columns", type=int, help="Keep this many columns.  [default: by the transform]")
@shared.counting
@shared.text
@shared.machine
def svd(inputs: tuple[str, ...], output: str, quiet: bool, **options: Any) -> None:
    """Make vectors by truncated SVD, from text or saved counts.

    Here --stop-words are counted like other words, and left out as columns.
    """
    from fastglove.models.factorization import check_svd_settings
    from fastglove.models.transforms import check_options
    from fastglove.text.stop_words import read_stop_words

    name, stop_path = options.pop("transform"), options["stop_words"]
    shape = shared.take(options, "dim", "exponent") | {"seed": options["seed"]}
    weighing = shared.take(options, "smoothing", "shift", "cap", "drop_top", "columns")
    check_svd_settings(transform=name, **shape)
    check_options(name, **weighing)
    if stop_path:
        weighing["stop_words"] = read_stop_words(stop_path, options["encoding"])
    options["stop_words"] = None
    source = _source(inputs, output, "vectors", options)
    with show_progress(quiet) as progress:
        counts = _counts(
            source, given(options), settings.TRANSFORM_COUNTING.get(name, {}), progress
        )
        vectors = fastglove.svd(
            counts,
            transform=name,
            progress=progress,
            **shape,
            **weighing,
            **source.machine_beside(counts),
        )
    _save(vectors, output, quiet)


def _source(inputs: tuple[str, ...], output: str, kind: str, options: Options) -> "Source":
    from fastglove._runtime.stored import check_output_folder
    from fastglove.cli.sources import Source

    source = Source(inputs, options)
    check_output_folder(output, kind, source.paths())
    return source


def _counts(
    source: "Source", asked: Options, defaults: Options, progress: ProgressCallback | None
) -> "Cooccurrences":
    from fastglove.counting import check_conflicts

    opened = source.open()
    if isinstance(opened, fastglove.Corpus):
        with source.client() as client:
            options = defaults | asked | source.machine
            return fastglove.count(opened, client=client, progress=progress, **options)
    counts = fastglove.Cooccurrences.load(opened) if isinstance(opened, str) else opened
    if counts is None:
        raise InputError("there is nothing to count")
    vocabulary = asked.pop("vocabulary", None)
    check_conflicts(counts, asked, vocabulary)
    return counts


def _save(result: Any, output: str, quiet: bool) -> None:
    result.save(output)
    _announce(result, output, quiet)


def _announce(result: Any, output: str, quiet: bool) -> None:
    if not quiet:
        click.echo(printable(f"saved {output}: {repr(result)[1:-1]}"), err=True)
