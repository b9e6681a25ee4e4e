from .arrays import Floats, Int32s, Int64s
from .dispatch import Simd

def sum_rows(simd: Simd, matrix: Floats, rows: Int32s, starts: Int64s) -> Floats: ...
