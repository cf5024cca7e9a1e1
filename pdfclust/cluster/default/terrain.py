"""What the borders between groups of points are judged on."""

from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.compiled import plain
from .circles import Circles
from .graph import Links, Neighbours

# As evidence, a point weighs at most this many times its neighbours' median.
_HEAVIEST = 4.0


class Terrain(NamedTuple):
    """Points and their graph, as compiled code takes them."""

    points: Floats
    weight: Floats  # empty if all are equal
    log_step: Floats  # the log of each point's mean distance to its neighbours
    start: Ints  # as in `Links`
    target: Ints
    length: Floats  # of each link
    circles: Circles
    fewest_points: int  # a smaller group is a few strays
    bandwidth_scale: float

    @classmethod
    def of(
        cls,
        points: Floats,
        mass: Floats,
        neighbours: Neighbours,
        links: Links,
        bandwidth_scale: float,
        circles: Circles | None = None,
    ) -> Terrain:
        weight = np.empty(0)
        if mass.max() > mass.min():  # one heavy row is no sign of a mode
            weight = np.minimum(mass, _HEAVIEST * np.median(mass[neighbours.others], axis=1))
            weight /= weight.max()
        return cls(
            points=plain(points),
            weight=weight,
            log_step=np.log(neighbours.distance.mean(axis=1)),
            start=links.start,
            target=links.target,
            length=links.lengths(points),
            circles=circles or Circles.none(),
            fewest_points=neighbours.fewest_in_group,
            bandwidth_scale=float(bandwidth_scale),
        )
