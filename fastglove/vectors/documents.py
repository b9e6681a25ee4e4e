"""Vectors for whole documents."""

from collections.abc import Callable, Iterable, Iterator, Sized
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._io.decoding import with_line_feeds
from fastglove._io.inputs import BLOCK_BYTES
from fastglove._native.characters import END_OF_LINE, END_OF_TEXT
from fastglove._native.dispatch import TEXT_END_ID
from fastglove._runtime.buffers import Floats, steps
from fastglove._runtime.resources import resolve_threads
from fastglove._runtime.threads import Workers, ranges_within
from fastglove._runtime.words import as_items, is_missing
from fastglove.algebra import sum_rows, unit_rows
from fastglove.text.lexicon import Ids
from fastglove.text.sources import TEXT_END, Strings, TokenLists
from fastglove.text.splitter import Splitter
from fastglove.text.tokenizers import Tokenizer

_ITEMS_AT_ONCE = 5_000_000  # characters; a word is looked up once in each batch
_MOST_THREADS = 3  # looking words up holds the GIL
_ITEMS_PER_TOKEN = 4
_ITEMS_PER_DOCUMENT = 200  # what its row costs

LookUp = Callable[[list[str]], tuple[Floats, Any]]


class DocumentSplitter(Splitter):
    @cached_property
    def _for_strings(self) -> Tokenizer:
        return self.tokenizer(True)

    def means(
        self, documents: Iterable[Any], look_up: LookUp, dim: int, unit: bool, threads: int | None
    ) -> Floats:
        """`look_up` gives each word's vector, and whether the word counts."""
        if not isinstance(documents, list):  # of unknown length, and perhaps too long to hold
            some = batches(documents, _MOST_THREADS * _ITEMS_AT_ONCE)
            parts = (self.means(batch, look_up, dim, unit, threads) for batch in some)
            return np.concatenate([np.empty((0, dim), np.float32), *parts])
        means, work = np.empty((len(documents), dim), np.float32), list(batches(documents))
        outs = np.split(means, list(accumulate(map(len, work))))
        threads = min(resolve_threads(threads), _MOST_THREADS) if len(work) > 1 else 1
        with Workers(threads) as workers:
            workers.run(lambda n: self._pool(work[n], look_up, unit, outs[n]), range(len(work)))
        return means

    def _pool(self, batch: list[Any], look_up: LookUp, unit: bool, out: Floats) -> None:
        words, ids, is_end = self.split_batch(batch)
        ids, rows = np.minimum(ids, len(words)), np.full(len(words) + 1, -1, np.int32)
        rows[ids] = 0  # `words` also lists the forms that were folded into others
        used = np.flatnonzero(rows[:-1] == 0)
        vectors, counts = look_up([words[n] for n in used.tolist()])
        rows[used], rows[-1] = np.where(counts, np.arange(len(used)), -1), -1
        places = np.flatnonzero((ids := rows[ids]) >= 0)
        starts = np.append(0, places.searchsorted(np.flatnonzero(is_end)))
        ids, vectors = ids[places], np.ascontiguousarray(vectors)
        for at in steps(*out.shape):
            bounds = starts[at.start : at.stop + 1]
            sums = sum_rows(vectors, ids, bounds)
            if unit:
                unit_rows(sums, out[at])
            else:
                np.divide(sums, np.diff(bounds).clip(1).astype(np.float32)[:, None], out[at])

    def split_batch(self, batch: list[Any]) -> tuple[list[str], Ids, NDArray[np.bool_]]:
        """Distinct words, the ids, and which of those end one of the batch's documents."""
        if isinstance(batch[0], str):
            words, ids = self.split(_encoded(batch), self._for_strings)
            return words, ids, ids == TEXT_END_ID
        # Each list ends a text, since empty documents would run together.
        blocks = (
            block.replace(END_OF_LINE, END_OF_TEXT) if isinstance(block, bytes) else block
            for block in TokenLists(batch).blocks(BLOCK_BYTES)
        )
        words, ids = self.split(blocks, self.tokenizer(False))
        return words, ids, ids >= TEXT_END_ID


def _encoded(texts: list[str]) -> Iterator[bytes]:
    """The blocks of `Strings`, without a step of Python for each of many short texts."""
    for some in _within(texts, BLOCK_BYTES):
        try:
            yield with_line_feeds(TEXT_END.join([*map(str.encode, some), b""]))
        except UnicodeEncodeError:
            list(Strings(texts).blocks(BLOCK_BYTES))  # which names the document
            raise


def _within(texts: list[str], most: int) -> Iterator[list[str]]:
    starts = np.append(0, (np.fromiter(map(len, texts), np.int64) + 1).cumsum())
    return (texts[first:last] for first, last in ranges_within(starts, most))


def batches(documents: Iterable[Any], most: int | None = None) -> Iterator[list[Any]]:
    """Each is all strings or all lists of tokens."""
    most = most or _ITEMS_AT_ONCE
    if isinstance(documents, list) and set(map(type, documents)) == {str}:
        yield from _within(documents, most)
        return
    batch: list[Any] = []
    size, has_strings = 0, True
    for document in documents:
        if not isinstance(document, str | list):
            if is_missing(document):
                document = "" if has_strings else []
            elif not isinstance(document := as_items(document, "a document"), Sized):
                document = list(document)
        if batch and (isinstance(document, str) != has_strings or size > most):
            yield batch
            batch, size = [], 0
        batch.append(document)
        has_strings = isinstance(document, str)
        size += len(document) * (1 if has_strings else _ITEMS_PER_TOKEN) + _ITEMS_PER_DOCUMENT
    if batch:
        yield batch
