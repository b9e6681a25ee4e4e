"""Sums over all the vectors, taken in fixed pieces so that their bits do not follow the threads."""

import numpy as np
from numpy.typing import NDArray

from fastglove._runtime.buffers import Floats, allocate, steps
from fastglove._runtime.threads import Workers


def normalize_rows(vectors: Floats, out: Floats) -> Floats:
    """Unit vectors in `out`, or zeros. Returns the lengths."""
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    np.divide(vectors, np.maximum(lengths, np.float32(1e-30))[:, None], out=out)
    return lengths


def directions(matrix: Floats, workers: Workers) -> tuple[Floats, NDArray[np.bool_]]:
    """Unit vectors, and which of them are not zero."""
    units, present = allocate(matrix.shape, np.float32), np.empty(len(matrix), bool)

    def fill(at: slice) -> None:
        present[at] = normalize_rows(np.asarray(matrix[at]), units[at]) > 0

    workers.run(fill, steps(*matrix.shape))
    return units, present


def second_moments(
    first: Floats, second: Floats, weights: Floats, workers: Workers
) -> NDArray[np.float64]:
    """The weighted mean of the outer products of their rows. BLAS must have one thread."""
    total = np.zeros((first.shape[1], second.shape[1]))
    for part in workers.map(
        lambda at: (first[at] * weights[at, None]).T @ second[at], steps(*first.shape)
    ):
        total += part
    return total / max(weights.sum(dtype=float), 1e-30)
