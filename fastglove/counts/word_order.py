"""Word order: which of the commonest words stand just before each word, and just after it.

Those are a language's function words, so this tells a plural from a singular, and a past tense
from a present, which wide symmetric windows do not.
"""

import numpy as np
from numpy.typing import NDArray

from fastglove import tuning
from fastglove._runtime.buffers import Floats, allocate, steps
from fastglove._runtime.threads import Workers
from fastglove.algebra import evening_axes, mapped, normalize, second_moments, weighted_mean
from fastglove.store.records import RecordStore


def order_profiles(adjacent: RecordStore, counts: NDArray[np.int64], workers: Workers) -> Floats:
    """A short unit vector for each word. Cell [a, b] of `adjacent` counts a just before b."""
    common = np.argsort(-counts, kind="stable")[: tuning.FUNCTION_WORDS]
    places = np.full(len(counts), -1, np.int32)
    places[common] = np.arange(len(common))
    table = allocate((len(counts), 2, len(common)), np.float32)
    for *pair, meetings in adjacent.cells():
        for side in (0, 1):
            at = np.flatnonzero((place := places[pair[1 - side]]) >= 0)
            table[pair[side][at], side, place[at]] = np.sqrt(meetings[at])
    normalize(table.reshape(-1, len(common)), workers)
    table, weights = table.reshape(len(counts), -1), counts**tuning.WEIGHT_POWER
    mean = weighted_mean(table, weights, workers)
    workers.run(lambda at: np.subtract(table[at], mean, out=table[at]), steps(*table.shape))
    axes = evening_axes(second_moments(table, table, weights, workers), tuning.WHITENING)
    profiles = mapped(table, axes[:, : tuning.ORDER_DIMENSIONS], False, workers)
    normalize(profiles, workers)
    return profiles
