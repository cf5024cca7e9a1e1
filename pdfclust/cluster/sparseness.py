"""Which rows are background, when the user asks for them to be left out."""

import numpy as np

from .._base.arrays import Bools, Floats
from .._base.moments import quantiles
from .allocation import Located
from .landscape import Landscape

# More than any two log densities differ by: a share takes the diffuse rows first.
_DIFFUSE_FIRST = 1e4


def find_limit(landscape: Landscape, located: Located, weights: Floats, share: float) -> float:
    """The sparseness above which this share of the rows lies."""
    sparseness = _sparseness(landscape, located)
    return float(quantiles(sparseness, weights, [1 - share])[0])


def are_background(landscape: Landscape, located: Located, limit: float = np.inf) -> Bools:
    """The rows sparser than the limit or, if that is infinite, those that the fit found diffuse."""
    if limit < np.inf:
        return _sparseness(landscape, located) > limit
    is_remote = located.distance > landscape.reach[located.point]
    return is_remote | landscape.is_diffuse[located.point]


def _sparseness(landscape: Landscape, located: Located) -> Floats:
    """About the negative log density, which falls with the volume beyond a point's neighbours."""
    beyond = np.maximum(located.distance / landscape.surroundings.radius[located.point], 1)
    sparseness = landscape.points.shape[1] * np.log(beyond) - landscape.height[located.point]
    return sparseness.round(9) + _DIFFUSE_FIRST * are_background(landscape, located)
