"""Weighing each word by how alike the passages are that hold it.

A word such as "actually" is as rare as a term of art, but turns up under any subject.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fastglove import tuning
from fastglove._native.dispatch import DOCUMENT_END_ID
from fastglove._runtime.buffers import Floats, allocate, steps
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.threads import Workers
from fastglove.algebra import inverse_lengths, lengths, sum_rows, unit_rows
from fastglove.finishing.matching import Sides, add_to_words, schedule
from fastglove.store.passages import Passages
from fastglove.text.lexicon import Ids


def weigh_by_topic(
    matrix: Floats, passages: Passages, workers: Workers, progress: ProgressCallback | None = None
) -> None:
    """A rare word is also turned a little towards its passages."""
    totals, spread = _sum_passages(matrix, passages, workers, progress), passages.spread
    # The squared length of a sum of n unit vectors is n, and the cosines of n (n - 1) pairs.
    others = np.maximum(spread - 1, 0)
    cosines = np.maximum(lengths(totals) ** 2 - spread, 0) / np.maximum(spread * others, 1)
    if not (usual := np.median(cosines[others > 1]) if others.max() > 1 else 0):
        return
    likeness = (cosines / usual * others + tuning.TOPIC_PRIOR) / (others + tuning.TOPIC_PRIOR)
    weights = lengths(matrix) * likeness**tuning.TOPIC_POWER
    pulls = tuning.TOPIC_PULL / (1 + spread / tuning.NOISY_COUNT)

    def turn(at: slice) -> None:
        rows = unit_rows(matrix[at]) + pulls[at, None].astype(np.float32) * unit_rows(totals[at])
        np.multiply(unit_rows(rows), weights[at, None].astype(np.float32), out=matrix[at])

    workers.run(turn, steps(*matrix.shape))


def _sum_passages(
    matrix: Floats, passages: Passages, workers: Workers, progress: ProgressCallback | None
) -> Floats:
    """For each word, the sum of its passages' unit vectors, without its own part in them."""
    totals, own = allocate(matrix.shape, np.float32), np.zeros(len(matrix))
    meter, batches = Meter(progress, "weighing", passages.count, "passages"), _batches(passages)

    def read(ids: Ids) -> tuple[Sides, Ids, Floats]:
        is_end = ids == DOCUMENT_END_ID
        words, sizes = ids[~is_end], np.diff(np.flatnonzero(is_end), prepend=-1) - 1
        sums = sum_rows(matrix, words, np.append(0, sizes.cumsum()))
        scales = inverse_lengths(sums)
        keys = np.sort((np.arange(len(sizes)) << 32).repeat(sizes) | words)
        keys = keys[np.diff(keys, prepend=-1) != 0]
        sides = Sides(keys.astype(np.int32), np.bincount(keys >> 32), sums * scales[:, None])
        return sides, words, scales.repeat(sizes)

    while found := list(workers.map(read, islice(batches, schedule(passages.count)[1]))):
        sides, words, scales = zip(*found, strict=True)
        add_to_words(totals, sides, 1, None, workers)
        own += np.bincount(np.concatenate(words), np.concatenate(scales), len(own))
        meter.advance(sum(len(each.sizes) for each in sides))
    for at in steps(*matrix.shape):
        totals[at] -= own[at, None].astype(np.float32) * matrix[at]
    return totals


def _batches(passages: Passages) -> Iterator[Ids]:
    for ids in passages.piles(np.random.default_rng(0)):
        ends = np.flatnonzero(ids == DOCUMENT_END_ID)
        yield from np.split(ids, ends[tuning.BATCH - 1 : -1 : tuning.BATCH] + 1)
