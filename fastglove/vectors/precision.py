"""Matrices that are saved in fewer bits than they are used in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._io.folders import FolderWriter, StoredFolder
from fastglove._native.pooling import sum_rows
from fastglove._runtime.buffers import Floats, steps
from fastglove._runtime.errors import OutputError

_LARGEST_BYTE = 127


@dataclass(frozen=True)
class StoredMatrix:
    """Rows of floats, or of bytes with a factor for each row. Indexing gives float32."""

    numbers: NDArray[Any]
    factors: Floats | None = None

    def __getitem__(self, rows: Any) -> Floats:
        numbers: Floats = self.numbers[rows].astype(np.float32, copy=False)
        return numbers if self.factors is None else numbers * self.factors[rows, None]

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
    def read(cls, folder: StoredFolder, name: str) -> "StoredMatrix":
        has_factors = f"{name}_factors.npy" in folder.files
        return cls(folder.array(name), folder.array(f"{name}_factors") if has_factors else None)
