"""Stage three, counting the pairs: chunk by chunk, and within a chunk stripe by stripe."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fastglove._io.spool import Spool
from fastglove._native.heap import trim
from fastglove._native.records import group_by
from fastglove._native.windows import ColumnCounter
from fastglove._runtime.buffers import allocate
from fastglove._runtime.errors import SettingError
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove._runtime.simd import choose_simd
from fastglove._runtime.threads import PerThread, Workers
from fastglove.counts.chunks import Chunk, Index, chunks, index_positions
from fastglove.counts.weighting import Weights, expected_records
from fastglove.counts.word_ids import Thinning, WordIds
from fastglove.memory import MemoryPlan, PairsPlan
from fastglove.settings import MAX_DOCUMENT, CountSettings
from fastglove.store.combining import (
    EXACT,
    FAN_IN,
    Combiner,
    Spills,
    Sums,
    combine_stripes,
    combiner_records,
)
from fastglove.store.geometry import Geometry
from fastglove.store.records import RECORD_BYTES, StoredTiles, Stripes, Tiles
from fastglove.text.word_runs import BYTES_PER_WORD


class _StripeCounter:
    """One thread's kernel and buffers."""

    def __init__(
        self, geometry: Geometry, weights: Weights, symmetric: bool, plan: PairsPlan
    ) -> None:
        self._geometry = geometry
        self._kernel = ColumnCounter(choose_simd(), geometry.places, weights.by_distance, symmetric)
        self._found, self._grouped, self._tiles = (
            allocate(plan.records_per_thread, dtype) for dtype in (np.uint64, np.uint64, np.uint16)
        )
        self.combiner = Combiner(geometry, combiner_records(plan.thread_memory // 4))

    def count(
        self, chunk: Chunk, index: Index, stripe: int, spool: Spool, workers: Workers
    ) -> tuple[list[StoredTiles], Tiles]:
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

    def _group(self) -> Tiles:
        filled, self._kernel.filled = self._kernel.filled, 0
        starts = np.empty(self._geometry.blocks + 1, np.int64)
        group_by(self._found[:filled], self._tiles, starts, self._grouped)
        return Tiles(0, starts, self._grouped[:filled])


def count_pairs(
    text: WordIds,
    settings: CountSettings,
    thinning: Thinning,
    memory: MemoryPlan,
    progress: ProgressCallback | None = None,
    shard_output: Spool | None = None,
) -> Stripes:
    """The records of `text`. A shard's go to `shard_output` and stay integers, to be added to
    those of other shards."""
    window, mean_window = _windows(text, settings, memory)
    counts, weights = text.counts, Weights.of(settings.weighting, window)
    geometry = Geometry.for_words(len(counts))
    weights.check_range(counts)
    sums = Sums(unit=0 if shard_output else 1 / weights.scale)
    if (chances := thinning.keep_chances) is not None:  # with a margin that chance will not use up
        counts = np.minimum(counts, np.ceil(1.05 * counts * chances).astype(np.int64))
    plan = memory.pairs(geometry, int(counts.sum()) + text.ends, text.memory)
    resources = memory.resources.without(len(counts) * BYTES_PER_WORD)
    _check_disk(counts, mean_window, settings.symmetric, plan, resources)

    meter = Meter(progress, "counting", int(counts.sum()), "tokens")
    spills = Spills(geometry, EXACT, resources.without(resources.memory - plan.chunk_tokens * 4))
    with Workers(plan.threads) as workers:
        counters = PerThread(partial(_StripeCounter, geometry, weights, settings.symmetric, plan))
        for chunk in chunks(text.take(workers, thinning), plan.chunk_tokens, window):
            count = partial(_count_chunk, chunk, geometry, counters, spills.spool, workers, meter)
            if chunk.is_whole:
                allowance = min(plan.kept_records, plan.spare + text.memory)
                stripes = list(count(sums, shard_output or Spool(resources, allowance)))
                meter.finish()
                return stripes
            spills.add(list(count(None, spills.spool)))
        del chunk, count, counters
    meter.finish()
    trim()
    return combine_stripes(
        spills.runs(), geometry, sums, resources, plan.kept_records, progress, shard_output
    )


def _windows(text: WordIds, settings: CountSettings, memory: MemoryPlan) -> tuple[int, float]:
    """The furthest that a word reaches on each side, and how far the average one does."""
    if isinstance(settings.window, int):
        return settings.window, settings.window
    with Workers(memory.reading().threads) as workers:
        longest, usual = text.document_sizes(workers)
    if longest > MAX_DOCUMENT:
        raise SettingError(
            f"a document has {longest:,} words, and so {longest * (longest - 1) // 2:,} pairs; "
            f'window="document" takes up to {MAX_DOCUMENT:,} words: give a number as the window'
        )
    return max(1, longest - 1), usual / 2


def _count_chunk(
    chunk: Chunk,
    geometry: Geometry,
    counters: PerThread[_StripeCounter],
    overflow_spool: Spool,
    workers: Workers,
    meter: Meter,
    sums: Sums | None,
    spool: Spool,
) -> Iterator[list[StoredTiles]]:
    """Each stripe's segments: finished if `sums` is given, and otherwise only grouped by tile."""
    index = index_positions(chunk, geometry, workers)

    def count(stripe: int) -> list[StoredTiles]:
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
    window: float,
    symmetric: bool,
    plan: PairsPlan,
    resources: Resources,
) -> None:
    size = expected_records(counts, window, symmetric) * RECORD_BYTES - max(
        0, min(plan.kept_records, plan.spare)
    )
    if plan.chunks > 1:
        # The runs of the top level, and the full levels below it, are on disk together.
        run_chunks = 1
        while run_chunks * FAN_IN <= plan.chunks:
            run_chunks *= FAN_IN
        run = expected_records(counts, window, symmetric, run_chunks / plan.chunks) * RECORD_BYTES
        size += int(run * plan.chunks / run_chunks)
    if size > 0:
        resources.require_disk(size, f"counting {int(counts.sum()):,} tokens")
