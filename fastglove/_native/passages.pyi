from .arrays import Floats, Int32s, Int64s
from .dispatch import Simd

class Cutter:
    passages: int
    spread: memoryview
    def __init__(self, words: int, longest: int, whole_texts: bool) -> None: ...
    def cut(self, ids: Int32s) -> Int32s: ...

def take_sides(
    ids: Int32s, bounds: Int64s, keep_chances: Floats, rest_chance: float, seed: int
) -> tuple[Int32s, Int64s]: ...
def step_words(
    simd: Simd,
    matrix: Floats,
    squares: Floats | None,
    gradients: Floats,
    words: Int32s,
    starts: Int64s,
    rate: float,
    bits: int,
    part: int,
) -> None: ...
