"""Tied training, which halves the work on symmetric counts.

The best fit to a symmetric matrix is symmetric: a word's context vector is its word vector with
the signs of a few dimensions changed, those of the matrix's negative eigenvalues. So one sweep
over the stored triangle is enough. It trains a word's vector on its rarer neighbours, and its
context vector on the more frequent ones; the two are then replaced by their mean.
"""

import numpy as np

from fastglove._native.sweeps import Tie
from fastglove._runtime.buffers import Floats, steps
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.model import Model
from fastglove.training.cell_weights import CellWeights
from fastglove.training.parameters import WORD, Parameters

_NEGATIVE_SHARE = 0.07  # of the dimensions
_FROM_WINDOW = 8  # narrower ones, and unknown matrices, can have as many negative as positive
_SHARE_POWER = 0.7
_FROM_CELLS, _FROM_DIM = 2_000_000, 25  # a smaller job is quick anyway, and keeps its freedom


def pays_to_tie(counts: Cooccurrences, dim: int) -> bool:
    window = 0 if counts.settings is None else counts.settings.window
    is_wide = not isinstance(window, int) or window >= _FROM_WINDOW
    return is_wide and counts.store.symmetric and counts.nnz >= _FROM_CELLS and dim >= _FROM_DIM


def signs(dim: int) -> Floats:
    return np.where(np.arange(dim) < dim - round(_NEGATIVE_SHARE * dim), 1, -1).astype(np.float32)


def make_tie(parameters: Parameters, weights: CellWeights) -> Tie:
    """The side that saw more of a word's cells counts for more."""
    word, context = weights.stored_masses**_SHARE_POWER + 1e-30
    shares = (word / (word + context)).astype(np.float32)
    padded = np.ones(parameters.vectors[WORD].shape[1], np.float32)
    padded[: parameters.dim] = signs(parameters.dim)
    return Tie(shares.reshape(parameters.geometry.word_at.shape), padded)


def unbalance(model: Model, factor: float, workers: Workers) -> None:
    """Keep the negative dimensions from cancelling in the sum. No prediction changes."""
    first = int((signs(model.settings.dim) > 0).sum())

    def stretch(at: slice) -> None:
        model.word_vectors[at, first:] *= factor
        model.context_vectors[at, first:] /= factor

    workers.run(stretch, steps(*model.word_vectors.shape))
