"""Commands that read vectors: neighbors, analogy, evaluate and export."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from difflib import get_close_matches
from typing import Any

import click

import fastglove
from fastglove import settings
from fastglove._runtime.errors import InputError, SettingError, UnknownWordError, warn
from fastglove._runtime.words import printable
from fastglove.cli import options as shared
from fastglove.cli.options import flag, option
from fastglove.cli.terminal import print_json, print_table
lazy from fastglove._io.folders import StoredFolder, check_output_folder, stored_kind
lazy from fastglove._io.outputs import check_output, check_output_file
lazy from fastglove.text.word_lists import read_words
lazy from fastglove.vectors.evaluation import Evaluation
lazy from fastglove.vectors.vectors import Vectors
lazy from fastglove.vectors.writing import output_paths

_SUGGEST_AMONG = 200_000

vectors_input = shared.together(
    click.argument("vectors"),
    option("--limit", type=int, help="Read only the first words of VECTORS."),
    shared.encoding,
)
topn = option("-n", "--topn", default=10, help=settings.HELP["topn"])
method = option(
    "--method", default="add", type=settings.ANALOGY_METHODS, help="3CosAdd or 3CosMul."
)


@contextmanager
def suggesting(words: list[str]) -> Iterator[None]:
    """Add "did you mean" to the error for an unknown word."""
    try:
        yield
    except UnknownWordError as error:
        typed = error.word.lower()
        alike = {w.lower(): w for w in words[:_SUGGEST_AMONG][::-1] if abs(len(w) - len(typed)) < 3}
        close = [repr(alike[word]) for word in get_close_matches(typed, alike, 3, 0.7)]
        hint = f"; did you mean {' or '.join(close)}?" if close else ""
        raise InputError(f"{error}{hint}") from error


@click.command()
@vectors_input
@click.argument("words", nargs=-1, required=True)
@option("--negative", metavar="WORD", multiple=True, default=(), help="A word to move away from.")
@option("--candidates", metavar="FILE", help="Search only these words, one a line.")
@option("--exclude", metavar="WORD", multiple=True, default=(), help="A word to leave out.")
@option("--at-least", type=float, help=settings.HELP["at_least"])
@topn
@method
@shared.as_json
def neighbors(
    vectors: str,
    words: list[str],
    negative: list[str],
    candidates: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """List the words nearest to each of WORDS.

    VECTORS is a saved model, or a GloVe or word2vec file.
    """
    encoding = options.pop("encoding")
    space = fastglove.Vectors.load(vectors, limit=options.pop("limit"), encoding=encoding)
    among = read_words(candidates, encoding) if candidates else None
    if among and (unknown := [word for word in among if word not in space]):
        message = f"{len(unknown):,} of the candidates are not in the vocabulary: {unknown[0]!r}"
        warn(message + ", ..." * (len(unknown) > 1))
    with suggesting(space.words):
        negatives = [negative] * len(words)
        found = space.most_similar_batch(words, negatives, candidates=among, **options)
    _note_unseen(space, [*words, *negative])
    if as_json:
        print_json({word: _listed(near) for word, near in zip(words, found, strict=True)})
        return
    for word, near in zip(words, found, strict=True):
        if len(words) > 1:
            click.secho(printable(word), bold=True)
        _print_neighbours(near)


@click.command()
@vectors_input
@click.argument("a")
@click.argument("b")
@click.argument("c")
@topn
@method
@shared.as_json
def analogy(
    vectors: str, a: str, b: str, c: str, topn: int, method: str, as_json: bool, **reading: Any
) -> None:
    """A is to B as C is to what? Try: man king woman."""
    space = fastglove.Vectors.load(vectors, **reading)
    with suggesting(space.words):
        answers = space.analogy(a, b, c, topn, method=method)
    _note_unseen(space, [a, b, c])
    if as_json:
        print_json(_listed(answers))
    else:
        _print_neighbours(answers)


@click.command()
@vectors_input
@click.argument("files", nargs=-1, required=True)
@option("--restrict", default=settings.ANALOGY_CANDIDATES, help="Analogies use this many words.")
@method
@option(
    "--protocol",
    default="known",
    type=settings.PROTOCOLS,
    help="paper: any word may be the answer, and an unknown one is a miss.",
)
@flag("--sections", help="Show each section of an analogy file.")
@shared.as_json
def evaluate(
    vectors: str, files: list[str], limit: int | None, sections: bool, as_json: bool, **options: Any
) -> None:
    """Score vectors on files of analogies or of rated word pairs."""
    space = fastglove.Vectors.load(vectors, limit=limit, encoding=options["encoding"])
    results = [fastglove.evaluate(space, path, **options) for path in files]
    if as_json:
        print_json(list(map(_report, results)))
        return
    rows = [("file", "metric", "score", "coverage", "known", "of")]
    for result in results:
        rows.append(_row(result, ""))
        if result.unseen:
            known, score = result.known + result.unseen, result.score_with_unseen
            rows.append(_row(replace(result, name="with unseen", known=known, score=score), "  "))
        rows += [_row(section, "  ") for section in result.sections if sections]
    print_table(rows, left=2)


@click.command()
@vectors_input
@shared.output("The file to write, or -; .gz, .bz2, .xz or .zst compresses it.")
@option("--format", default="glove", type=settings.VECTOR_FORMATS, help="Of the output.")
@option("--part", default="sum", type=settings.MODEL_PARTS, help="Which of a model's vectors.")
@option("--dtype", default="float32", type=settings.VECTOR_DTYPES, help="Of the native format.")
@option("--words", metavar="FILE", help="Write only these words, one a line.")
@flag("--subwords", help=settings.HELP["subwords"])
def export(
    vectors: str,
    output: str,
    format: str,
    part: str,
    dtype: str,
    words: str | None,
    subwords: bool,
    limit: int | None,
    encoding: str,
) -> None:
    """Write vectors in another tool's format."""
    inputs = [vectors, *(StoredFolder(vectors).paths() if stored_kind(vectors) else ())]
    inputs += filter(None, [words])
    if format == "native":
        check_output_folder(output, "vectors", inputs)
    elif format == "model2vec":
        check_output(output, inputs)
    else:
        for path in output_paths(output, format):
            check_output_file(path, inputs)
    space = fastglove.Vectors.load(vectors, limit=limit, encoding=encoding)
    if part != "sum":
        if stored_kind(vectors) != "model":
            raise SettingError(f"--part {part} needs a saved model, and {vectors} is not one")
        matrix = fastglove.load(vectors).part(part).matrix[:limit]
        space = fastglove.Vectors(space.words, matrix, space.text, space.counts)
    if subwords:
        space = space.with_subwords()
    if words is not None:
        space = space.subset(read_words(words, encoding), spelling=subwords)
    space.save(output, format, dtype=dtype)


def _note_unseen(space: Vectors, words: list[str]) -> None:
    """Or a slip of the keyboard would get an answer like any word."""
    for word in (word for word in words if word not in space):
        click.echo(printable(f"{word!r} is not in the vocabulary; going by its spelling"), err=True)


def _listed(neighbours: list[tuple[str, float]]) -> list[dict[str, Any]]:
    return [{"word": word, "similarity": score} for word, score in neighbours]


def _print_neighbours(neighbours: list[tuple[str, float]]) -> None:
    for word, score in neighbours:
        click.echo(f"{score:7.3f}  {printable(word)}")


def _report(result: Evaluation) -> dict[str, Any]:
    sections = list(map(_report, result.sections))
    return asdict(result) | {"coverage": result.coverage, "sections": sections}


def _row(result: Evaluation, indent: str) -> tuple[str, str, str, str, str, str]:
    score = "-" if result.score is None else f"{result.score:.3f}"
    counts = f"{result.known:,}", f"{result.total:,}"
    return indent + result.name, result.metric, score, f"{result.coverage:.1%}", *counts
