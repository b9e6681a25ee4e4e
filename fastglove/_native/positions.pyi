import numpy as np
from numpy.typing import NDArray

def translate(
    ids: NDArray[np.int32],
    word_ids: NDArray[np.int32] | None,
    keep_chances: NDArray[np.float32] | None,
    first_token: int,
    seed: int,
    whole: bool,
) -> int: ...
def tally(ids: NDArray[np.int32], counts: NDArray[np.uint32]) -> None: ...
def scatter(
    ids: NDArray[np.int32],
    first: int,
    first_word: int,
    cursors: NDArray[np.uint32],
    positions: NDArray[np.uint32],
) -> None: ...
