"""The corpus as arrays of word ids, with an index of where each word occurs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._native.dispatch import DOCUMENT_END_ID, PADDING
from fastglove._native.positions import scatter, tally
from fastglove._runtime.buffers import allocate
from fastglove._runtime.threads import Workers, spans
from fastglove.store.geometry import Geometry

_TOKENS_PER_CALL = 1 << 21


class Chunk(NamedTuple):
    """`ids[own]` is counted here. The ids around it are context, so windows cross chunks."""

    ids: NDArray[np.int32]
    own: slice
    is_whole: bool = False  # the corpus has no other chunk


class Index(NamedTuple):
    """The word in slot s occurs at `positions[starts[s]:starts[s + 1]]`."""

    positions: NDArray[np.uint32]
    starts: NDArray[np.uint32]


def chunks(blocks: Iterable[NDArray[np.int32]], capacity: int, window: int) -> Iterator[Chunk]:
    """Chunks of about `capacity` ids. They share one array, so each outdates the last."""
    margin = window + PADDING
    full = capacity + 2 * margin
    ids = allocate(full + margin, np.int32)
    ids[:margin] = DOCUMENT_END_ID
    filled, is_whole = margin, True
    for block in blocks:
        while len(block):
            if filled == full:
                yield Chunk(ids, slice(margin, full - margin))
                ids[: 2 * margin] = ids[capacity:full]
                filled, is_whole = 2 * margin, False
            taken = block[: full - filled]
            ids[filled : filled + len(taken)] = taken
            filled, block = filled + len(taken), block[len(taken) :]
    ids[filled : filled + margin] = DOCUMENT_END_ID
    yield Chunk(ids, slice(margin, filled), is_whole)


def index_positions(chunk: Chunk, geometry: Geometry, workers: Workers) -> Index:
    """One counting sort, with a part of the chunk for each thread."""
    own = chunk.ids[chunk.own]
    # Each part has a count for every word, so short chunks get few parts.
    parts = spans(len(own), max(-(-len(own) // workers.threads), 4 * geometry.words))
    cursors = np.zeros((len(parts), geometry.words), np.uint32)

    def steps(part: int) -> Iterator[tuple[int, NDArray[np.int32]]]:
        ids = own[parts[part]]
        for step in spans(len(ids), _TOKENS_PER_CALL):
            workers.check()
            yield chunk.own.start + parts[part].start + step.start, ids[step]

    def count(part: int) -> None:
        for _, ids in steps(part):
            tally(ids, cursors[part])

    def place(part: int) -> None:
        for first, ids in steps(part):
            scatter(ids, first, cursors[part], positions)

    workers.run(count, range(len(parts)))
    starts = np.zeros(geometry.word_at.size + 1, np.uint32)
    starts[geometry.slots + 1] = cursors.sum(axis=0, dtype=np.uint32)
    np.cumsum(starts, out=starts)
    ends = starts[geometry.slots]
    for row in cursors:
        row[:], ends = ends, ends + row
    positions = allocate(int(starts[-1]) + PADDING + 1, np.uint32)
    workers.run(place, range(len(parts)))
    return Index(positions, starts)
