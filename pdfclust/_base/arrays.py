"""Names for the array types in signatures, and a log that narrows one."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def quick_log(values: Floats) -> Singles:
    """The log in single precision, where NumPy uses SIMD on any processor."""
    return np.log(values.clip(1e-37, 1e37).astype(np.float32))
