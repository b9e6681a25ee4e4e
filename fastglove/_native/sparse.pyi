from .arrays import Floats, Int32s, Int64s

PANEL_WIDTH: int

def multiply(
    starts: Int32s | Int64s,
    columns: Int32s | Int64s,
    values: Floats,
    block: Floats,
    product: Floats,
    back: Floats | None,
) -> None: ...
