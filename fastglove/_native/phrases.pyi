import numpy as np
from numpy.typing import NDArray

class PhraseJoiner:
    def __init__(
        self, phrases: list[list[int]], phrase_results: list[int], results: NDArray[np.int32]
    ) -> None: ...
    def join(self, ids: NDArray[np.int32], gap: int) -> None: ...

def add_counts(ids: NDArray[np.int32], counts: NDArray[np.int64]) -> int: ...
