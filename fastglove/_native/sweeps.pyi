from enum import IntEnum

from .arrays import Floats, Int64s, UInt64s
from .dispatch import Simd
from .negatives import Noise

CHUNK_RECORDS: int

class Loss(IntEnum):
    SQUARED = 0
    LOGISTIC = 1

class Step(IntEnum):
    NONE = 0
    ROWWISE = 1
    STANFORD = 2
    SUM_CONTEXTS = 3

class Side:
    def __init__(self, vectors: Floats, scalars: Floats, squares: Floats) -> None: ...

class TileMap:
    def __init__(self, blocks: int) -> None: ...
    def add(self, stripe: int, first_tile: int, starts: Int64s, records: UInt64s) -> None: ...

class Tie:
    def __init__(self, shares: Floats, signs: Floats) -> None: ...

class Workspace:
    def __init__(self, block_size: int) -> None: ...

class Sweep:
    def __init__(
        self,
        simd: Simd,
        loss: Loss,
        step: Step,
        rows: Side,
        columns: Side,
        noise: Noise | None,
        *,
        dim: int,
        rate: float,
        bias_rate: float,
        limit: float,
        x_max: float,
        alpha: float,
        threshold: float,
        power: float,
        seed: int,
        epoch: int,
        mirrored: bool,
        share: tuple[float, float],
        scales: Floats | None,
        tie: Tie | None,
    ) -> None: ...
    def cancel(self) -> None: ...
    def has_tasks(self) -> bool: ...
    def tiles_of(self, task: int) -> tuple[int, int, int]: ...
    def work(self, space: Workspace, in_memory: TileMap, enough: int) -> tuple[int, int | None]: ...
    def loss(self) -> float: ...
    def train(
        self, space: Workspace, task: int, first_tile: int, starts: Int64s, records: UInt64s
    ) -> None: ...
