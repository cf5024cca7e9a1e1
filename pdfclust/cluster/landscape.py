"""What a recipe leaves behind: a density on weighted points, and the tree of its level sets."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.rows import row_blocks
from ..density.kernels import log_kernel_sum
from .completion import Completed, Completion
from .space import Space
from .sweep import Forest, Merges

#: A row is background this many kernel widths from the nearest point.
REACH_IN_WIDTHS = 4.0
#: A row lies on a point if it is within this share of that reach.
ON_POINT = 1e-6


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


class Modes(NamedTuple):
    """Every mode, strongest first."""

    seed: Ints
    strength: Floats  # 1 or more for the modes that the recipe takes as clusters
    n_clear: int  # how many of them the recipe takes as clusters

    @classmethod
    def ranked(cls, survivor: int, ended: Ints, strength: Floats) -> Modes:
        """Put first the mode that outlasts the rest. Having no valley, it shares the best one."""
        strength = np.r_[strength.max(initial=1.0), strength]
        return cls(np.r_[survivor, ended].astype(np.int64), strength, int((strength >= 1).sum()))


class Landscape(NamedTuple):
    """All that is needed to cut the tree and to label any row, as arrays and numbers."""

    space: Space
    density: Density
    points: Floats  # the vertices of the tree; a row takes the label of the nearest
    reach: Floats  # the distance from each point beyond which a row is background
    row: Ints  # the training row behind each point
    mass: Floats  # the sample weight that each point stands for
    cell_weight: Floats
    order: int  # of the log-linear model behind `cell_weight`; 0 for none
    height: Floats  # each point's log density
    depth_unit: float  # the fall in height that one fall in the data's own log density makes
    forest: Forest  # in the order in which its edges join clusters
    merges: Merges
    modes: Modes
    completion: Completion

    def place(self, values: Floats) -> Completed:
        """Place lifted rows in the space, each gap at its likeliest value."""
        return self.completion.place(self.space, values)

    def log_density(self, values: Floats, n_jobs: int | None) -> Floats:
        """The log density at lifted rows, per unit of their own columns."""
        log_density = np.empty(len(values))
        for rows in row_blocks(*values.shape):
            block = values[rows]
            in_space = self.density.log_at(self.place(block).points, n_jobs)
            log_density[rows] = in_space + self.space.log_stretch(block)
        return log_density
