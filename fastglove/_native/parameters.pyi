import numpy as np
from numpy.typing import NDArray

def draw_uniform(
    rows: NDArray[np.float32], dim: int, words: NDArray[np.int32], spread: float, seed: int
) -> None: ...
def gather_in_place(rows: NDArray[np.float32], sources: NDArray[np.uint32], dim: int) -> None: ...
