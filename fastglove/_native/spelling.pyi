import numpy as np
from numpy.typing import NDArray

PANEL_WIDTH: int

def hash_ngrams(
    letters: NDArray[np.uint32], word_starts: NDArray[np.int64]
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]: ...
def find_ngrams(
    hashes: NDArray[np.uint32],
    starts: NDArray[np.int64],
    keys: NDArray[np.uint32],
    buckets: NDArray[np.int32],
    shift: int,
) -> NDArray[np.int32]: ...

class Ridge:
    def __init__(
        self,
        starts: NDArray[np.int64],
        ngrams: NDArray[np.int32],
        size: int,
        scales: NDArray[np.float32],
        weights: NDArray[np.float32],
        penalty: float,
    ) -> None: ...
    def solve(self, panel: NDArray[np.float32], steps: int, space: NDArray[np.float32]) -> None: ...
