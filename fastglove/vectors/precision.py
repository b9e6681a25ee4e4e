"""Matrices that may be kept in fewer bits than they are used in."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._io.folders import FolderWriter, StoredFolder
from fastglove._native.search import narrow_products
from fastglove._runtime.buffers import Floats, steps
from fastglove._runtime.errors import OutputError
from fastglove._runtime.resources import resolve_threads
from fastglove._runtime.simd import choose_simd
from fastglove._runtime.threads import Workers, spans
from fastglove.algebra import lengths, sum_rows

_LARGEST_BYTE = 127
_FEW_PROBES = 8  # for more, BLAS makes up for the float32 copy that it needs
_BYTES_PER_THREAD = 1 << 23
_simd = cache(choose_simd)  # choosing would take a tenth of a small query


@dataclass(frozen=True)
class StoredMatrix:
    """Rows of floats, or of bytes with a factor for each row. Indexing gives float32."""

    numbers: NDArray[Any]
    factors: Floats | None = None

    def __getitem__(self, rows: Any) -> Floats:
        numbers: Floats = self.numbers[rows].astype(np.float32, copy=False)
        return numbers if self.factors is None else numbers * self.factors[rows, None]

    def first(self, rows: int | None) -> StoredMatrix:
        return StoredMatrix(
            self.numbers[:rows], None if self.factors is None else self.factors[:rows]
        )

    def lengths(self) -> Floats:
        if self.numbers.dtype == np.float32:
            return lengths(self.numbers)
        roots: Floats = np.sqrt(_scan(self.numbers, None)[0])
        return roots if self.factors is None else roots * self.factors

    def products(self, probes: Floats, at: Any) -> Floats:
        """Each probe's dot product with each of the rows `at`."""
        rows = self.numbers[at]
        if rows.dtype == np.float32:
            return np.asarray(probes @ rows.T)
        if len(probes) <= _FEW_PROBES:
            products = _scan(rows, np.ascontiguousarray(probes, np.float32))
        else:
            products = np.empty((len(probes), len(rows)), np.float32)
            for some in steps(*rows.shape):
                products[:, some] = probes @ rows[some].astype(np.float32).T
        if self.factors is not None:
            products *= self.factors[at]
        return products

    def sums(self, rows: NDArray[np.int32], starts: NDArray[np.int64]) -> Floats:
        """Of each stretch of `rows` that begins at one of `starts`."""
        if self.numbers.dtype == np.float32 and self.numbers.flags.c_contiguous:
            return sum_rows(self.numbers, rows, starts)
        return sum_rows(self[rows], np.arange(len(rows), dtype=np.int32), starts)

    def write(self, folder: FolderWriter, name: str, dtype: str = "float32") -> None:
        shape = self.numbers.shape
        if dtype == "float32":
            folder.computed(name, dtype, shape, self.__getitem__)
            return
        largest = np.zeros(shape[0], np.float32)
        for at in steps(*shape):
            largest[at] = np.abs(self[at]).max(axis=1)
        if not (largest <= np.finfo(np.float32 if dtype == "int8" else dtype).max).all():
            raise OutputError(f"{dtype} cannot hold the number {largest.max()}")
        if dtype == "float16":
            folder.computed(name, dtype, shape, self.__getitem__)
            return
        factors = np.maximum(largest / _LARGEST_BYTE, np.finfo(np.float32).tiny)
        folder.array(f"{name}_factors", factors)
        folder.computed(name, dtype, shape, lambda at: np.rint(self[at] / factors[at, None]))

    @classmethod
    def read(cls, folder: StoredFolder, name: str) -> StoredMatrix:
        has_factors = f"{name}_factors.npy" in folder.files
        return cls(folder.array(name), folder.array(f"{name}_factors") if has_factors else None)


def _scan(rows: NDArray[Any], probes: Floats | None) -> Floats:
    simd, rows = _simd(), np.ascontiguousarray(rows)
    if (threads := rows.nbytes // _BYTES_PER_THREAD) < 2:
        return narrow_products(simd, rows, probes)
    pieces = spans(len(rows), -(-len(rows) // threads))
    with Workers(min(threads, resolve_threads(None))) as workers:
        return np.hstack([*workers.map(lambda at: narrow_products(simd, rows[at], probes), pieces)])
