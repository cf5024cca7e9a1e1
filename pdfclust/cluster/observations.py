"""The observations on which a fit judged its borders, kept so that it can show its evidence."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints

# Noise under this share of the points' extent moves no border, and is not kept.
_NEGLIGIBLE = 1e-5


class Observations(NamedTuple):
    """Each is a point of the tree plus its jitter. There are none if the points themselves are."""

    point: Ints
    jitter: Floats  # (observations, axes)
    mass: Floats
    circle_axes: Ints  # (circles, 2) the axes of each periodic column
    circle_centre: Floats  # (axes,) or empty

    @classmethod
    def none(cls, n_axes: int) -> Observations:
        index = np.empty(0, np.int64)
        return cls(index, np.empty((0, n_axes)), np.empty(0), index.reshape(0, 2), np.empty(0))

    @classmethod
    def of(cls, places: Floats, mass: Floats, point: Ints, points: Floats) -> Observations:
        """For jittered `places`, each of which belongs to a `point` among the `points`."""
        nothing = cls.none(points.shape[1])
        jitter = places - points[point]
        if len(places) == len(points) and np.abs(jitter).max() <= _NEGLIGIBLE * np.ptp(points):
            return nothing
        return nothing._replace(point=point, jitter=jitter, mass=mass)
