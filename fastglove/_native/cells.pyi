import numpy as np
from numpy.typing import NDArray

def inspect_cells(
    rows: NDArray[np.int32],
    columns: NDArray[np.int32],
    values: NDArray[np.float64],
    first_id: int,
    words: int,
) -> tuple[int, int]: ...
def file_cells(
    rows: NDArray[np.int32],
    columns: NDArray[np.int32],
    values: NDArray[np.float64],
    first_id: int,
    one_triangle: bool,
    places: NDArray[np.uint32],
    blocks: int,
    out: NDArray[np.uint64],
    starts: NDArray[np.int64],
) -> None: ...
def deal_to_rows(
    records: NDArray[np.uint64],
    starts: NDArray[np.int64],
    mirrored: bool,
    other_words: NDArray[np.int32],
    diagonal_tile: int,
    ranks: NDArray[np.uint16],
    first_rank: int,
    cursors: NDArray[np.int64],
    out: NDArray[np.uint64] | None,
) -> None: ...
