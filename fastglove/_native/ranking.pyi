import numpy as np
from numpy.typing import NDArray

def rank(
    text: NDArray[np.uint8], counts: NDArray[np.int64], most: int
) -> tuple[list[str], NDArray[np.int64]]: ...
