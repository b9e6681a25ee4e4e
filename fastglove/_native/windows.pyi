import numpy as np
from numpy.typing import NDArray

from fastglove._native.dispatch import Simd

def count_head(
    simd: Simd,
    ids: NDArray[np.int32],
    start: int,
    stop: int,
    weights: NDArray[np.uint32],
    table: NDArray[np.uint64],
) -> None: ...

class ColumnCounter:
    column: int
    def __init__(
        self,
        simd: Simd,
        word_at: NDArray[np.int32],
        places: NDArray[np.uint32],
        weights: NDArray[np.uint32],
        symmetric: bool,
        found: NDArray[np.uint64],
        found_columns: NDArray[np.uint16],
    ) -> None: ...
    def count(
        self,
        ids: NDArray[np.int32],
        positions: NDArray[np.uint32],
        starts: NDArray[np.uint32],
        heads: NDArray[np.uint64],
        stripe: int,
        unit: float,
    ) -> bool: ...
    def take(self, records: NDArray[np.uint64]) -> NDArray[np.int64]: ...
