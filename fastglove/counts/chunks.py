"""The corpus as arrays of word ids, with an index of where each word occurs."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._native.dispatch import DOCUMENT_END_ID, PADDING
from fastglove._native.positions import scatter, tally
from fastglove._native.windows import count_head
from fastglove._runtime.buffers import allocate
from fastglove._runtime.simd import choose_simd
from fastglove._runtime.threads import Workers, spans
from fastglove.store.geometry import Geometry

_PAIRS_PER_CALL = 1 << 25
_CURSORS_PER_CALL = 1 << 18


class Chunk(NamedTuple):
    """`ids[own]` is counted here. The ids around it are context, so windows cross chunks."""

    ids: NDArray[np.int32]
    own: slice
    is_whole: bool = False  # the corpus has no other chunk


class Index(NamedTuple):
    """The word in slot s occurs at `positions[starts[s]:starts[s + 1]]`, unless it is one of the
    head's, whose pairs are the sum of the tables in `heads`."""

    positions: NDArray[np.uint32]
    starts: NDArray[np.uint32]
    heads: NDArray[np.uint64]
    tokens: list[int]  # in each stripe


def chunks(
    blocks: Iterator[NDArray[np.int32]], capacity: int, window: int, workers: Workers
) -> Iterator[Chunk]:
    """Chunks of about `capacity` ids. They share one array, so each outdates the last."""
    margin = window + PADDING
    full = capacity + 2 * margin
    ids = allocate(full + margin, np.int32)
    ids[:margin] = DOCUMENT_END_ID
    filled, is_whole, rest = margin, True, ids[:0]

    def copies() -> Iterator[tuple[NDArray[np.int32], NDArray[np.int32]]]:
        nonlocal filled, rest
        for block in chain([rest], blocks):
            taken, rest = block[: full - filled], block[full - filled :]
            filled += len(taken)
            yield ids[filled - len(taken) : filled], taken
            if len(rest):
                return

    while True:
        workers.run(lambda pair: np.copyto(*pair), copies(), ahead=1)
        if not len(rest):
            break
        yield Chunk(ids, slice(margin, full - margin))
        ids[: 2 * margin] = ids[capacity:full]
        filled, is_whole = 2 * margin, False
    ids[filled : filled + margin] = DOCUMENT_END_ID
    yield Chunk(ids, slice(margin, filled), is_whole)


def index_positions(
    chunk: Chunk, geometry: Geometry, head: int, weights: NDArray[np.uint32], workers: Workers
) -> Index:
    """One counting sort, with a part of the chunk for each thread. The pairs of the first `head`
    words are counted on the way."""
    own, simd = chunk.ids[chunk.own], choose_simd()
    # Each part has a count for every word, so short chunks get few parts.
    parts = spans(len(own), max(-(-len(own) // workers.threads), 2 * geometry.words))
    cursors = allocate((len(parts), geometry.words), np.uint32)
    heads = allocate((len(parts), head, head), np.uint64)
    totals = np.zeros(geometry.words, np.uint32)

    def steps(part: int, size: int) -> Iterator[tuple[int, NDArray[np.int32]]]:
        ids = own[parts[part]]
        for step in spans(len(ids), size):
            workers.check()
            yield chunk.own.start + parts[part].start + step.start, ids[step]

    def count(part: int) -> None:
        for first, ids in steps(part, _PAIRS_PER_CALL // max(len(weights), 16)):
            tally(ids, cursors[part])
            if head:
                count_head(simd, chunk.ids, first, first + len(ids), weights, heads[part])

    def accumulate(words: slice) -> None:
        np.cumsum(cursors[:, words], axis=0, out=cursors[:, words])
        totals[words] = cursors[-1:, words].sum(axis=0)

    def place(part: int) -> None:
        cursor = firsts + cursors[part - 1] if part else firsts.copy()
        for first, ids in steps(part, _PAIRS_PER_CALL // 16):
            scatter(ids, first, head, cursor, positions)

    workers.run(count, range(len(parts)))
    workers.run(accumulate, spans(geometry.words, _CURSORS_PER_CALL // (len(parts) + 1)))
    starts = np.zeros(geometry.word_at.size + 1, np.uint32)
    starts[1:][geometry.slots] = totals
    tokens = starts[1:].reshape(geometry.word_at.shape).sum(axis=1).tolist()
    starts[1:][geometry.slots[:head]] = 0
    np.cumsum(starts, out=starts)
    firsts, positions = starts[geometry.slots], allocate(int(starts[-1]) + PADDING + 1, np.uint32)
    workers.run(place, range(len(parts)))
    return Index(positions, starts, heads, tokens)
