"""How sparse the rows are around each one: the radius of its neighbourhood in a sample."""

import math

import numpy as np

from .._base.arrays import Floats
from .._base.compiled import plain
from .._base.districts import Districts, find_centres
from .._base.neighbours import find_nearest_others
from .._base.products import multiply
from .._base.rows import row_blocks

_MOST_NEIGHBOURS = 24
# In kernel widths. Anything farther is moved in to here, so that its square is still finite.
_FARTHEST = 1e100


def sample_radii(points: Floats) -> Floats:
    """The root mean square distance from each point to its neighbours."""
    k = min(math.isqrt(len(points)) + 1, _MOST_NEIGHBOURS, len(points) - 1)
    _, squares = find_nearest_others(points.clip(-_FARTHEST, _FARTHEST), k)
    return np.sqrt(squares.mean(axis=1)).clip(1e-100)


def row_radii(values: Floats, sample: Floats, radii: Floats, whitening: Floats) -> Floats:
    """For any rows: the radius of a near row of the sample, or the distance to it if greater."""
    middle = np.median(sample, axis=0)
    points = multiply(sample - middle, whitening)
    search = Districts(points, find_centres(points, math.isqrt(len(points)) // 2 + 1, 2), 2)
    found = np.empty(len(values))
    for rows in row_blocks(*values.shape):
        places = multiply(values[rows] - middle, whitening).clip(-_FARTHEST, _FARTHEST)
        near, squares = search.nearest(plain(places))
        found[rows] = np.maximum(radii[near], np.sqrt(squares))
    return found
