"""Exporting vectors in other tools' formats."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from fastglove._native.numbers import WIDEST_NUMBER, format_rows
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.errors import OutputError
from fastglove._runtime.machine import StrPath, resolve_threads
from fastglove._runtime.outputs import atomic_file
from fastglove._runtime.reading import COMPRESSED_SUFFIXES
from fastglove._runtime.threads import PerThread, Workers, spans
from fastglove._runtime.words import first_unwritable
from fastglove.vectors.space import Floats

_NUMBERS_AT_ONCE = 1 << 17
_WORD_FILES = {"npy": ".words.txt", "projector": ".metadata.tsv"}


def output_paths(path: StrPath, format: str) -> list[Path]:
    """The file for the numbers and then, where the format has one, the file for the words."""
    path = Path(path)
    if format not in _WORD_FILES:
        return [path]
    return [path, path.with_name(path.stem + _WORD_FILES[format])]


def write_vectors(words: list[str], matrix: Floats, path: StrPath, format: str) -> None:
    if (word := first_unwritable(words)) is not None:
        raise OutputError(f"the {format} format cannot hold the word {word!r}; the native one can")
    with ExitStack() as stack:
        file, *word_files = (stack.enter_context(_opened(p)) for p in output_paths(path, format))
        for word_file in word_files:
            word_file.write(_labels(words, "utf-8"))
        if format.startswith("word2vec"):
            file.write(b"%d %d\n" % matrix.shape)
        if format == "npy":
            np.save(file, matrix)
        elif format == "word2vec-binary":
            for at in _finite_batches(words, matrix):
                labels = _labels(words[at], "utf-8").split(b"\n")
                rows = zip(labels, np.asarray(matrix[at], "<f4"), strict=False)
                file.write(b"".join([b"%b %b\n" % (label, row.tobytes()) for label, row in rows]))
        else:
            write_text(file, words, matrix, labelled=format != "projector")


def write_text(
    file: BinaryIO,
    words: list[str],
    matrix: Floats,
    labelled: bool = True,
    decimals: int = 0,
    encoding: str = "utf-8",
) -> None:
    """A line for each word. With `decimals` of 0, numbers read back exactly."""
    buffers = PerThread(lambda: Buffer(np.uint8))
    separator = ord(" " if labelled else "\t")

    def format_batch(at: slice) -> bytes:
        labels, rows = _labels(words[at], encoding) if labelled else b"", matrix[at]
        out = buffers.get().take(len(labels) + len(rows) + rows.size * WIDEST_NUMBER)
        return out[: format_rows(labels, rows, separator, decimals, out)].tobytes()

    with Workers(resolve_threads(None)) as workers:
        for text in workers.map(format_batch, _finite_batches(words, matrix)):
            file.write(text)


def _finite_batches(words: list[str], matrix: Floats) -> Iterator[slice]:
    for at in spans(len(words), max(1, _NUMBERS_AT_ONCE // matrix.shape[1])):
        if not (finite := np.isfinite(matrix[at]).all(axis=1)).all():
            raise OutputError(f"the vector of {words[at][finite.argmin()]!r} is not finite")
        yield at


def _labels(words: list[str], encoding: str) -> bytes:
    try:
        return "\n".join([*words, ""]).encode(encoding)
    except UnicodeEncodeError as error:
        word = words[error.object.count("\n", 0, error.start)]
        raise OutputError(f"the word {word!r} cannot be written as {encoding}") from error


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with atomic_file(path) as file:
        if path.suffix in COMPRESSED_SUFFIXES:
            from xopen import xopen

            with xopen(file, "wb", threads=0, format=path.suffix[1:]) as compressed:
                yield compressed
        else:
            yield file
