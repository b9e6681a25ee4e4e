"""Short names for the stubs beside this one. There is no such module at run time."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
type Int32s = NDArray[np.int32]
type Int64s = NDArray[np.int64]
type Bytes = NDArray[np.uint8]
type UInt16s = NDArray[np.uint16]
type UInt32s = NDArray[np.uint32]
type UInt64s = NDArray[np.uint64]
