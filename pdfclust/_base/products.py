"""A matrix product in which each row's result does not depend on the other rows.

BLAS rounds differently by the shape of the batch, so equal rows could get different labels.
"""

import numpy as np

from .arrays import Floats
from .compiled import jit_vectorised, plain


def multiply(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`."""
    product = np.empty((len(rows), matrix.shape[1]))
    _multiply(plain(rows), plain(matrix.T), product)
    return product


@jit_vectorised
def _multiply(rows: Floats, columns: Floats, product: Floats) -> None:
    # Four columns at a time, so that the row is loaded less often. The last may be done twice.
    last = len(columns) - 1
    for row in range(len(rows)):
        for a in range(0, len(columns), 4):
            b = min(a + 1, last)
            c = min(a + 2, last)
            d = min(a + 3, last)
            for_a = for_b = for_c = for_d = 0.0
            for j in range(rows.shape[1]):
                for_a += rows[row, j] * columns[a, j]
                for_b += rows[row, j] * columns[b, j]
                for_c += rows[row, j] * columns[c, j]
                for_d += rows[row, j] * columns[d, j]
            product[row, d] = for_d
            product[row, c] = for_c
            product[row, b] = for_b
            product[row, a] = for_a
