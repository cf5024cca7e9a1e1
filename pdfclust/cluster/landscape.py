"""What a recipe leaves behind: a density on weighted points, and the tree of its level sets."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from ..density.kernels import log_kernel_sum
from .selection import Modes
from .space import Space
from .sweep import Forest, Merges


class Density(NamedTuple):
    """A mixture of kernels, one per point, in the coordinates of a `Space`."""

    points: Floats
    weights: Floats  # sum to 1
    widths: Floats
    kernel: str
    rtol: float
    log_volume: float  # of a unit cube, in the table's units

    def log_at(self, queries: Floats, n_jobs: int | None) -> Floats:
        """The log density, per unit of the table's own columns."""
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


class Landscape(NamedTuple):
    """All that is needed to cut the tree and to label any row, as arrays and numbers."""

    space: Space
    density: Density
    row: Ints  # the training row behind each point
    mass: Floats  # the sample weight that each point stands for
    cell_weight: Floats
    order: int  # of the log-linear model behind `cell_weight`; 0 for none
    height: Floats  # each point's log density
    depth_unit: float  # the fall in height that one fall in the data's own log density makes
    forest: Forest
    merges: Merges
    modes: Modes
