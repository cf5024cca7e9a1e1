"""A matrix as an array of doubles, for code that reads a few rows or columns at a time.

A whole copy of a sparse or single-precision table would take more memory than the table itself.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .arrays import Floats
from .compiled import plain


class DoubleView:
    """Only the part that is asked for is converted."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix  # a sparse array (CSR, if it is to be changed), or an array of floats
        self.shape = matrix.shape
        self.size = matrix.size

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, key: Any) -> Floats:
        part = self.matrix[key]
        return plain(part.toarray() if sparse.issparse(part) else part)

    def __setitem__(self, key: tuple[slice, int], column: Floats) -> None:
        """Change one whole column to other values that it holds; a sparse one keeps its zeros."""
        if not sparse.issparse(self.matrix):
            self.matrix[key] = column
            return
        entries = np.flatnonzero(self.matrix.indices == key[1])
        row = np.searchsorted(self.matrix.indptr, entries, "right") - 1
        self.matrix.data[entries] = column[row]

    @property
    def T(self) -> Iterator[Floats]:
        return (self[:, position] for position in range(self.shape[1]))

    def copy(self) -> DoubleView:
        return DoubleView(self.matrix.copy())

    def min(self) -> float:
        return float(self.matrix.min())


def columns_as_rows(values: Any, positions: slice) -> np.ndarray:
    """A new array of these columns, one to a row, in their own precision."""
    part = values.matrix[:, positions] if isinstance(values, DoubleView) else values[:, positions]
    if sparse.issparse(part):
        return np.asarray(part.T.toarray(order="C"))
    turned = np.empty(part.shape[::-1], part.dtype)
    for start in range(0, len(part), 2048):  # in pieces that stay in the cache
        turned[:, start : start + 2048] = part[start : start + 2048].T
    return turned
