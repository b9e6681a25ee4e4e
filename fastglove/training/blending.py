"""Blending each word's vector with the one that its contexts predict.

The prediction is a linear map of the mean of its neighbours' vectors, as in a la carte embedding
(Khodak et al. 2018). It is free of the noise that the last steps of training leave.
"""

import numpy as np

from fastglove._native.sweeps import Loss, Step
from fastglove._runtime.blas import one_blas_thread
from fastglove._runtime.buffers import Floats, allocate, steps
from fastglove._runtime.threads import Workers
from fastglove.store.records import RecordStore
from fastglove.training.cell_weights import CellWeights
from fastglove.training.parameters import CONTEXT, WORD, Parameters
from fastglove.training.sweeps import Rule, Sweeper, Target
from fastglove.vectors.directions import normalize_rows, second_moments

BLEND_COPIES = 5  # of one side: the vectors, their sums, and both in the order of the slots
_RIDGE = 1e-6
_RARITY_POWER, _RAREST = 0.15, 0.01  # of the mean mass


def blend(
    vectors: Floats, share: float, store: RecordStore, weights: CellWeights, workers: Workers
) -> None:
    """In place: each row becomes its unit vector, plus about `share` times its predicted one:
    more for rare words, and less for frequent ones."""
    batches = steps(*vectors.shape)
    workers.run(lambda at: normalize_rows(vectors[at], vectors[at]), batches)
    contexts = _context_directions(vectors, store, weights, workers)
    masses = weights.masses.sum(axis=0)[store.geometry.slots]
    masses = (masses / masses.mean()).astype(np.float32)
    trust, shares = np.minimum(1, masses), share * np.maximum(masses, _RAREST) ** -_RARITY_POWER
    with one_blas_thread():
        inner = second_moments(contexts, contexts, trust, workers)
        inner += np.eye(len(inner)) * _RIDGE * np.trace(inner) / len(inner)
        outer = second_moments(contexts, vectors, trust, workers)
        mapping = np.linalg.solve(inner, outer).astype(np.float32)

        def add(at: slice) -> None:
            normalize_rows(predicted := contexts[at] @ mapping, predicted)
            vectors[at] += shares[at, None] * predicted

        workers.run(add, batches)


def _context_directions(
    units: Floats, store: RecordStore, weights: CellWeights, workers: Workers
) -> Floats:
    """The direction of each word's summed neighbours, and a 1; or zeros if it has none."""
    slots, (words, dim) = store.geometry.slots, units.shape
    sides = Parameters(store.geometry, dim)
    sides.vectors[CONTEXT] = sides.vectors[WORD]
    sides.squares = [allocate(sides.vectors[WORD].shape, np.float32) for _ in range(2)]

    def place(at: slice) -> None:
        sides.vectors[WORD][slots[at], :dim] = units[at]

    workers.run(place, steps(words, dim))
    target = Target(Loss.SQUARED, weights.x_max, alpha=1, scales=weights.scales)
    Sweeper(store, sides, 0, workers).sweep(target, Rule(Step.SUM_CONTEXTS), 0, False)
    sides.vectors.clear()
    contexts = allocate((words, dim + 1), np.float32)

    def gather(at: slice) -> None:
        sums = sides.squares[WORD][slots[at], :dim] + sides.squares[CONTEXT][slots[at], :dim]
        contexts[at, dim] = normalize_rows(sums, contexts[at, :dim]) > 0

    workers.run(gather, steps(words, dim))
    return contexts
