"""The noise that each look at the sample adds to its features."""

from typing import NamedTuple

import numpy as np

from ..._base.arrays import Bools, Floats, Ints
from .ordering import Standard
from .ties import Cells, find_cells


class Jitter(NamedTuple):
    """A rounded number moves within its cell, and a rounded angle along its circle."""

    standard: Standard
    radians: Floats  # (points, angles)
    cells: Cells  # of the numbers and, after them, the angles

    @classmethod
    def of_rows(cls, values: Floats, numbers: Floats, standard: Standard) -> Jitter:
        """For whole rows, and their `numbers` in a space that may be bent."""
        radians = standard.geometry.radians(values)
        straight = np.where(standard.angular() >= 0, 0, numbers)
        is_alone = numbers.shape[1] == 1 and not len(standard.space.categorical)
        return cls(standard, radians, find_cells(np.c_[straight, radians], is_alone))

    def of_points(self, points: Ints | Bools) -> Jitter:
        return self._replace(radians=self.radians[points], cells=self.cells.of_points(points))

    def draw(self, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """The numbers that move, and by how much."""
        column = self.cells.column
        offsets = self.cells.draw(rng)
        space = self.standard.space
        geometry = self.standard.geometry
        is_angle = column >= len(space.numeric)
        if not is_angle.any():
            return column, offsets
        turned = self.radians.copy()
        turned[:, column[is_angle] - len(space.numeric)] += offsets[:, is_angle]
        moves = geometry.on_shapes(turned) - geometry.on_shapes(self.radians)
        coordinate = self.standard.angular()
        lifted = np.flatnonzero(coordinate >= 0)
        moves = moves[:, coordinate[lifted]] / space.scale[lifted]
        return np.r_[column[~is_angle], lifted], np.c_[offsets[:, ~is_angle], moves]

    def applied(self, numbers: Floats, rng: np.random.Generator) -> Floats:
        """A jittered copy of the numbers."""
        column, offsets = self.draw(rng)
        jittered = numbers.copy()
        jittered[:, column] += offsets
        return jittered
