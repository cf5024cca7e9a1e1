"""The band in which a level background's log distances to neighbours lie.

It changes smoothly from place to place, while the distances in a group fall clearly below it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Bools, Floats
from ..._base.kdtree import build_tree, nearest
from .constants import Guard
from .graph import Neighbours

# A band is fitted on this many points, in at most this many steps.
_FITTED_POINTS = 1000
_MOST_STEPS = 10
# It has settled when a step changes this share of its points.
_SETTLED_SHARE = 0.005
# With fewer points than this for each term, a trend would follow their noise.
_POINTS_PER_TERM = 10
# The percentiles of a normal law at its mean, and one deviation to either side.
_ONE_DEVIATION = np.array([16, 50, 84])
# Its lower edge, in its own deviations.
_EDGE = 3.0
# A band is grown from all the points, and from this share of them, the sparsest.
_START = 0.25
# A faint one is looked for among these shares, each with this many neighbours.
_FAINT_SHARES = (0.12, 0.06, 0.03)
_FAINT_NEIGHBOURS = 4


class Band(NamedTuple):
    depth: Floats  # how far below its middle each point's log radius lies
    deviation: float
    most_at_edge: float  # points just below it, for each one that it holds

    def holds(self) -> Bools:
        return self.depth < _EDGE * self.deviation


def _log_radii(neighbours: Neighbours, mass: Floats, n_axes: int) -> Floats:
    """The log distance to the neighbours, as if all weighed the same, and smoothed among them."""
    own = np.log(neighbours.radius())
    if mass.max() > mass.min():
        own -= np.log(np.median(mass[neighbours.others], axis=1)) / n_axes
    # With many axes a neighbour may lie in quite other ground, and the radius is exact enough.
    around = 3 / max(n_axes, 2) ** 2
    return (1 - around) * own + around * own[neighbours.others].mean(axis=1)


def find_bands(points: Floats, mass: Floats, neighbours: Neighbours) -> Iterator[Band]:
    """The bands that may be a background, the widest first."""
    log_radius = _log_radii(neighbours, mass, points.shape[1])
    # A trend along each axis is a slope, and a square is the thinning towards an edge.
    scaled = (points - points.mean(axis=0)) / points.std(axis=0).clip(1e-300)
    terms = np.c_[np.ones(len(points)), scaled, scaled**2]
    for least in (-np.inf, np.quantile(log_radius, 1 - _START)):
        if band := _fit_band(log_radius, terms, log_radius >= least):
            yield band
    for share in _FAINT_SHARES:
        if band := _faint_band(points, log_radius, share, neighbours.others.shape[1]):
            yield band


def _faint_band(points: Floats, log_radius: Floats, share: float, n_neighbours: int) -> Band | None:
    """A faint background has the clusters among its neighbours, so it is measured without them."""
    falling = np.argsort(-log_radius.round(9), kind="stable")[: round(share * len(points))]
    if len(falling) < Guard.fewest_rows:
        return None
    n_axes = points.shape[1]
    sparse = points[falling]
    _, squares = nearest(build_tree(sparse), sparse, _FAINT_NEIGHBOURS + 1, 1)
    own = np.log(squares[:, 1:].mean(axis=1).clip(1e-300)) / 2
    # A tail goes on thinning out, where a background stays level.
    outer, _, inner = (third.mean() for third in np.array_split(own, 3))
    depth = np.median(log_radius[falling]) - log_radius
    # In a plane, every level of a normal tail holds as many points, so the edge is never sharp.
    most_at_edge = Guard.blurred_edge * (2 if n_axes == 2 else 1)
    band = Band(depth, 1 / np.sqrt(n_axes * n_neighbours), most_at_edge)
    is_level = (outer - inner) * min(n_axes, 3) < Guard.thinning_out
    return band if is_level and 3 * band.holds().sum() < len(points) else None


def _fit_band(log_radius: Floats, terms: Floats, is_in: Bools) -> Band | None:
    """Fit the band to its points, and take in all that it then holds, until they stay the same."""
    for _ in range(_MOST_STEPS):
        members = np.flatnonzero(is_in)
        if len(members) < Guard.fewest_rows:
            return None
        n_fitted = max(_FITTED_POINTS, 3 * _POINTS_PER_TERM * terms.shape[1])
        some = members[:: len(members) // n_fitted + 1]
        n_terms = terms.shape[1] if len(some) > _POINTS_PER_TERM * terms.shape[1] else 1
        design = terms[some, :n_terms]
        gram = design.T @ design + 1e-6 * np.eye(n_terms)
        trend = np.linalg.solve(gram, log_radius[some] @ design)
        depth = terms[:, :n_terms] @ trend - log_radius
        low, middle, high = np.sort(depth[some])[_ONE_DEVIATION * len(some) // 100]
        band = Band(depth - middle, max((high - low) / 2, 1e-9), Guard.blurred_edge)
        is_in = band.holds()
        if abs(is_in.sum() - len(members)) <= _SETTLED_SHARE * len(members):
            return band
    return None
