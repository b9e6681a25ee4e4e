"""`shuffle`: a uniform shuffle of any number of records, within a memory budget.

Each block is shuffled and dealt at random into buckets; then each bucket is shuffled and written.
"""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastglove._io.inputs import reading_errors
from fastglove._io.spool import Spool, StoredArray
from fastglove._native.shuffling import shuffle as shuffle_in_place
from fastglove._runtime.buffers import allocate
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers
from fastglove.memory import Share
from fastglove.store.stanford_files import RECORD as FIELDS
from fastglove.store.stanford_files import check_whole_records

RECORD = np.dtype((np.void, FIELDS.itemsize))  # opaque, so that NumPy copies it whole
_BUCKETS = 256
_LARGEST_BLOCK = 1 << 20  # records
_BLOCKS_IN_FLIGHT = 3  # for each thread

Records = NDArray[np.void]
Part = tuple[StoredArray, int, int]


def shuffle(source: BinaryIO, out: BinaryIO, seed: int, resources: Resources) -> str:
    least = 1024 * RECORD.itemsize * _BLOCKS_IN_FLIGHT
    resources.require(8 * least, "shuffling")
    share = resources.share(Share.SHUFFLE_BLOCKS)
    threads = resources.threads_within(share, 64 * least)
    most = share // (threads * _BLOCKS_IN_FLIGHT * RECORD.itemsize)
    total, allowance = 0, resources.share(Share.SHUFFLED)
    with Workers(threads) as workers:
        shuffler = _Shuffler(most, np.random.default_rng(seed), resources, workers)
        for records in shuffler.shuffled(_read(source, shuffler.block), allowance):
            out.write(records.view(np.uint8).data)
            total += len(records)
    return f"Shuffled {total} records."


def _read(source: BinaryIO, block: int) -> Iterator[Records]:
    total = 0
    while True:
        records = allocate(block, RECORD)
        with reading_errors("-"):
            size = source.readinto(records.view(np.uint8).data)  # type: ignore[attr-defined]
        total += size
        check_whole_records(total, "standard input")
        if not size:
            return
        yield records[: size // RECORD.itemsize]


class _Shuffler:
    def __init__(
        self, most: int, random: np.random.Generator, resources: Resources, workers: Workers
    ) -> None:
        self.block, self._most = min(most, _LARGEST_BLOCK), min(most, 16 * _LARGEST_BLOCK)
        self._random, self._resources, self._workers = random, resources, workers

    def shuffled(self, blocks: Iterable[Records], allowance: int) -> Iterator[Records]:
        spool = Spool(self._resources, allowance)
        extents = list(self._workers.map(lambda b: spool.put(_shuffle(*b)), self._seeded(blocks)))
        shares = np.full(_BUCKETS, 1 / _BUCKETS)
        cuts = np.zeros((len(extents), _BUCKETS + 1), np.int64)
        for row, extent in zip(cuts, extents, strict=True):
            row[1:] = self._random.multinomial(len(extent), shares).cumsum()
        buckets = (
            list(zip(extents, cuts[:, k].tolist(), cuts[:, k + 1].tolist(), strict=True))
            for k in range(_BUCKETS)
        )
        if np.diff(cuts.sum(axis=0)).max() <= self._most:
            yield from self._workers.map(
                lambda b: _shuffle(_join(b[0]), b[1]), self._seeded(buckets)
            )
        else:  # a bucket does not fit either, so it is dealt again
            for parts in buckets:
                step = _BUCKETS // 2
                groups = (_join(parts[at : at + step]) for at in range(0, len(parts), step))
                yield from self.shuffled(groups, 0)

    def _seeded[Item](self, items: Iterable[Item]) -> Iterator[tuple[Item, int]]:
        return ((item, int(self._random.integers(2**63))) for item in items)


def _shuffle(records: Records, seed: int) -> Records:
    shuffle_in_place(records.view(np.uint64).reshape(-1, 2), seed)
    return records


def _join(parts: list[Part]) -> Records:
    records, filled = np.empty(sum(stop - start for _, start, stop in parts), RECORD), 0
    for extent, start, stop in parts:
        extent.read_into(start, records[filled : filled + stop - start])
        filled += stop - start
    return records
