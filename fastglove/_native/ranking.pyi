import numpy as np
from numpy.typing import NDArray

def rank(
    text: NDArray[np.uint8], counts: NDArray[np.int64], least: int, most: int
) -> list[str]: ...
