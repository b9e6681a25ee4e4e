from .arrays import Floats, UInt16s

class Noise:
    def __init__(
        self,
        row_masses: Floats,
        column_masses: Floats,
        local_ids: UInt16s,
        weight: float,
        one_triangle: bool,
    ) -> None: ...
