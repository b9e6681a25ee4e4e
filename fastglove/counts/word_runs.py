"""Counting any number of distinct words exactly, within a budget.

A table that has grown large is put away as a *run*: its words and counts, grouped by a hash into
partitions. The runs are then added up a few partitions at a time, on any number of threads.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._io.spool import Spool, StoredArray, fetch
from fastglove._native.tokens import TokenTable
from fastglove._runtime.threads import Result, Workers
from fastglove.memory import BYTES_PER_TABLE_ENTRY, ReadingPlan
from fastglove.store.records import tile_ranges

_PARTITIONS = 1024
_BYTES_PER_TASK = 1 << 24  # of a table that mostly stays in the cache


class WordRun(NamedTuple):
    spellings: StoredArray
    counts: StoredArray
    starts: NDArray[np.int64]  # of each partition, in `spellings` and in `counts`


def store_run(
    table: TokenTable, counts: NDArray[np.int64], spool: Spool
) -> tuple[WordRun, NDArray[np.int32]]:
    """The words whose `counts` are not 0, and each id's place among them, or -1."""
    spellings, counts, starts, places = table.pack(counts, _PARTITIONS)
    return WordRun(spool.put(spellings), spool.put(counts), starts), places


def add_runs(
    runs: Sequence[WordRun], use: Callable[[TokenTable], Result], plan: ReadingPlan
) -> Iterator[Result]:
    """What `use` makes of each table of totals. Every word is in just one of the tables."""
    sizes = np.zeros(_PARTITIONS + 1, np.int64)
    for run in runs:
        sizes += run.starts @ np.array([3, BYTES_PER_TABLE_ENTRY], np.int64)

    def add(partitions: tuple[int, int]) -> Result:
        table = TokenTable()
        for run in runs:
            workers.check()
            in_text, in_counts = run.starts[list(partitions)].T.tolist()
            table.add_packed(
                fetch(run.spellings, np.uint8, *in_text), fetch(run.counts, np.int64, *in_counts)
            )
        return use(table)

    most = min(plan.table_bytes // 2, _BYTES_PER_TASK, int(sizes[-1]) // plan.threads + (1 << 20))
    with Workers(plan.threads) as workers:
        yield from workers.map(add, tile_ranges(sizes, most), ahead=1)


def find_words(run: WordRun, table: TokenTable) -> NDArray[np.int32]:
    """The id in `table` of each of the run's words, or -1."""
    ids = np.empty(len(run.counts), np.int32)
    table.find_packed(fetch(run.spellings, np.uint8), ids)
    return ids
