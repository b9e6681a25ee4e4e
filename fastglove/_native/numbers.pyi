import numpy as np
from numpy.typing import NDArray

WIDEST_NUMBER: int

def parse_rows(
    text: bytes, matrix: NDArray[np.float32], spans: NDArray[np.int64]
) -> tuple[int, int, bool]: ...
def format_rows(
    labels: bytes,
    matrix: NDArray[np.float32],
    separator: int,
    decimals: int,
    out: NDArray[np.uint8],
) -> int: ...
