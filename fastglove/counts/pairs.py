"""Stage three, counting the pairs: chunk by chunk, and within a chunk stripe by stripe."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._io.spool import Spool
from fastglove._native.heap import trim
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
from fastglove.memory import BYTES_PER_WORD, FAN_IN, RECORD_BYTES, MemoryPlan, PairsPlan
from fastglove.settings import MAX_DOCUMENT, CountSettings
from fastglove.store.combining import (
    EXACT,
    FLOATS,
    Combiner,
    Spills,
    Summing,
    combine_stripes,
    combiner_records,
)
from fastglove.store.geometry import Geometry
from fastglove.store.records import RecordStore, StoredTiles, Stripes, Tiles


class _Output(NamedTuple):
    unit: float  # of the floats that the sums become; with 0 they stay exact
    spool: Spool
    overflow: Spool  # for the records of a stripe that does not fit a thread's buffer


class _StripeCounter:
    """One thread's kernel and buffers."""

    def __init__(
        self, geometry: Geometry, weights: Weights, symmetric: bool, plan: PairsPlan
    ) -> None:
        self._geometry = geometry
        found, self._sorted, columns = (
            allocate(plan.records_per_thread, dtype) for dtype in (np.uint64, np.uint64, np.uint16)
        )
        layout = geometry.word_at, geometry.places
        self._kernel = ColumnCounter(
            choose_simd(), *layout, weights.by_distance, symmetric, found, columns
        )
        self._combiner = Combiner(geometry, combiner_records(plan.combiner_bytes))

    def count(
        self, chunk: Chunk, index: Index, stripe: int, output: _Output, workers: Workers
    ) -> list[StoredTiles]:
        """A stripe's segments. A later merge adds up those that hold exact sums."""
        kernel, size, overflow = self._kernel, self._geometry.block_size, []
        starts = index.starts[stripe * size : (stripe + 1) * size + 1]
        kernel.column = 0
        while kernel.column < size:
            workers.check()
            if kernel.count(chunk.ids, index.positions, starts, index.heads, stripe, output.unit):
                overflow.append(self._take().kept_in(output.overflow))
        if not overflow or output.spool is output.overflow:
            return [*overflow, self._take().kept_in(output.spool)]
        sums = FLOATS if output.unit else EXACT
        pieces = self._combiner.combine([*overflow, self._take().borrowed()], sums)
        return [piece.kept_in(output.spool) for piece in pieces]

    def _take(self) -> Tiles:
        starts = self._kernel.take(self._sorted)
        return Tiles(0, starts, self._sorted[: starts[-1]])


def count_pairs(
    text: WordIds,
    settings: CountSettings,
    thinning: Thinning,
    memory: MemoryPlan,
    progress: ProgressCallback | None = None,
    shard_output: Spool | None = None,
) -> RecordStore:
    """The records of `text`. A shard's go to `shard_output` and stay integers, to be added to
    those of other shards."""
    window, mean_window = _windows(text, settings, memory)
    counts, weights = text.counts, Weights.of(settings.weighting, window)
    geometry = Geometry.for_words(len(counts))
    weights.check_range(counts)
    sums = Summing(unit=0 if shard_output else 1 / weights.scale)
    if (chances := thinning.keep_chances) is not None:  # with a margin that chance will not use up
        counts = np.minimum(counts, np.ceil(1.05 * counts * chances).astype(np.int64))
    plan = memory.pairs(geometry, int(counts.sum()) + text.ends, text.memory)
    resources = memory.resources.without(len(counts) * BYTES_PER_WORD)
    _check_disk(counts, mean_window, settings.symmetric, plan, resources)

    meter = Meter(progress, "counting", int(counts.sum()), "tokens")
    spills = Spills(geometry, EXACT, resources.without(resources.memory - plan.chunk_tokens * 4))
    head = plan.head_words if settings.symmetric else 0  # else its columns hold rarer words too

    def count_chunk(chunk: Chunk, output: _Output) -> Stripes:
        index, stripes = index_positions(chunk, geometry, head, weights.by_distance, workers), []

        def count(stripe: int) -> list[StoredTiles]:
            return counters.get().count(chunk, index, stripe, output, workers)

        for stripe, segments in enumerate(workers.map(count, range(geometry.blocks), ahead=8)):
            meter.advance(index.tokens[stripe])
            stripes.append(segments)
        return stripes

    with Workers(plan.threads) as workers:
        counters = PerThread(partial(_StripeCounter, geometry, weights, settings.symmetric, plan))
        for chunk in chunks(text.take(workers, thinning), plan.chunk_tokens, window, workers):
            if chunk.is_whole:
                allowance = min(plan.kept_records, plan.spare + text.memory)
                spool = shard_output or Spool(resources, allowance)
                stripes = count_chunk(chunk, _Output(sums.unit, spool, spills.spool))
                meter.finish()
                return RecordStore(geometry, settings.symmetric, stripes)
            spills.add(count_chunk(chunk, _Output(0, spills.spool, spills.spool)))
        del chunk
        counters.clear()
    meter.finish()
    trim()
    stripes = combine_stripes(
        spills.runs(), geometry, sums, resources, plan.kept_records, progress, shard_output
    )
    return RecordStore(geometry, settings.symmetric, stripes)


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


def _check_disk(
    counts: NDArray[np.int64], window: float, symmetric: bool, plan: PairsPlan, resources: Resources
) -> None:
    in_memory = max(0, min(plan.kept_records, plan.spare))
    size = expected_records(counts, window, symmetric) * RECORD_BYTES - in_memory
    if plan.chunks > 1:
        # The runs of the top level, and the full levels below it, are on disk together.
        run_chunks = 1
        while run_chunks * FAN_IN <= plan.chunks:
            run_chunks *= FAN_IN
        run = expected_records(counts, window, symmetric, run_chunks / plan.chunks) * RECORD_BYTES
        size += int(run * plan.chunks / run_chunks)
    if size > 0:
        resources.require_disk(size, f"counting {int(counts.sum()):,} tokens")
