import numpy as np
from numpy.typing import NDArray

from fastglove._native.dispatch import Simd

class ColumnCounter:
    column: int
    filled: int
    def __init__(
        self, simd: Simd, places: NDArray[np.uint32], weights: NDArray[np.uint32], symmetric: bool
    ) -> None: ...
    def count(
        self,
        ids: NDArray[np.int32],
        positions: NDArray[np.uint32],
        starts: NDArray[np.uint32],
        words: NDArray[np.int32],
        records: NDArray[np.uint64],
        tiles: NDArray[np.uint16],
    ) -> bool: ...
