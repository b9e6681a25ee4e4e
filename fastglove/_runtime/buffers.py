"""Large arrays that go back to the system the moment they are dropped."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastglove._runtime.system import anonymous_pages
from fastglove._runtime.threads import spans

_HUGE_PAGES_FROM = 4 << 20
_BYTES_AT_ONCE = 1 << 20

Floats = NDArray[np.float32]


def allocate(shape: int | tuple[int, ...], dtype: DTypeLike, huge: bool = True) -> NDArray[Any]:
    """Page-aligned zeros. Pages take no memory until they are written.

    malloc keeps freed blocks of this size for reuse, which a memory budget cannot allow.
    """
    length = shape if isinstance(shape, int) else math.prod(shape)
    size = length * np.dtype(dtype).itemsize
    try:
        pages = anonymous_pages(max(size, 1), huge and size >= _HUGE_PAGES_FROM)
    except OSError as error:
        raise MemoryError(f"cannot allocate {size:,} bytes") from error
    return np.frombuffer(pages, dtype, length).reshape(shape)


class Buffer:
    """Scratch space that is reused, and grows to the largest request."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._array: NDArray[Any] = np.empty(0, dtype)

    def take(self, length: int) -> NDArray[Any]:
        """`length` elements, valid until the next call."""
        if length > len(self._array):
            self._array = allocate(2 * length, self._array.dtype, huge=False)
        return self._array[:length]


def steps(rows: int, dim: int) -> list[slice]:
    """Slices of a float32 matrix, small enough that NumPy's temporary arrays stay in cache."""
    return spans(rows, max(1, _BYTES_AT_ONCE // (4 * dim)))
