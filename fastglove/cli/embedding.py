"""The command that turns documents into vectors: embed."""

from typing import Any

import click

import fastglove
from fastglove import settings
from fastglove._runtime.words import printable
from fastglove.cli import options as shared
from fastglove.cli.options import option
from fastglove.cli.terminal import show_progress
lazy from fastglove._io.folders import StoredFolder, stored_kind
lazy from fastglove._io.outputs import check_output_file
lazy from fastglove._runtime.resources import Resources
lazy from fastglove.vectors.embedding import embed_source


@click.command()
@click.argument("vectors")
@click.argument("inputs", nargs=-1, required=True)
@shared.output("The .npy file to write.")
@option("--documents", default="line", type=settings.DOCUMENTS, help="What gets a row, in text.")
@shared.column
@shared.table_layout
@shared.table_columns
@shared.encoding
@shared.errors
@shared.machine
def embed(
    vectors: str, inputs: tuple[str, ...], output: str, documents: str, quiet: bool, **options: Any
) -> None:
    """Write a vector of length 1 for each line of INPUTS, or each row with --column.

    One that is empty, or has no word with a vector, gets zeros.
    """
    source = shared.take_corpus(inputs, options).source
    stored = StoredFolder(vectors).paths() if stored_kind(vectors) else ()
    check_output_file(output, [vectors, *stored, *source.paths()])
    space = fastglove.Vectors.load(vectors)
    # Loading has read every page, so the budget sees the vectors as part of the process.
    resources = Resources.resolve(**shared.take_machine(options))
    with show_progress(quiet) as progress:
        rows = embed_source(space, source, documents, output, resources, progress)
    if not quiet:
        click.echo(printable(f"saved {output}: {rows:,} rows of {space.dim} numbers"), err=True)
