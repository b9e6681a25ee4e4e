"""Exporting vectors in other tools' formats."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np

from fastglove._io.arrays import npy_bytes
from fastglove._io.outputs import is_stream, open_output
from fastglove._native.numbers import WIDEST_NUMBER, format_rows
from fastglove._runtime.buffers import Buffer, Floats
from fastglove._runtime.errors import OutputError
from fastglove._runtime.resources import StrPath, resolve_threads
from fastglove._runtime.threads import PerThread, Workers, spans
from fastglove._runtime.words import first_unwritable, printable

_NUMBERS_AT_ONCE = 1 << 17
_BLANK_OR_CONTROL = re.compile(r"^[\s\ufeff]+$|[\0-\x08\x0e-\x1f\x7f-\x9f]")
_FORMULA = re.compile(r"\s*(?![-+][\d.]+$)[-+=@].")
_WORD_FILES = {"npy": ".words.txt", "projector": ".metadata.tsv"}


def output_paths(path: StrPath, format: str) -> list[StrPath]:
    """The file for the numbers and then, where the format has one, the file for the words."""
    if format not in _WORD_FILES:
        return [path]
    path = Path(path)
    if is_stream(path):
        raise OutputError(f"cannot write {path}: the {format} format is two files")
    return [path, path.with_name(path.stem + _WORD_FILES[format])]


def write_vectors(words: list[str], matrix: Floats, path: StrPath, format: str) -> None:
    if (word := first_unwritable(words, format in _WORD_FILES)) is not None:
        raise OutputError(f"the {format} format cannot hold the word {word!r}; the native one can")
    with ExitStack() as stack:
        file, *word_files = (
            stack.enter_context(open_output(p)) for p in output_paths(path, format)
        )
        for word_file in word_files:
            shown = list(map(_projector_label, words)) if format == "projector" else words
            word_file.write(_labels(shown, "utf-8"))
        if format.startswith("word2vec"):
            file.write(b"%d %d\n" % matrix.shape)
        if format == "npy":
            pieces = (matrix[at] for at in finite_batches(words, matrix))
            file.writelines(npy_bytes(np.float32, matrix.shape, pieces))
        elif format == "word2vec-binary":
            for at in finite_batches(words, matrix):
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
        for text in workers.map(format_batch, finite_batches(words, matrix)):
            file.write(text)


def finite_batches(words: list[str], matrix: Floats) -> Iterator[slice]:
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


def _projector_label(word: str) -> str:
    """TensorBoard skips a blank label; a terminal obeys controls, and a spreadsheet formulas."""
    if _BLANK_OR_CONTROL.search(word):
        word = printable(word)
    return f"'{word}" if _FORMULA.match(word) else word
