"""A map of the continuous columns under which a tilted kernel is a product again.

Each column loses its regression, within the kernel, on those before it. The determinant is 1, so
a density of the sheared rows is one of the rows.
"""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.products import multiply
from ..density.kernels import rounding_of
from ..density.shape import QUICK, learn_shape

# A kernel is taken as upright unless tilting narrows it by this much per column, as a log.
_LEAST_TILT = 0.05


class Shear(NamedTuple):
    columns: Ints
    origin: Floats
    root: Floats  # of the kernel's covariance in those columns; lower triangular

    @classmethod
    def none(cls) -> Shear:
        return cls(np.empty(0, np.int64), np.empty(0), np.empty((0, 0)))

    def applied(self, values: Floats) -> Floats:
        if not len(self.columns):
            return values
        residuals = rounding_of(self.root)
        sheared = values.copy()
        offsets = values[:, self.columns] - self.origin
        sheared[:, self.columns] = multiply(offsets, residuals * np.diag(self.root))
        return sheared

    def marginal(self, bandwidth: Floats) -> Floats:
        """A kernel's deviation in each column, given those in the sheared ones."""
        scaled = self.root * (bandwidth[self.columns] / np.diag(self.root))
        marginal = bandwidth.copy()
        marginal[self.columns] = np.hypot.reduce(scaled, axis=1)
        return marginal


def learn_shear(values: Floats, weights: Floats, columns: Ints, n_jobs: int | None) -> Shear:
    """The shear of these continuous columns, or none if they call for little."""
    columns = columns[np.ptp(values[:, columns], axis=0) > 0]
    if len(columns) < 2:
        return Shear.none()
    numbers = values[:, columns]
    is_aligned = np.zeros(len(columns), bool)
    root = learn_shape(numbers, weights, is_aligned, None, QUICK, False, n_jobs).root
    if np.log(np.hypot.reduce(root, axis=1) / np.diag(root)).mean() < _LEAST_TILT:
        return Shear.none()
    return Shear(columns, np.median(numbers, axis=0), root)
