import numpy as np
from numpy.typing import NDArray

PANEL_WIDTH: int

def multiply(
    starts: NDArray[np.int32 | np.int64],
    columns: NDArray[np.int32 | np.int64],
    values: NDArray[np.float32],
    block: NDArray[np.float32],
    product: NDArray[np.float32],
    back: NDArray[np.float32] | None,
) -> None: ...
