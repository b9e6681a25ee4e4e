"""Counting the pairs in a scanned text: chunk by chunk, and within a chunk stripe by stripe."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fastglove._native.heap import trim
from fastglove._native.records import group_by
from fastglove._native.windows import ColumnCounter
from fastglove._runtime.buffers import allocate
from fastglove._runtime.machine import Resources
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.simd import choose_simd
from fastglove._runtime.spool import Spool
from fastglove._runtime.threads import PerThread, Workers
from fastglove.counts.chunks import BYTES_A_TOKEN, Chunk, Index, chunks, index_positions
from fastglove.counts.combining import (
    EXACT,
    FAN_IN,
    Combiner,
    Spills,
    Sums,
    combine_stripes,
    combiner_records,
)
from fastglove.counts.geometry import Geometry
from fastglove.counts.store import RECORD_BYTES, Piece, Segment, Stripes
from fastglove.counts.weighting import Weights, expected_records
from fastglove.settings import CountSettings
from fastglove.text.scanning import TokenIds
from fastglove.text.selection import BYTES_A_WORD, Selection

_THREADS_SHARE = 0.2
_BYTES_A_RECORD = 18  # as found, its tile, and grouped
_MOST_RECORDS = 1 << 23
_SMALLEST_CHUNK = 1 << 12
_LARGEST_CHUNK = 1 << 30


@dataclass(frozen=True)
class Plan:
    """How the memory budget is divided."""

    threads: int
    thread_memory: int
    records_a_thread: int
    chunk_tokens: int
    chunks: int
    spare: int  # left for the records, while a chunk is in memory

    @classmethod
    def make(cls, geometry: Geometry, tokens: int, resources: Resources) -> "Plan":
        words = geometry.words
        fixed = 16 * words + (1 << 17)  # a thread's sums, its cursors in the index, its kernel
        least = fixed + 2 * max(words // 2, 1024) * _BYTES_A_RECORD
        indexes = geometry.blocks * (8 * geometry.blocks + 600) * 2 * FAN_IN
        resources.require(
            int(1.2 * (least + indexes)) + 4 * _SMALLEST_CHUNK * BYTES_A_TOKEN,
            f"counting pairs of {words:,} words",
            "set max_vocab",
        )
        share = int(resources.memory * _THREADS_SHARE)
        threads = min(resources.threads_within(share, least), geometry.blocks)
        each = max(least, min(share // threads, fixed + 2 * _MOST_RECORDS * _BYTES_A_RECORD))
        left = int(0.92 * resources.memory) - threads * each - indexes
        # A ninth byte for each token covers the blocks on their way into the chunk.
        count = max(1, -(-tokens // min(left // (BYTES_A_TOKEN + 1), _LARGEST_CHUNK)))
        size = max(_SMALLEST_CHUNK, -(-tokens // count))
        records = (each - fixed) * 2 // 3 // _BYTES_A_RECORD
        return cls(threads, each, records, size, count, left - size * BYTES_A_TOKEN)


class _StripeCounter:
    """One thread's kernel and buffers."""

    def __init__(self, geometry: Geometry, settings: CountSettings, plan: Plan) -> None:
        weights = Weights.of(settings).by_distance
        self._geometry = geometry
        self._kernel = ColumnCounter(choose_simd(), geometry.places, weights, settings.symmetric)
        self._found, self._grouped, self._tiles = (
            allocate(plan.records_a_thread, dtype) for dtype in (np.uint64, np.uint64, np.uint16)
        )
        self.combiner = Combiner(geometry, combiner_records(plan.thread_memory // 4))

    def count(
        self, chunk: Chunk, index: Index, stripe: int, spool: Spool, workers: Workers
    ) -> tuple[list[Segment], Piece]:
        """A stripe's records, grouped by tile. Any that overflow the buffer go to `spool`."""
        kernel, size = self._kernel, self._geometry.block_size
        starts = index.starts[stripe * size : (stripe + 1) * size + 1]
        words, overflow = self._geometry.word_at[stripe], []
        kernel.column = 0
        while kernel.column < size:
            workers.check()
            if kernel.count(chunk.ids, index.positions, starts, words, self._found, self._tiles):
                overflow.append(self._group().kept_in(spool))
        return overflow, self._group()

    def _group(self) -> Piece:
        filled, self._kernel.filled = self._kernel.filled, 0
        starts = np.empty(self._geometry.blocks + 1, np.int64)
        group_by(self._found[:filled], self._tiles, starts, self._grouped)
        return Piece(0, starts, self._grouped[:filled])


def count_pairs(
    text: TokenIds,
    selection: Selection,
    settings: CountSettings,
    keep_chances: NDArray[np.float32] | None,
    resources: Resources,
    progress: ProgressCallback | None = None,
    *,
    keep_free: int = 0,
    shard_output: Spool | None = None,
    first_token: int = 0,
) -> Stripes:
    """The records of `text`, of which enough go to disk to leave `keep_free` of the budget.

    A shard's go to `shard_output` and stay integers, to be added to those of other shards.
    """
    counts = selection.vocabulary.counts
    assert counts is not None
    geometry, weights = Geometry.for_words(len(counts)), Weights.of(settings)
    weights.check_range(counts)
    sums = Sums(unit=0 if shard_output else 1 / weights.scale)
    if keep_chances is not None:  # with a margin that chance will not use up
        counts = np.minimum(counts, np.ceil(1.05 * counts * keep_chances).astype(np.int64))
    resources = resources.without(len(counts) * BYTES_A_WORD + selection.word_of_token.nbytes)
    allowance = resources.memory - keep_free
    plan = Plan.make(geometry, int(counts.sum()) + text.line_ends, resources.without(text.memory))
    _check_disk(counts, settings, plan, allowance, resources)

    meter = Meter(progress, "counting", int(counts.sum()), "tokens")
    spills = Spills(geometry, EXACT, resources.without(resources.memory - plan.chunk_tokens * 4))
    with Workers(plan.threads) as workers:
        blocks = text.word_ids(
            selection.word_of_token, keep_chances, settings.seed, workers, first_token
        )
        counters = PerThread(partial(_StripeCounter, geometry, settings, plan))
        for chunk in chunks(blocks, plan.chunk_tokens, settings.window):
            count = partial(_count_chunk, chunk, geometry, counters, spills.spool, workers, meter)
            if chunk.is_whole:
                spool = shard_output or Spool(resources, min(allowance, plan.spare + text.memory))
                stripes = list(count(sums, spool))
                meter.finish()
                return stripes
            spills.add(list(count(None, spills.spool)))
        del chunk, count, counters
    meter.finish()
    trim()
    return combine_stripes(
        spills.runs(), geometry, sums, resources, allowance, progress, shard_output
    )


def _count_chunk(
    chunk: Chunk,
    geometry: Geometry,
    counters: PerThread[_StripeCounter],
    overflow_spool: Spool,
    workers: Workers,
    meter: Meter,
    sums: Sums | None,
    spool: Spool,
) -> Iterator[list[Segment]]:
    """Each stripe's segments: finished if `sums` is given, and otherwise only grouped by tile."""
    index = index_positions(chunk, geometry, workers)

    def count(stripe: int) -> list[Segment]:
        counter = counters.get()
        overflow, last = counter.count(chunk, index, stripe, overflow_spool, workers)
        if sums is None or (sums == EXACT and not overflow):  # a later merge sorts these
            return [*overflow, last.kept_in(spool)]
        pieces = counter.combiner.combine([*overflow, last.borrowed()], sums)
        return [piece.kept_in(spool) for piece in pieces]

    tokens = np.diff(index.starts[:: geometry.block_size]).tolist()
    stripes = workers.map(count, range(geometry.blocks), ahead=8)
    for segments, done in zip(stripes, tokens, strict=True):
        meter.advance(done)
        yield segments


def _check_disk(
    counts: NDArray[np.int64],
    settings: CountSettings,
    plan: Plan,
    allowance: int,
    resources: Resources,
) -> None:
    size = expected_records(counts, settings) * RECORD_BYTES - max(0, min(allowance, plan.spare))
    if plan.chunks > 1:
        # The runs of the top level, and the full levels below it, are on disk together.
        run_chunks = 1
        while run_chunks * FAN_IN <= plan.chunks:
            run_chunks *= FAN_IN
        run = expected_records(counts, settings, run_chunks / plan.chunks) * RECORD_BYTES
        size += int(run * plan.chunks / run_chunks)
    if size > 0:
        resources.require_disk(size, f"counting {int(counts.sum()):,} tokens")
