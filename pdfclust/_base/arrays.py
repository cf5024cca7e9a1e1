"""Names for the array types in signatures, and a log that narrows one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import pandas as pd
lazy from scipy import sparse

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

type Sparse = sparse.csr_array
type Matrix = Floats | Sparse  # a table once it is encoded
type Rows = np.ndarray | pd.DataFrame  # a part of a table, as the user gave it
type TableLike = ArrayLike | pd.DataFrame | sparse.sparray | sparse.spmatrix  # polars and Arrow too


def quick_log(values: Floats) -> Singles:
    """The log in single precision, where NumPy uses SIMD on any processor."""
    return np.log(values.clip(1e-37, 1e37).astype(np.float32))
