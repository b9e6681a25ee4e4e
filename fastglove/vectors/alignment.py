"""Turning one space of vectors onto another (orthogonal Procrustes)."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fastglove import tuning
from fastglove._runtime.blas import one_blas_thread
from fastglove._runtime.buffers import Floats
from fastglove._runtime.errors import InputError
from fastglove._runtime.words import as_items, describe
from fastglove.algebra import Indices, second_moments, unit_rows
from fastglove.vectors.space import have_directions
lazy from fastglove.vectors.vectors import Vectors


def turn_onto(source: Vectors, target: Vectors, words: Iterable[str] | None) -> Floats:
    """The map that `Vectors.align_to` applies."""
    if not isinstance(getattr(target, "matrix", None), np.ndarray):
        raise InputError(f"align_to takes Vectors, as model.vectors, not the {describe(target)}")
    if source.dim != target.dim:
        raise InputError(f"cannot align {source.dim} dimensions to {target.dim}")
    if words is None:
        found = ((row, target.find(word)) for row, word in enumerate(source.words))
    else:
        found = ((source.index(w), target.index(w)) for w in as_items(words, "a list of words"))
    ours, theirs = have_directions(source), have_directions(target)
    pairs = [(a, b) for a, b in found if b is not None and ours[a] and theirs[b]]
    if len(pairs) < (least := fewest_shared(source.dim, min(len(source), len(target)))):
        raise InputError(
            f"aligning {source.dim} dimensions takes at least {least} words that both sides have, "
            f"and there are {len(pairs)}"
        )
    rows, other_rows = np.array(pairs).T
    chosen = frequent_in_both(rows, other_rows, source.dim) if words is None else slice(None)
    return best_turn(source.matrix, rows[chosen], target.matrix, other_rows[chosen])


def fewest_shared(dim: int, words: int) -> int:
    """A word for each dimension, unless the whole vocabulary is as small as that."""
    return max(1, min(dim, words // 2))


def frequent_in_both(rows: Indices, other_rows: Indices, dim: int) -> NDArray[np.bool_]:
    """Which shared words to align by. Words are listed by frequency, and rare ones are noise."""
    ranks = np.maximum(rows, other_rows)
    first = np.sort(ranks)[: max(tuning.LEAST_ANCHORS, tuning.ANCHORS_PER_DIMENSION * dim)]
    is_frequent: NDArray[np.bool_] = ranks <= first.max(initial=0)
    return is_frequent


def best_turn(matrix: Floats, rows: Indices, target: Floats, target_rows: Indices) -> Floats:
    """The orthogonal map that gives these pairs of rows the largest sum of cosines."""
    products = second_moments(unit_rows(matrix[rows]), unit_rows(target[target_rows]))
    with one_blas_thread():
        axes, _, target_axes = np.linalg.svd(products)
    turn: Floats = np.einsum("ik,jk->ij", axes, target_axes.T).astype(np.float32)
    return turn
