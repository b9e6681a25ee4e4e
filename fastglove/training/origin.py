"""Choosing the origin of the vector space.

GloVe's loss cannot tell (w, c) from (w - u, c - v), since the biases can make up the difference.
Cosines can. Training leaves the origin among the rare words, where they all started; moving it
towards the weighted mean of the vectors improves similarity scores and changes no prediction.
"""

import numpy as np
from numpy.typing import NDArray

from fastglove._runtime.buffers import Floats, steps
from fastglove._runtime.threads import Workers
from fastglove.model import Model

_SHARE = 0.7  # going all the way gains more on word pairs, but loses analogies


def move_origin(model: Model, masses: NDArray[np.float64], workers: Workers) -> None:
    """`masses` has the summed weight of each word's cells, for each side."""
    batches = steps(*model.word_vectors.shape)

    # einsum, not BLAS, whose rounding can follow its number of threads.
    def centre(vectors: Floats, side_masses: NDArray[np.float64]) -> Floats:
        shares = (_SHARE * side_masses / side_masses.sum()).astype(np.float32)
        parts = workers.map(lambda at: np.einsum("i,ij->j", shares[at], vectors[at]), batches)
        mean: Floats = np.sum(list(parts), axis=0)
        return mean

    u, v = centre(model.word_vectors, masses[0]), centre(model.context_vectors, masses[1])
    half = np.einsum("j,j", u, v) / 2

    def move(at: slice) -> None:
        model.word_vectors[at] -= u
        model.context_vectors[at] -= v
        model.word_biases[at] += np.einsum("ij,j->i", model.word_vectors[at], v) + half
        model.context_biases[at] += np.einsum("ij,j->i", model.context_vectors[at], u) + half

    workers.run(move, batches)
