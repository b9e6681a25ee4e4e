from .arrays import Bytes, Floats, Int64s

WIDEST_NUMBER: int

def parse_rows(text: bytes, matrix: Floats, spans: Int64s) -> tuple[int, int, bool]: ...
def format_rows(
    labels: bytes, matrix: Floats, separator: int, decimals: int, out: Bytes
) -> int: ...
