from .arrays import Int32s, Int64s, UInt16s, UInt32s, UInt64s
from .dispatch import Simd

def count_head(
    simd: Simd, ids: Int32s, start: int, stop: int, weights: UInt32s, table: UInt64s
) -> None: ...

class ColumnCounter:
    column: int
    def __init__(
        self,
        simd: Simd,
        word_at: Int32s,
        places: UInt32s,
        weights: UInt32s,
        symmetric: bool,
        found: UInt64s,
        found_columns: UInt16s,
    ) -> None: ...
    def count(
        self,
        ids: Int32s,
        positions: UInt32s,
        starts: UInt32s,
        heads: UInt64s,
        stripe: int,
        unit: float,
    ) -> bool: ...
    def take(self, records: UInt64s) -> Int64s: ...
