from .arrays import Floats, Int32s, Int64s, UInt32s

PANEL_WIDTH: int

def hash_ngrams(letters: UInt32s, word_starts: Int64s) -> tuple[UInt32s, Int64s]: ...
def find_ngrams(
    hashes: UInt32s, starts: Int64s, keys: UInt32s, buckets: Int32s, shift: int
) -> Int32s: ...

class Ridge:
    def __init__(
        self,
        starts: Int64s,
        ngrams: Int32s,
        size: int,
        scales: Floats,
        weights: Floats,
        penalty: float,
    ) -> None: ...
    def solve(self, panel: Floats, steps: int, space: Floats) -> None: ...
