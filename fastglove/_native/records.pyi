from .arrays import Doubles, Floats, Int32s, Int64s, UInt64s

def combine(
    records: UInt64s,
    part_starts: Int64s,
    block_size: int,
    floats: bool,
    unit: float,
    scratch: UInt64s,
    out: UInt64s,
    out_starts: Int64s,
) -> None: ...
def first_invalid(
    records: UInt64s, starts: Int64s, row_words: Int32s, column_words: Int32s
) -> int: ...
def add_weights(
    records: UInt64s,
    starts: Int64s,
    x_max: float,
    alpha: float,
    row_scales: Floats,
    column_scales: Floats,
    by_row: Doubles,
    by_column: Doubles,
) -> float: ...
def add_counts(records: UInt64s, starts: Int64s, by_row: Doubles, by_column: Doubles) -> None: ...
