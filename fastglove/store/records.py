"""The record store: 8-byte records, tile by tile, in memory or on disk.

A record is one uint64: the column's local id, the row's local id (16 bits each) and a float32.
Symmetric counts keep only the cells whose row is at least as frequent as their column.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._io.spool import FileArray, MemoryArray, Spool, StoredArray
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import PerThread, Workers, ranges_within
from fastglove.memory import RECORD_BYTES, RECORDS_PER_READ
from fastglove.store.geometry import Geometry


def decode(records: NDArray[np.uint64]) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.float32]]:
    """Views of their local rows, local columns and counts."""
    keys = records.view(np.uint16)
    return keys[1::4], keys[::4], records.view(np.float32)[1::2]


class Tiles(NamedTuple):
    """Consecutive tiles of one stripe. Tile `first_tile + k` begins at `records[starts[k]]`."""

    first_tile: int
    starts: NDArray[np.int64]
    records: NDArray[np.uint64]

    @property
    def tiles(self) -> slice:
        return slice(self.first_tile, self.first_tile + len(self.starts) - 1)

    def kept_in(self, spool: Spool) -> StoredTiles:
        return StoredTiles(self.first_tile, self.starts, spool.put(self.records))

    def borrowed(self) -> StoredTiles:
        return StoredTiles(self.first_tile, self.starts, MemoryArray(self.records))


class StoredTiles(NamedTuple):
    """Tiles that have been put away, in memory or on disk."""

    first_tile: int
    starts: NDArray[np.int64]
    extent: StoredArray

    @property
    def size(self) -> int:
        return int(self.starts[-1] - self.starts[0])

    def read(self, buffer: Buffer, most_records: int = RECORDS_PER_READ) -> Iterator[Tiles]:
        """A few tiles at a time, each valid until the next are taken."""
        for first, last in ranges_within(self.starts, most_records):
            starts = self.starts[first : last + 1]
            records = self.extent.read(starts[0], starts[-1], buffer)
            yield Tiles(self.first_tile + first, starts - starts[0], records)


Stripes = list[list[StoredTiles]]


@dataclass(frozen=True)
class RecordStore:
    """Finished counts: each stripe's segments cover its tiles once, in order, sorted by key."""

    geometry: Geometry
    symmetric: bool
    stripes: Stripes

    def __len__(self) -> int:
        return sum(self.stripe_sizes)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the records themselves, since scratch files have no names."""
        stripes: Stripes = [[] for _ in self.stripes]
        for stripe, piece in self.read_all():
            stripes[stripe].append(piece._replace(records=piece.records.copy()).borrowed())
        return RecordStore, (self.geometry, self.symmetric, stripes)

    @cached_property
    def stripe_sizes(self) -> list[int]:
        return [sum(segment.size for segment in stripe) for stripe in self.stripes]

    @property
    def memory(self) -> int:
        extents = (segment.extent for stripe in self.stripes for segment in stripe)
        return RECORD_BYTES * sum(len(e) for e in extents if isinstance(e, MemoryArray))

    def tile_sizes(self) -> NDArray[np.int64]:
        """Records by stripe and tile."""
        return np.array([np.concatenate([np.diff(s.starts) for s in row]) for row in self.stripes])

    def read(
        self, stripe: int, buffer: Buffer, most_records: int = RECORDS_PER_READ
    ) -> Iterator[Tiles]:
        for segment in self.stripes[stripe]:
            yield from segment.read(buffer, most_records)

    def read_all(self) -> Iterator[tuple[int, Tiles]]:
        buffer = Buffer(np.uint64)
        for stripe in range(self.geometry.blocks):
            for piece in self.read(stripe, buffer):
                yield stripe, piece

    def cells(self, at_least: float = 0) -> Iterator[tuple[NDArray[Any], ...]]:
        """Some stored cells at a time: the word ids of their rows and columns, and their counts."""
        words = self.geometry.word_at
        for stripe, tiles in self.read_all():
            blocks = np.arange(len(words))[tiles.tiles].repeat(np.diff(tiles.starts))
            kept = decode(tiles.records)[2] >= at_least if at_least else slice(None)
            rows, columns, counts = decode(tiles.records[kept])
            yield words[blocks[kept], rows], words[stripe, columns], counts

    def tile(self, stripe: int, tile: int, buffer: Buffer) -> Tiles:
        first, starts, extent = next(s for s in self.stripes[stripe][::-1] if s.first_tile <= tile)
        start, stop = starts[tile - first : tile - first + 2]
        return Tiles(tile, np.array([0, stop - start]), extent.read(start, stop, buffer))

    def cell(self, row: int, column: int) -> float:
        if self.symmetric and row > column:
            row, column = column, row
        row_place, column_place = self.geometry.places[[row, column]].tolist()
        tile = self.tile(column_place >> 16, row_place >> 16, Buffer(np.uint64))
        rows, columns, counts = decode(tile.records)
        is_it = (rows == row_place & 0xFFFF) & (columns == column_place & 0xFFFF)
        return float(counts[is_it].sum())

    def diagonal(self) -> NDArray[np.float32]:
        """Its nonzero counts, in no useful order."""
        parts, buffer = [], Buffer(np.uint64)
        for block in range(self.geometry.blocks):
            rows, columns, counts = decode(self.tile(block, block, buffer).records)
            parts.append(counts[rows == columns])
        return np.concatenate(parts)

    def count_cells(self) -> int:
        """The nonzero cells of the whole matrix, both triangles."""
        return 2 * len(self) - len(self.diagonal()) if self.symmetric else len(self)

    def kept_in(self, spool: Spool) -> RecordStore:
        """A copy, which needs no file of this one's."""
        buffer, stripes = Buffer(np.uint64), range(self.geometry.blocks)
        copies = [[piece.kept_in(spool) for piece in self.read(s, buffer)] for s in stripes]
        return replace(self, stripes=copies)

    def cached(self, resources: Resources) -> RecordStore:
        """The same store, with as much of it in memory as `resources` allow."""
        if not any(isinstance(s.extent, FileArray) for row in self.stripes for s in row):
            return self
        most = 8 * RECORDS_PER_READ
        spool = Spool(resources, resources.memory - resources.threads * most * RECORD_BYTES)
        buffers = PerThread(lambda: Buffer(np.uint64))

        def fetch(segment: StoredTiles) -> list[StoredTiles]:
            if isinstance(segment.extent, FileArray) and spool.has_room(segment.size * 8):
                pieces = segment.read(buffers.get(), most)
                copies = [(p.first_tile, p.starts, spool.put_in_memory(p.records)) for p in pieces]
                if all(extent is not None for *_, extent in copies):
                    return [StoredTiles._make(copy) for copy in copies]
            return [segment]

        with Workers(resources.threads) as workers:
            stripes = workers.map(lambda row: [c for s in row for c in fetch(s)], self.stripes)
            return replace(self, stripes=list(stripes))
