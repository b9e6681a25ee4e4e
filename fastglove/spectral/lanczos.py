"""The largest singular values and left vectors of a sparse matrix.

Block Lanczos on A.T @ A: one pass over A serves sixteen vectors, where ARPACK makes two passes for
each. Sums are cut at fixed places and shared among our own threads, so no bit depends on them.
"""

import numpy as np
import scipy.sparse

from fastglove._native.sparse import PANEL_WIDTH, multiply
from fastglove._runtime.buffers import Floats, allocate
from fastglove._runtime.errors import warn
from fastglove._runtime.progress import Meter
from fastglove._runtime.threads import Workers, spans
from fastglove.spectral.transforms import row_batches

_PARTS = 16  # fixed, so that the order of the sums does not follow the threads
_CELLS_PER_CALL = 1 << 22
_ROWS_PER_PRODUCT = 1 << 12
_TOLERANCE = 3e-4  # of a residual, relative to its eigenvalue


def basis_size(dim: int) -> int:
    """The most vectors that the search keeps; it usually ends at about half of this."""
    return -(-(8 * dim + 400) // PANEL_WIDTH) * PANEL_WIDTH


def memory_needed(rows: int, columns: int, dim: int, threads: int) -> int:
    if _is_small(rows, columns, dim):
        return 8 * 5 * rows * columns
    blocks = PANEL_WIDTH * (8 + 2 * threads)
    return 4 * (
        columns * (basis_size(dim) + dim + blocks) + 3 * rows * dim + 8 * basis_size(dim) ** 2
    )


def _is_small(rows: int, columns: int, dim: int) -> bool:
    return min(rows, columns) <= basis_size(dim) + PANEL_WIDTH


def truncated_svd(
    matrix: scipy.sparse.csr_array, dim: int, seed: int, workers: Workers, meter: Meter
) -> tuple[Floats, Floats]:
    """The first `dim` columns of U, and their singular values from the largest down."""
    rows, columns = matrix.shape
    if _is_small(rows, columns, dim):
        left, values, _ = np.linalg.svd(matrix.toarray().astype(np.float64), full_matrices=False)
        return left[:, :dim].astype(np.float32), values[:dim].astype(np.float32)

    operator = _Operator(matrix, workers)
    right = _eigenvectors(operator, columns, dim, np.random.default_rng(seed), workers, meter)
    right = np.pad(right, [(0, 0), (0, -dim % PANEL_WIDTH)])
    blocks = np.hsplit(right, right.shape[1] // PANEL_WIDTH)
    left = np.hstack([operator.apply(block, back=False) for block in blocks])[:, :dim]
    values = np.sqrt(np.einsum("ij,ij->j", left, left, dtype=np.float64)).astype(np.float32)
    order = np.argsort(-values, kind="stable")
    left /= np.where(values > 0, values, 1)
    return left[:, order], values[order] / operator.scale


class _Operator:
    """Multiplies by A times a power of two, which keeps A.T @ A within float32's range."""

    def __init__(self, matrix: scipy.sparse.csr_array, workers: Workers) -> None:
        self._matrix, self._workers = matrix, workers
        self.scale = np.float32(2.0 ** -np.frexp(matrix.data.max(initial=0))[1])
        matrix.data *= self.scale
        calls = row_batches(matrix, min(_CELLS_PER_CALL, matrix.nnz // (8 * _PARTS) + 1))
        self._parts = [calls[part::_PARTS] for part in range(_PARTS)]

    def apply(self, block: Floats, back: bool) -> Floats:
        """A @ block, or with `back`, A.T @ A @ block."""
        matrix, aligned = self._matrix, allocate(block.shape, np.float32)
        aligned[:] = block
        product = np.empty((matrix.shape[0], PANEL_WIDTH), np.float32)

        def run(calls: list[slice]) -> Floats | None:
            total = allocate(block.shape, np.float32) if back else None
            for at in calls:
                self._workers.check()
                starts = matrix.indptr[at.start : at.stop + 1]
                multiply(starts, matrix.indices, matrix.data, aligned, product[at], total)
            return total

        result = np.zeros_like(aligned) if back else product
        for total in self._workers.map(run, self._parts):
            if total is not None:
                result += total
        return result


def _eigenvectors(
    operator: _Operator,
    size: int,
    dim: int,
    random: np.random.Generator,
    workers: Workers,
    meter: Meter,
) -> Floats:
    most = basis_size(dim)
    basis = allocate((most, size), np.float32)  # a row for each vector
    projected = np.zeros((most, most))
    block = _orthonormal(random.standard_normal((size, PANEL_WIDTH), np.float32))[0]
    for used in range(PANEL_WIDTH, most + 1, PANEL_WIDTH):
        known, newest = basis[:used], slice(used - PANEL_WIDTH, used)
        known[newest] = block.T
        image = operator.apply(block, back=True)
        projected[:used, newest] = _project_out(known, image, workers)
        block, remainder = _orthonormal(image)
        _project_out(known, block, workers)  # rounding needs a second pass
        block = _orthonormal(block)[0]
        meter.advance(1)
        if used == most or (used >= 2 * dim and used % (PANEL_WIDTH * (1 + dim // 100)) == 0):
            values, vectors = np.linalg.eigh(projected[:used, :used], "U")
            values, vectors = values[-dim:], vectors[:, -dim:]
            residuals = np.linalg.norm(remainder @ vectors[newest], axis=0)
            if (residuals <= _TOLERANCE * values + 1e-9 * values[-1]).all():
                break
    else:
        warn(
            f"the SVD did not converge in {most // PANEL_WIDTH} passes, so its last dimensions are "
            "approximate: the singular values are nearly equal there; try another dim"
        )
    found: Floats = known.T @ vectors.astype(np.float32)
    return found


def _project_out(known: Floats, block: Floats, workers: Workers) -> Floats:
    """Take from `block` its parts along the rows of `known`, and return their sizes."""
    parts = spans(len(block), _ROWS_PER_PRODUCT)
    overlaps: Floats = np.sum(list(workers.map(lambda at: known[:, at] @ block[at], parts)), axis=0)
    workers.run(lambda at: np.subtract(block[at], known[:, at].T @ overlaps, out=block[at]), parts)
    return overlaps


def _orthonormal(block: Floats) -> tuple[Floats, Floats]:
    """Q and R with `block = Q @ R`, through the Gram matrix unless the columns are dependent."""
    precise = block.astype(np.float64)
    values, vectors = np.linalg.eigh(precise.T @ precise)
    if values[0] <= 1e-6 * values[-1]:
        return np.linalg.qr(block)
    roots = np.sqrt(values)
    return block @ (vectors / roots).astype(np.float32), (vectors * roots).T.astype(np.float32)
