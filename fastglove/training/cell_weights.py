"""What a pass over the counts says about how to train on them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastglove import tuning
from fastglove._native.records import add_counts, add_weights
from fastglove._runtime.buffers import Buffer, Floats
from fastglove._runtime.threads import PerThread, Workers, spans
from fastglove.algebra import Doubles
from fastglove.store.records import RecordStore, Tiles, decode

_GROUPS = 32  # of stripes; a fixed number, so that sums do not follow the threads
_SAMPLED_CELLS = 1 << 18


@dataclass(frozen=True)
class CellWeights:
    """The cells' weights, summed to within a few percent."""

    masses: Doubles  # by side and slot
    stored_masses: Doubles  # the same, of the one triangle that symmetric counts keep
    margins: Doubles  # the summed counts, by side and slot
    words: int
    cells: int
    blank_loss: float  # of GloVe with all parameters at zero
    x_max: float
    alpha: float
    scales: Floats | None  # by block and local id

    @cached_property
    def mean_weight(self) -> float:
        return float(self.masses[0].sum()) / self.cells

    @cached_property
    def breadth(self) -> float:
        """About how many cells the row of a typical cell has."""
        masses = np.sort(self.masses[0])
        return float(masses[masses.cumsum().searchsorted(masses.sum() / 2)]) / self.mean_weight

    @classmethod
    def of(
        cls,
        store: RecordStore,
        cells: int,
        x_max: float,
        alpha: float,
        scales: Floats | None,
        margins: Doubles,
        workers: Workers,
    ) -> CellWeights:
        factors = np.ones(store.geometry.word_at.shape, np.float32) if scales is None else scales

        def add(tiles: Tiles, stripe: int, rows: Doubles, columns: Doubles) -> float:
            own = factors[tiles.tiles], factors[stripe]
            return add_weights(tiles.records, tiles.starts, x_max, alpha, *own, rows, columns)

        stored, squares = _sum_by_word(store, add, workers)
        blank_loss = (1 + store.symmetric) * squares * math.log(2) ** 2 / 2 / cells
        sums, words = (_whole(store, stored), stored, margins), store.geometry.words
        return cls(*sums, words, cells, blank_loss, x_max, alpha, scales)


def sum_margins(store: RecordStore, workers: Workers) -> Doubles:
    """The sum of each row and of each column, by side and slot."""

    def add(piece: Tiles, stripe: int, rows: Doubles, columns: Doubles) -> float:
        add_counts(piece.records, piece.starts, rows, columns)
        return 0

    return _whole(store, _sum_by_word(store, add, workers)[0])


def _whole(store: RecordStore, sums: Doubles) -> Doubles:
    return sums + sums[::-1] if store.symmetric else sums


def _sum_by_word(
    store: RecordStore, add: Callable[[Tiles, int, Doubles, Doubles], float], workers: Workers
) -> tuple[Doubles, float]:
    blocks, buffers = store.geometry.blocks, PerThread(lambda: Buffer(np.uint64))
    sums = np.zeros((2, *store.geometry.word_at.shape))

    def add_group(group: slice) -> tuple[Doubles, float]:
        rows, subtotal = np.zeros(sums.shape[1:]), 0.0
        for stripe in range(blocks)[group]:
            for piece in store.read(stripe, buffers.get()):
                workers.check()
                subtotal += add(piece, stripe, rows[piece.tiles], sums[1, stripe])
        return rows, subtotal

    total = 0.0
    for rows, subtotal in workers.map(add_group, spans(blocks, -(-blocks // _GROUPS))):
        sums[0] += rows
        total += subtotal
    return sums.reshape(2, -1), total


def thinning(store: RecordStore, margins: Doubles, share: float) -> Floats:
    """Each word's factor in what its cells would be had frequent words been thinned out."""
    sums = margins.mean(axis=0).reshape(store.geometry.word_at.shape)
    most = max(share * sums.sum(), tuning.SPARED_SUM)
    kept = np.sqrt(np.minimum(1, most / np.maximum(sums, 1e-30)))
    # Windows reach further in thinned text, which makes up for the tokens that went.
    scales: Floats = (kept / math.sqrt((kept * sums).sum() / sums.sum())).astype(np.float32)
    return scales


def sampled_counts(store: RecordStore, scales: Floats | None = None) -> Floats:
    """Those of a fair sample of the cells, from one tile of each stripe."""
    blocks, buffer, counts = store.geometry.blocks, Buffer(np.uint64), []
    step = max(1, len(store) // blocks // _SAMPLED_CELLS) | 1
    sizes = store.tile_sizes()
    for stripe in range(blocks):
        tile = (stripe * 7 + blocks // 2) % blocks
        tile = tile if sizes[stripe, tile] else int(sizes[stripe].argmax())
        rows, columns, values = decode(store.tile(stripe, tile, buffer).records[::step].copy())
        counts.append(
            values if scales is None else values * scales[tile, rows] * scales[stripe, columns]
        )
    return np.concatenate(counts)
