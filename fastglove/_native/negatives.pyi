import numpy as np
from numpy.typing import NDArray

class Noise:
    def __init__(
        self,
        row_masses: NDArray[np.float32],
        column_masses: NDArray[np.float32],
        local_ids: NDArray[np.uint16],
        weight: float,
        one_triangle: bool,
    ) -> None: ...
