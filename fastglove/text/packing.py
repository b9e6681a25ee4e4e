"""Gathering tokens and small texts into blocks for the scanner."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice, repeat
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastglove._native.characters import NUMBERS_END
from fastglove._native.packing import TokenPacker
from fastglove._runtime.errors import InputError
from fastglove._runtime.threads import spans
from fastglove._runtime.words import as_items, as_word, describe

_TOKENS_AT_ONCE = 4096
_BYTES_PER_NUMBER = 6  # of the text that a block of them stands in for

Block = bytes | NDArray[np.int64]  # text or packed tokens; or whole numbers, with NUMBERS_END


def joined(pieces: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Small pieces gathered into blocks, so that many short texts cost few calls."""
    gathered, total = [], 0
    for piece in pieces:
        gathered.append(piece)
        total += len(piece)
        if total >= size // 2:
            yield b"".join(gathered)
            gathered, total = [], 0
    yield b"".join(gathered)


def pack(lines: Iterable[tuple[Any, bool]], size: int) -> Iterator[bytes]:
    """Ready-made tokens, and whether a line ends after them, as blocks of about `size` bytes."""
    packer = TokenPacker(as_word)
    for tokens, ends_line in lines:
        if isinstance(tokens, str):
            raise InputError(
                f"expected a list of tokens, not the {describe(tokens)}; "
                "use Corpus(paths) for files, or Corpus.from_texts(strings) for documents"
            )
        if isinstance(tokens, list) and len(tokens) <= _TOKENS_AT_ONCE:
            _add(packer, tokens, ends_line)
        else:
            rest = iter(as_items(tokens, "a list of tokens"))
            while batch := list(islice(rest, _TOKENS_AT_ONCE)):
                _add(packer, batch, False)
                if packer.size >= size:
                    yield packer.take()
            _add(packer, [], ends_line)
        if packer.size >= size:
            yield packer.take()
    yield packer.take()


def _add(packer: TokenPacker, tokens: list[str], ends_line: bool) -> None:
    try:
        packer.add(tokens, ends_line)
    except UnicodeEncodeError as error:
        raise InputError(f"cannot count a token: {error}") from error


def pack_documents(documents: Any, size: int) -> Iterator[Block]:
    """Lists of tokens as `pack` does, and arrays of whole numbers as they are."""
    if isinstance(documents, np.ndarray) and documents.dtype.kind in "iu" and documents.ndim < 3:
        yield from _pack_rows(np.atleast_2d(documents), size)
        return
    for kind, run in groupby(documents, type):
        yield from (_pack_arrays if kind is np.ndarray else _pack_lists)(run, size)


def _pack_lists(lists: Iterable[Any], size: int) -> Iterator[Block]:
    return pack(zip(lists, repeat(True)), size)


def _pack_rows(rows: NDArray[Any], size: int) -> Iterator[Block]:
    if rows.shape[1] > (most := size // _BYTES_PER_NUMBER):
        yield from _pack_arrays(rows, size)
        return
    for at in spans(len(rows), max(1, most // (rows.shape[1] + 1))):
        block = np.full((at.stop - at.start, rows.shape[1] + 1), NUMBERS_END)
        block[:, :-1] = rows[at]
        yield _checked(block.ravel(), len(block), rows.dtype)


def _pack_arrays(arrays: Iterable[NDArray[Any]], size: int) -> Iterator[Block]:
    most = max(1, size // _BYTES_PER_NUMBER)
    for (dtype, ndim), run in groupby(arrays, attrgetter("dtype", "ndim")):
        if dtype.kind not in "iu" or ndim != 1:
            yield from _pack_lists((array.tolist() for array in run), size)
            continue
        parts: list[NDArray[Any]] = []
        total = 0
        for array in run:
            while total + len(array) >= most:
                yield _with_ends([*parts, array[: most - total]], len(parts))
                parts, total, array = [], 0, array[most - total :]
            parts.append(array)
            total += len(array) + 1
        yield _with_ends(parts, len(parts))


def _with_ends(parts: list[NDArray[Any]], ends: int) -> NDArray[np.int64]:
    """The `parts`, which have one type, with an end after each of the first `ends`."""
    pieces = [np.zeros(1, parts[0].dtype)] * (len(parts) + ends)  # one type is the quickest
    pieces[::2] = parts
    block = np.concatenate(pieces).astype(np.int64, copy=False)
    block[(np.fromiter(map(len, parts), np.intp, ends) + 1).cumsum() - 1] = NUMBERS_END
    return _checked(block, ends, parts[0].dtype)


def _checked(block: NDArray[np.int64], ends: int, dtype: DTypeLike) -> NDArray[np.int64]:
    if np.dtype(dtype).itemsize < 8:
        return block
    odd = block < 0 if dtype == np.uint64 else block == NUMBERS_END
    if np.count_nonzero(odd) != ends:
        raise InputError(
            "a number in an array must be within ±(2**63 - 1); give larger ones in lists"
        )
    return block
