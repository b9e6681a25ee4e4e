"""Record stores to and from SciPy and NumPy matrices."""

from typing import Any

import numpy as np
import scipy.sparse

from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers
from fastglove.store.importing import Cells
from fastglove.store.records import RecordStore
from fastglove.store.sorted_rows import SortedRows


def to_csr(store: RecordStore, nnz: int, resources: Resources) -> scipy.sparse.csr_array:
    index_type = np.int32 if nnz < 2**31 else np.int64
    size = nnz * (4 + np.dtype(index_type).itemsize)
    resources.require(int(1.1 * size), f"a matrix of {nnz:,} cells", "set max_vocab")
    columns, values = np.empty(nnz, index_type), np.empty(nnz, np.float32)

    def copy(batch: tuple[int, int]) -> None:
        entries, at = rows.read(batch).entries, slice(*rows.starts[list(batch)])
        columns[at], values[at] = entries["column"], entries["value"]

    with Workers(resources.threads) as workers:
        rows = SortedRows(store, resources.without(size), workers)
        workers.run(copy, rows.batches())
    shape = (store.geometry.words,) * 2
    matrix = scipy.sparse.csr_array((values, columns, rows.starts.astype(index_type)), shape)
    matrix.has_canonical_format = True
    return matrix


class MatrixCells:
    """The cells of any square matrix of real numbers. The caller's matrix is left as it is."""

    first_id = 0

    def __init__(self, matrix: Any, words: list[str]) -> None:
        if not scipy.sparse.issparse(matrix):
            try:
                matrix = np.asarray(matrix)
            except ValueError as error:
                raise InputError(f"the counts are not a matrix: {error}") from error
        if matrix.dtype.kind not in "biuf":
            raise InputError(f"counts must be real numbers, not {matrix.dtype}")
        if not words or matrix.shape != (len(words),) * 2:
            raise InputError(
                f"the matrix has the shape {matrix.shape}, but there are {len(words):,} words: "
                "it needs a row and a column for each"
            )
        try:
            self._matrix = _canonical(matrix)
        except ValueError as error:
            raise InputError(f"the matrix is not valid: {error}") from error
        self._words = words

    def __len__(self) -> int:
        return int(self._matrix.nnz)

    def read(self, at: slice) -> Cells:
        matrix = self._matrix
        first, last = matrix.indptr.searchsorted([at.start, at.stop - 1], "right") - 1
        lengths = np.diff(matrix.indptr[first : last + 2].clip(at.start, at.stop))
        rows = np.repeat(np.arange(first, last + 1, dtype=np.int32), lengths)
        return rows, matrix.indices[at].astype(np.int32), matrix.data[at].astype(np.float64)

    def describe(self, index: int, row: int, column: int) -> str:
        return f"cell ({row}, {column}), for {self._words[row]!r} and {self._words[column]!r},"


def _canonical(matrix: Any) -> scipy.sparse.csr_array:
    """CSR with no repeated cell. Repeats are added as floats, where small integers would wrap."""
    if not scipy.sparse.issparse(matrix):
        return scipy.sparse.csr_array(matrix.astype(np.promote_types(matrix.dtype, np.float32)))
    if matrix.format in ("csr", "csc"):
        matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
        matrix.check_format(full_check=True)
        if matrix.has_canonical_format:
            return scipy.sparse.csr_array(matrix)
    cells = matrix.tocoo()
    return scipy.sparse.csr_array(
        (cells.data.astype(np.float64), (cells.row, cells.col)), cells.shape
    )
