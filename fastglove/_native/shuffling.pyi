import numpy as np
from numpy.typing import NDArray

def shuffle(records: NDArray[np.uint64], seed: int) -> None: ...
