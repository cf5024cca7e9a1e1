"""The kernel density of a fitted clusterer."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from .._base.arrays import Floats
from ..density.kernels import log_kernel_sum


class Density(NamedTuple):
    """A mixture of kernels, one per point, in the coordinates of a `Space`."""

    points: Floats
    weights: Floats  # sum to 1
    widths: Floats
    kernel: str
    rtol: float
    log_volume: float  # of a unit cube, in the table's units

    def log_at(self, queries: Floats, n_jobs: int | None) -> Floats:
        """The log density at coordinates, per unit of the table's columns before any bending."""
        log_sums = log_kernel_sum(
            queries,
            self.points,
            self.weights,
            np.ones(self.points.shape[1]),
            kernel=self.kernel,
            factors=self.widths,
            rtol=self.rtol,
            n_jobs=n_jobs,
        )
        return log_sums - self.log_volume

    def reweighted(self, log_scale: Floats) -> Density:
        """With each kernel's height multiplied by its own factor."""
        if not log_scale.any():
            return self
        log_total = float(logsumexp(log_scale, b=self.weights))
        weights = self.weights * np.exp(log_scale - log_total)
        return self._replace(weights=weights, log_volume=self.log_volume - log_total)
