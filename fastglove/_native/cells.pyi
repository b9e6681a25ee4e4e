from .arrays import Doubles, Int32s, Int64s, UInt16s, UInt32s, UInt64s

def inspect_cells(
    rows: Int32s, columns: Int32s, values: Doubles, first_id: int, words: int
) -> tuple[int, int]: ...
def file_cells(
    rows: Int32s,
    columns: Int32s,
    values: Doubles,
    first_id: int,
    one_triangle: bool,
    places: UInt32s,
    blocks: int,
    out: UInt64s,
    starts: Int64s,
) -> None: ...
def deal_to_rows(
    records: UInt64s,
    starts: Int64s,
    mirrored: bool,
    other_words: Int32s,
    diagonal_tile: int,
    ranks: UInt16s,
    first_rank: int,
    cursors: Int64s,
    out: UInt64s | None,
) -> None: ...
