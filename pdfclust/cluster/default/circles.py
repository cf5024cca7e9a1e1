"""The circles of periodic columns, and how to lay them flat.

Seen from the side, an even ring is dense at both ends, which on a line would pass for a valley.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.compiled import jit


class Circles(NamedTuple):
    axes: Ints  # (circles, 2)
    centre: Floats  # (axes,) a point that lies at the middle of each

    @classmethod
    def none(cls) -> Circles:
        return cls(np.empty((0, 2), np.int64), np.empty(0))


@jit
def unroll(circles: Circles, points: Floats, members: Ints, flat: Floats) -> None:
    """Write the members' coordinates, with each circle cut open opposite the first member."""
    for i in range(len(members)):
        for axis in range(points.shape[1]):
            flat[i, axis] = points[members[i], axis]
    for circle in range(len(circles.axes)):
        across = circles.axes[circle, 0]
        up = circles.axes[circle, 1]
        first_x = flat[0, across] - circles.centre[across]
        first_y = flat[0, up] - circles.centre[up]
        radius = math.sqrt(first_x**2 + first_y**2)
        for i in range(len(members)):
            x = flat[i, across] - circles.centre[across]
            y = flat[i, up] - circles.centre[up]
            angle = math.atan2(first_x * y - first_y * x, first_x * x + first_y * y)
            flat[i, across] = radius * angle
            flat[i, up] = 0.0
