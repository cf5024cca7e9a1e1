"""What a recipe leaves behind: a density on weighted points, and the tree of its level sets."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Bools, Floats, Ints
from .._base.rows import row_blocks
from .bells import Bells
from .completion import Completed, Completion
from .density import Density
from .observations import Observations
from .space import Space
from .surroundings import Surroundings
from .sweep import Forest, Merges, flood
from .units import Units

#: A row is background this many kernel widths from the nearest point.
REACH_IN_WIDTHS = 4.0
#: A row lies on a point if it is within this share of that reach.
ON_POINT = 1e-6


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
    units: Units
    points: Floats  # the vertices of the tree
    centres: Floats  # of the districts through which a row finds a near point; none for the nearest
    reach: Floats  # the distance from each point beyond which a row is background
    is_diffuse: Bools  # the point itself is background
    surroundings: Surroundings
    row: Ints  # the training row behind each point
    mass: Floats  # the sample weight that each point stands for
    cell_weight: Floats
    order: int  # of the log-linear model behind `cell_weight`; 0 for none
    height: Floats  # each point's log density
    # If not 0, background also goes by a cluster's median height, in which this is a fall of 1.
    depth_unit: float
    forest: Forest  # in the order in which its edges join clusters
    merges: Merges
    modes: Modes
    bells: Bells  # of the automatic cut; a row goes to the nearest point under its likeliest
    completion: Completion
    observations: Observations

    def basins(self) -> Ints:
        """For each point, the rank of the mode in whose basin it lies."""
        return flood(len(self.points), self.forest, self.modes.seed)[0]

    def place(self, values: Floats) -> Completed:
        """Place lifted rows in the space, each gap at its likeliest value."""
        return self.completion.place(self.space, values)

    def log_density(self, values: Floats, n_jobs: int | None) -> Floats:
        """The log density at lifted rows, per unit of their own columns."""
        log_density = np.empty(len(values))
        for rows in row_blocks(*values.shape):
            block = values[rows]
            places = self.place(block).points
            log_density[rows] = self.units.log_density(
                self.space, self.density, block, places, n_jobs
            )
        return log_density
