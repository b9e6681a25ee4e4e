"""From cells in any order, as a matrix or a file of records has them, to a record store."""

from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fastglove._native.cells import file_cells, inspect_cells
from fastglove._runtime.buffers import allocate
from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers, spans
from fastglove.memory import Share
from fastglove.store.combining import FLOATS, Spills, combine_stripes
from fastglove.store.geometry import Geometry
from fastglove.store.records import RecordStore, StoredTiles, Stripes

Cells = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]

_BYTES_PER_CELL = 64  # while it is read, grouped and put away
_INSPECTED_AT_ONCE = 1 << 16
_MOST_CELLS = 1 << 22


class CellSource(Protocol):
    first_id: int

    def __len__(self) -> int: ...

    def read(self, at: slice) -> Cells:
        """Row ids, column ids and counts, valid until this thread's next call."""

    def describe(self, index: int, row: int, column: int) -> str:
        """A name for one cell, to begin an error with."""


def store_cells(
    source: CellSource, words: int, resources: Resources, keep_free: int = 0
) -> RecordStore:
    """Check the cells and add up any that repeat. A symmetric matrix is kept as one triangle."""
    threads, batch = threads_and_batch(resources)
    with Workers(threads) as workers:
        empty = RecordStore(Geometry.for_words(words), _inspect(source, words, workers), [])
        rest = source.first_id, empty, resources, keep_free, workers
        store, has_repeats = gather(source.read, spans(len(source), batch), *rest)
        if has_repeats:  # their sums are rounded where batches end, which must not follow memory
            del store
            store, _ = gather(source.read, spans(len(source), _INSPECTED_AT_ONCE), *rest)
    return store


def threads_and_batch(resources: Resources) -> tuple[int, int]:
    """How many threads can gather, and how many cells each takes at a time."""
    resources.require(4 * _INSPECTED_AT_ONCE * _BYTES_PER_CELL, "reading counts")
    share = resources.share(Share.IMPORT_BATCHES)
    threads = resources.threads_within(share, _INSPECTED_AT_ONCE * _BYTES_PER_CELL)
    return threads, min(_MOST_CELLS, share // (threads * _BYTES_PER_CELL))


def gather[Batch](
    read: Callable[[Batch], Cells],
    work: Iterable[Batch],
    first_id: int,
    empty: RecordStore,
    resources: Resources,
    keep_free: int,
    workers: Workers,
) -> tuple[RecordStore, bool]:
    """The `empty` store filled with the cells of each batch, and whether any was repeated."""
    geometry, symmetric = empty.geometry, empty.symmetric
    blocks, filed = geometry.blocks, 0
    batches, waiting = map(resources.share, (Share.IMPORT_BATCHES, Share.IMPORT_RUNS))
    spills = Spills(geometry, FLOATS, resources.without(batches + waiting), waiting)

    def file(batch: Batch) -> Stripes:
        cells = read(batch)
        records = allocate(len(cells[0]), np.uint64)
        starts = np.zeros(blocks * blocks + 2, np.int64)
        file_cells(*cells, first_id, symmetric, geometry.places, blocks, records, starts)
        extent = spills.spool.put(records[: starts[-1]])
        return [[StoredTiles(0, starts[s * blocks :][: blocks + 1], extent)] for s in range(blocks)]

    for run in workers.map(file, work, ahead=1):
        filed += sum(segment.size for (segment,) in run)
        spills.add(run)
    allowance = min(resources.share(Share.IMPORTED), resources.memory - keep_free)
    runs = spills.runs() or [[[] for _ in range(blocks)]]
    stripes = combine_stripes(runs, geometry, FLOATS, resources.without(waiting), allowance)
    store = RecordStore(geometry, symmetric, stripes)
    return store, len(store) < filed


def _inspect(source: CellSource, words: int, workers: Workers) -> bool:
    """Refuse a faulty cell; return whether the matrix is symmetric."""

    def inspect(at: slice) -> int:
        rows, columns, values = source.read(at)
        bad, imbalance = inspect_cells(rows, columns, values, source.first_id, words)
        if bad < 0:
            return imbalance
        ids = int(rows[bad]) - source.first_id, int(columns[bad]) - source.first_id
        name = source.describe(at.start + bad, *ids)
        if outside := [word + source.first_id for word in ids if not 0 <= word < words]:
            raise InputError(f"{name} has the id {outside[0]}, but there are {words:,} words")
        raise InputError(
            f"{name} is {values[bad]:g}: a count must be 0, or positive and within float32's range"
        )

    return sum(workers.map(inspect, spans(len(source), _INSPECTED_AT_ONCE))) % 2**64 == 0
