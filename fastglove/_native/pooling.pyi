import numpy as np
from numpy.typing import NDArray

def sum_rows(
    matrix: NDArray[np.float32], rows: NDArray[np.int32], starts: NDArray[np.int64]
) -> NDArray[np.float32]: ...
