"""A sparse matrix as an array, for code that reads a few rows or one column at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .arrays import Floats
from .compiled import plain


class DenseView:
    """Only the part that is asked for is made dense."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix  # a CSR array
        self.shape = matrix.shape

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, key: Any) -> Floats:
        return plain(self.matrix[key].toarray())

    def __setitem__(self, key: tuple[slice, int], column: Floats) -> None:
        """Change the stored values of one whole column."""
        entries = np.flatnonzero(self.matrix.indices == key[1])
        self.matrix.data[entries] = column[
            np.searchsorted(self.matrix.indptr, entries, "right") - 1
        ]

    @property
    def T(self) -> Iterator[Floats]:
        return (self[:, position] for position in range(self.shape[1]))

    def copy(self) -> DenseView:
        return DenseView(self.matrix.copy())

    def min(self) -> float:
        return float(self.matrix.min())
