from typing import Any

from numpy.typing import NDArray

from .arrays import Floats, Int64s
from .dispatch import Simd

def narrow_products(simd: Simd, rows: NDArray[Any], probes: Floats | None = None) -> Floats: ...
def largest(scores: Floats, count: int) -> tuple[Int64s, Floats]: ...
