import numpy as np
from numpy.typing import NDArray

def combine(
    records: NDArray[np.uint64],
    part_starts: NDArray[np.int64],
    block_size: int,
    floats: bool,
    unit: float,
    scratch: NDArray[np.uint64],
    out: NDArray[np.uint64],
    out_starts: NDArray[np.int64],
) -> None: ...
def first_invalid(
    records: NDArray[np.uint64],
    starts: NDArray[np.int64],
    row_words: NDArray[np.int32],
    column_words: NDArray[np.int32],
) -> int: ...
def add_weights(
    records: NDArray[np.uint64],
    starts: NDArray[np.int64],
    x_max: float,
    alpha: float,
    row_scales: NDArray[np.float32],
    column_scales: NDArray[np.float32],
    by_row: NDArray[np.float64],
    by_column: NDArray[np.float64],
    squares: float,
) -> float: ...
def add_counts(
    records: NDArray[np.uint64],
    starts: NDArray[np.int64],
    by_row: NDArray[np.float64],
    by_column: NDArray[np.float64],
) -> None: ...
