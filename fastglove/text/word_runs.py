"""Counting any number of distinct words exactly, within a budget.

A table that has grown large is put away as a *run*: its words and counts, grouped by a hash into
partitions. The runs are then added up a few partitions at a time, on any number of threads.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._io.spool import Spool, StoredArray, fetch
from fastglove._native.characters import END_OF_TOKEN
from fastglove._native.tokens import TokenTable
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.errors import SettingError
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers, ranges_within, spans
from fastglove.memory import BYTES_PER_WORD, Share
from fastglove.settings import MAX_WORDS

BYTES_PER_TABLE_ENTRY = 150  # in a table that is being merged, or packed into a run
_WORDS_PER_RUN = 1 << 18
_PARTITIONS = 1024
_END_OF_WORD = END_OF_TOKEN.decode(errors="surrogateescape")
_BYTES_PER_TASK = 1 << 24  # of a table that mostly stays in the cache


Counted = tuple[list[str], NDArray[np.int64]]
Packed = tuple[NDArray[np.uint8], NDArray[np.int64]]  # END_OF_TOKEN follows each word


class Distinct(list[str]):
    """Words that came from a table, and so need not be searched for repeats."""


class WordRun(NamedTuple):
    words: StoredArray
    counts: StoredArray
    starts: NDArray[np.int64]  # of each partition, in `words` and in `counts`


def store_run(
    table: TokenTable, counts: NDArray[np.int64], spool: Spool
) -> tuple[WordRun, NDArray[np.int32]]:
    """The words whose `counts` are not 0, and each id's place among them, or -1."""
    words, counts, starts, places = table.pack(counts, _PARTITIONS)
    return WordRun(spool.put(words), spool.put(counts), starts), places


def runs_of(words: list[str], counts: NDArray[np.int64], spool: Spool) -> Iterator[WordRun]:
    for at in spans(len(words), _WORDS_PER_RUN):
        table = TokenTable()
        ids = table.ids_of(words[at])
        in_table = np.zeros(len(table) + 1, np.int64)  # the last is where -1 leads
        in_table[ids] = counts[at]
        yield store_run(table, in_table[:-1], spool)[0]


def add_runs[Result](
    runs: Sequence[WordRun], use: Callable[[TokenTable], Result], resources: Resources
) -> Iterator[Result]:
    """What `use` makes of each table of totals. Every word is in just one of the tables."""
    starts = np.array([run.starts for run in runs], np.int64).reshape(-1, _PARTITIONS + 1, 2)
    sizes = starts.sum(axis=0) @ np.array([3, BYTES_PER_TABLE_ENTRY], np.int64)

    def add(partitions: tuple[int, int]) -> Result:
        table, buffers = TokenTable(), (Buffer(np.uint8), Buffer(np.int64))
        bounds = starts[:, partitions].reshape(-1, 4).tolist()
        for run, (start, first, stop, last) in zip(runs, bounds, strict=True):
            workers.check()
            table.add_packed(
                run.words.read(start, stop, buffers[0]), run.counts.read(first, last, buffers[1])
            )
        return use(table)

    threads = resources.threads_within(resources.share(Share.ADDING_WORDS), _BYTES_PER_TASK)
    most = min(
        resources.share(Share.ADDING_WORDS), _BYTES_PER_TASK, int(sizes[-1]) // threads + (1 << 20)
    )
    with Workers(threads) as workers:
        yield from workers.map(add, ranges_within(sizes, most), ahead=1)


def find_words(run: WordRun, table: TokenTable) -> NDArray[np.int32]:
    """The id in `table` of each of the run's words, or -1."""
    ids = np.empty(len(run.counts), np.int32)
    table.find_packed(fetch(run.words, np.uint8), ids)
    return ids


def frequent_words(
    runs: Sequence[WordRun],
    stop_words: Sequence[str],
    min_count: int,
    max_vocab: int | None,
    resources: Resources,
) -> Counted:
    """The `max_vocab` most frequent words that reach `min_count`, stop words aside."""

    def select(table: TokenTable) -> Packed:
        stop_ids, counts = table.ids_of(stop_words), table.counts()
        counts[stop_ids[stop_ids >= 0]] = 0
        return table.pack(counts * (counts >= min_count), 1)[:2]

    def ranked() -> Counted:
        text, counts = map(np.concatenate, zip(*parts, strict=True))
        parts.clear()
        words = str(text.data, "utf-8", "surrogateescape").split(_END_OF_WORD)
        heads = _heads(text)
        del text
        order = np.lexsort((heads, -counts))
        # Strings are slow to sort, so only those that their counts and heads leave tied are.
        is_new = np.r_[True, (np.diff(heads[order]) != 0) | (np.diff(counts[order]) != 0), True]
        tied = np.flatnonzero(~(is_new[:-1] & is_new[1:])[: len(order)])
        spelled = np.array(sorted(order[tied].tolist(), key=words.__getitem__), np.intp)
        order[tied] = spelled[np.argsort(-counts[spelled], kind="stable")]
        order = order[:max_vocab]
        return Distinct(np.array(words, object)[order]), counts[order]

    parts, size = list[Packed](), 0
    for text, counts in add_runs(runs, select, resources):
        parts.append((text.copy(), counts.copy()))  # they are views of a whole table's room
        size += len(counts)
        if max_vocab is not None and size > 2 * max_vocab:
            words, counts = ranked()
            packed = END_OF_TOKEN.join([*map(str.encode, words), b""])
            parts.append((np.frombuffer(packed, np.uint8), counts))
            size, min_count = max_vocab, int(counts[-1])  # later tables need offer nothing rarer
        check_vocabulary_size(min(size, max_vocab or size))
        what = f"a vocabulary of {size:,} words or more"
        resources.require(size * BYTES_PER_WORD, what, "raise min_count")
    return ranked()


def _heads(text: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Each packed word's first eight bytes, as numbers that sort as the words do."""
    ends = np.flatnonzero(text == END_OF_TOKEN[0])
    starts, heads = np.append(0, ends + 1)[:-1], np.zeros((len(ends), 8), np.uint8)
    for n in range(8):
        heads[:, n] = text.take(starts + n, mode="clip") * (starts + n < ends)
    return heads.view(">u8").ravel().astype(np.uint64)


def check_vocabulary_size(size: int) -> None:
    if size > MAX_WORDS:
        raise SettingError(
            f"a vocabulary of {size:,} words is past the limit of {MAX_WORDS:,}: "
            "raise min_count or set max_vocab"
        )
