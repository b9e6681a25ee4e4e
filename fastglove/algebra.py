"""Sums and maps over many vectors, in fixed pieces so that their bits do not follow the threads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._native import pooling
from fastglove._runtime.blas import one_blas_thread
from fastglove._runtime.buffers import Floats, allocate, steps
from fastglove._runtime.simd import choose_simd
from fastglove._runtime.threads import Workers

Doubles = NDArray[np.float64]
Indices = NDArray[Any]

_THIS_THREAD = Workers(1)
_RIDGE = 1e-6  # only keeps the equations solvable
WEAKEST_AXIS = 0.01  # of the mean variance; a weaker one is rounding, and is raised no further


def row_dots(first: NDArray[Any], second: NDArray[Any]) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", first, second))


def lengths(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(row_dots(rows, rows)))


def inverse_lengths(rows: Floats) -> Floats:
    """0 for a row of zeros."""
    norms = lengths(rows)
    return np.asarray(np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0))


def unit_rows(rows: Floats, out: Floats | None = None) -> Floats:
    """A row of zeros stays one."""
    return np.asarray(np.divide(rows, np.maximum(lengths(rows), 1e-30)[:, None], out=out))


def normalize(matrix: Floats, workers: Workers = _THIS_THREAD) -> None:
    workers.run(lambda at: unit_rows(matrix[at], matrix[at]), steps(*matrix.shape))


def second_moments(
    first: Floats, second: Floats, weights: Any = 1, workers: Workers = _THIS_THREAD
) -> Doubles:
    """The weighted mean of the outer products of their rows."""
    weights = np.broadcast_to(np.asarray(weights, np.float32), len(first))
    total = np.zeros((first.shape[1], second.shape[1]))
    with one_blas_thread():
        for part in workers.map(
            lambda at: (first[at] * weights[at, None]).T @ second[at], steps(*first.shape)
        ):
            total += part
    return total / max(float(weights.sum(dtype=float)), 1e-30)


def least_squares(inputs: Floats, targets: Floats, weights: Any, workers: Workers) -> Floats:
    """The linear map that best takes the rows of `inputs` to those of `targets`."""
    inner, outer = (second_moments(inputs, side, weights, workers) for side in (inputs, targets))
    inner += np.eye(len(inner)) * (_RIDGE * np.trace(inner) / len(inner) + 1e-30)
    with one_blas_thread():
        return np.linalg.solve(inner, outer).astype(np.float32)


def weighted_mean(rows: Floats, weights: Any, workers: Workers = _THIS_THREAD) -> Floats:
    shares = np.asarray(weights / weights.sum(dtype=float), np.float32)
    parts = workers.map(lambda at: np.einsum("i,ij->j", shares[at], rows[at]), steps(*rows.shape))
    return np.asarray(np.sum(list(parts), axis=0, dtype=float), np.float32)


def evening_axes(moments: Doubles, power: float) -> Doubles:
    """The principal axes as columns, the strongest first. Each is scaled by its variance to
    `-power`, and all so that vectors have a mean square length of 1 along them."""
    variances, axes = _principal(moments, WEAKEST_AXIS)
    return np.asarray(axes * _factors(variances, power))


def evening_map(moments: Doubles, power: float, floor: float) -> Doubles:
    """The same, turned back into the space as it was."""
    variances, axes = _principal(moments, floor)
    return np.asarray(np.einsum("ik,jk->ij", axes * _factors(variances, power), axes))


def _principal(moments: Doubles, floor: float) -> tuple[Doubles, Doubles]:
    with one_blas_thread():
        variances, axes = np.linalg.eigh(moments)
    return np.maximum(variances, floor * variances.mean() + 1e-30)[::-1], axes[:, ::-1]


def _factors(variances: Doubles, power: float) -> Doubles:
    return np.asarray(variances**-power / np.sqrt((variances ** (1 - 2 * power)).sum()))


def mapped(
    matrix: Floats, mapping: Any, in_place: bool = False, workers: Workers = _THIS_THREAD
) -> Floats:
    """`matrix @ mapping`. `in_place` uses up the matrix, whose rows the result's cannot outgrow."""
    mapping, shape = np.asarray(mapping, np.float32), (len(matrix), mapping.shape[1])
    result = matrix.reshape(-1) if in_place else allocate(shape[0] * shape[1], np.float32)
    result, pieces = result[: shape[0] * shape[1]].reshape(shape), steps(*matrix.shape)
    with one_blas_thread():  # in order, since a narrower piece lands on those before it
        for at, rows in zip(
            pieces, workers.map(lambda at: matrix[at] @ mapping, pieces), strict=True
        ):
            result[at] = rows
    return result


def sum_rows(matrix: Floats, rows: NDArray[np.int32], starts: NDArray[np.int64]) -> Floats:
    """Row n is the sum of `matrix[rows[starts[n]:starts[n + 1]]]`; a long one is in float64."""
    return pooling.sum_rows(choose_simd(), matrix, rows[starts[0] : starts[-1]], starts - starts[0])
