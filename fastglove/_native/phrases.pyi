import numpy as np
from numpy.typing import NDArray

class PhraseJoiner:
    def __init__(
        self,
        words: NDArray[np.int32],
        lengths: NDArray[np.int32],
        phrase_results: NDArray[np.int32],
        results: NDArray[np.int32],
    ) -> None: ...
    def join(self, ids: NDArray[np.int32], gap: int) -> None: ...

def add_counts(ids: NDArray[np.int32], counts: NDArray[np.int64]) -> int: ...
