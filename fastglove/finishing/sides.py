"""Changes to the word and context vectors that improve their sum, and change no prediction."""

import numpy as np

from fastglove import tuning
from fastglove._runtime.buffers import Floats, steps
from fastglove._runtime.threads import Workers
from fastglove.algebra import Doubles, weighted_mean


def unbalance(word: Floats, context: Floats, factor: float, workers: Workers) -> None:
    """Keep tied training's negative dimensions, which these are, from cancelling in the sum."""

    def stretch(at: slice) -> None:
        word[at] *= factor
        context[at] /= factor

    workers.run(stretch, steps(len(word), word.strides[0] // word.itemsize))


def move_origin(
    vectors: list[Floats], biases: list[Floats], masses: Doubles, workers: Workers
) -> None:
    """GloVe's loss cannot tell (w, c) from (w - u, c - v), since the biases make up the difference.
    Cosines can, and training leaves the origin among the rare words, where they all started. This
    moves it towards the mean of the vectors by their `masses`. Each argument has the two sides."""
    centres = [tuning.ORIGIN_SHARE * weighted_mean(vectors[n], masses[n], workers) for n in (0, 1)]
    half = np.einsum("j,j", *centres) / 2

    def move(at: slice) -> None:
        for side in (0, 1):
            vectors[side][at] -= centres[side]
            biases[side][at] += np.einsum("ij,j->i", vectors[side][at], centres[1 - side]) + half

    workers.run(move, steps(*vectors[0].shape))
