"""A diffuse background, and the points that stand out from it.

A valley needs a peak on both sides, so it cannot tell a group from a level background. But such a
background shows in the distances to neighbours: their logarithms lie in one *band*, which changes
smoothly from place to place, while those in the groups fall clearly below it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm
from scipy.special import gammaln

from ..._base.arrays import Bools, Floats, Ints
from ..._base.kdtree import build_tree, nearest
from ..._base.moments import medians_by, quantiles
from .constants import Guard
from .graph import Neighbours
from .walks import STRAY

# A band is fitted on this many points, in at most this many steps.
_FITTED_POINTS, _MOST_STEPS = 1000, 10
# In deviations of the band: its lower edge, and a depth that chance does not reach.
_EDGE, _BEYOND_CHANCE = 3.0, 5.0
# A group has at least twice the background's density in two dimensions, or this depth in any.
_LEAST_DEPTH = np.log(2) / 2
# A band is grown from all the points, and from this share of them, the sparsest.
_START = 0.25
# A faint one is looked for among these shares, each with this many neighbours.
_FAINT_SHARES, _FAINT_NEIGHBOURS = (0.12, 0.06, 0.03), 4
_PROBES = 200
# With no background, at most this share of the rows are called strays.
_STRAY_SHARE = 0.01


class _Band(NamedTuple):
    depth: Floats  # how far below its middle each point's log radius lies
    deviation: float
    most_at_edge: float  # points just below it, for each one that it holds

    def holds(self) -> Bools:
        return self.depth < _EDGE * self.deviation


def find_background(points: Floats, mass: Floats, neighbours: Neighbours) -> Bools | None:
    """Whether each point belongs to a background that lies under all the others; None if none."""
    n_points, n_axes = points.shape
    if n_points < 4 * Guard.fewest_rows:
        return None
    for band in _bands(points, _log_radii(neighbours, mass, n_axes), neighbours.others.shape[1]):
        is_dense = _below(band, neighbours)
        if not is_dense.any():
            continue
        is_dense = _within_reach(neighbours, is_dense, band.depth, n_axes)
        if _are_sure(n_axes * band.depth[is_dense]) and _lies_under(points, is_dense, neighbours):
            return ~is_dense
    return None


def find_strays(radius: Floats, mass: Floats, cluster: Ints) -> Bools:
    """Where there is no background: the few points that lie far more thinly than their cluster."""
    thinness = radius / medians_by(cluster, radius)[cluster]
    return thinness > max(STRAY / 2, quantiles(thinness, mass, [1 - _STRAY_SHARE])[0])


def _log_radii(neighbours: Neighbours, mass: Floats, n_axes: int) -> Floats:
    """The log distance to the neighbours, as if all weighed the same, and smoothed among them."""
    own = np.log(neighbours.radius())
    if mass.max() > mass.min():
        own -= np.log(np.median(mass[neighbours.others], axis=1)) / n_axes
    # With many axes a neighbour may lie in quite other ground, and the radius is exact enough.
    around = 3 / max(n_axes, 2) ** 2
    return (1 - around) * own + around * own[neighbours.others].mean(axis=1)


def _bands(points: Floats, log_radius: Floats, n_neighbours: int) -> Iterator[_Band]:
    """The bands that may be a background, the widest first."""
    # A trend along each axis is a slope, and a square is the thinning towards an edge.
    scaled = (points - points.mean(axis=0)) / points.std(axis=0).clip(1e-300)
    terms = np.c_[np.ones(len(points)), scaled, scaled**2]
    for least in (-np.inf, np.quantile(log_radius, 1 - _START)):
        if band := _fit_band(log_radius, terms, log_radius >= least):
            yield band
    for share in _FAINT_SHARES:
        if band := _faint_band(points, log_radius, share, n_neighbours):
            yield band


def _faint_band(
    points: Floats, log_radius: Floats, share: float, n_neighbours: int
) -> _Band | None:
    """A faint background has the clusters among its neighbours, so it is measured without them."""
    falling = np.argsort(-log_radius.round(9), kind="stable")[: round(share * len(points))]
    if len(falling) < Guard.fewest_rows:
        return None
    n_axes, sparse = points.shape[1], points[falling]
    _, squares = nearest(build_tree(sparse), sparse, _FAINT_NEIGHBOURS + 1, 1)
    own = np.log(squares[:, 1:].mean(axis=1).clip(1e-300)) / 2
    # A tail goes on thinning out, where a background stays level.
    outer, _, inner = (third.mean() for third in np.array_split(own, 3))
    depth = np.median(log_radius[falling]) - log_radius
    # In a plane, every level of a normal tail holds as many points, so the edge is never sharp.
    most_at_edge = Guard.blurred_edge * (2 if n_axes == 2 else 1)
    band = _Band(depth, 1 / np.sqrt(n_axes * n_neighbours), most_at_edge)
    is_level = (outer - inner) * min(n_axes, 3) < Guard.thinning_out
    return band if is_level and 3 * band.holds().sum() < len(points) else None


def _fit_band(log_radius: Floats, terms: Floats, is_in: Bools) -> _Band | None:
    """Fit the band to its points, and take in all that it then holds, until they stay the same."""
    for _ in range(_MOST_STEPS):
        members = np.flatnonzero(is_in)
        if len(members) < Guard.fewest_rows:
            return None
        n_fitted = max(_FITTED_POINTS, 30 * terms.shape[1])
        some = members[:: len(members) // n_fitted + 1]
        # A few points get no trend, which would follow their noise.
        n_terms = terms.shape[1] if len(some) > 10 * terms.shape[1] else 1
        design = terms[some, :n_terms]
        gram = design.T @ design + 1e-6 * np.eye(n_terms)
        depth = terms[:, :n_terms] @ np.linalg.solve(gram, log_radius[some] @ design) - log_radius
        low, middle, high = np.sort(depth[some])[np.array([16, 50, 84]) * len(some) // 100]
        band = _Band(depth - middle, max((high - low) / 2, 1e-9), Guard.blurred_edge)
        is_in = band.holds()
        if abs(is_in.sum() - len(members)) <= 0.005 * len(members):
            return band
    return None


def _below(band: _Band, neighbours: Neighbours) -> Bools:
    """The points below the band that gather round sure ones; none unless its edge is clear."""
    is_held = band.holds()
    is_below = ~is_held & (band.depth > _LEAST_DEPTH)
    is_far_below = band.depth > _BEYOND_CHANCE * band.deviation
    is_dense = is_below & is_far_below
    # The tails of a cluster thin out steadily, and have as many points just outside any band.
    is_blurred = np.sum(~is_held & ~is_far_below) > band.most_at_edge * is_held.sum()
    if is_blurred or is_dense.sum() < neighbours.others.shape[1]:
        return np.zeros_like(is_dense)
    for _ in range(3):
        is_dense = is_below & (is_dense | is_dense[neighbours.others].any(axis=1))
    return is_dense


def _within_reach(neighbours: Neighbours, is_dense: Bools, depth: Floats, n_axes: int) -> Bools:
    """The dense points at which their dense neighbours' kernels are higher than the background.

    A point of the background that lies near a group has a small radius too, but is out of reach.
    """
    others, distance, _ = neighbours
    width = neighbours.radius()[others] / np.sqrt(n_axes)
    log_kernels = -((distance / width) ** 2) / 2 - n_axes * np.log(width * np.sqrt(2 * np.pi))
    log_ball = n_axes / 2 * np.log(np.pi) - gammaln(n_axes / 2 + 1)
    log_level = np.log(others.shape[1]) - log_ball - n_axes * (np.log(distance[:, -1]) + depth)
    odds = np.exp((log_kernels - log_level[:, None]).clip(max=100))
    # Kernels spill over the edge of a strong group, and there strays hold one another up.
    is_strong = 2 * is_dense.sum() > len(is_dense)
    for least_odds in (2, 2, 2) if is_strong else (1,):
        is_dense = is_dense & ((odds * is_dense[others]).sum(axis=1) > least_odds)
    return is_dense


def _are_sure(log_contrast: Floats) -> bool:
    """Whether chance, anywhere in a table, could not have put these points so close together."""
    if len(log_contrast) < Guard.fewest_rows:
        return False
    typical = np.median(log_contrast)
    deviance = 2 * len(log_contrast) * (typical - 1 + np.exp(-typical))
    return bool(deviance > 2 * _BEYOND_CHANCE**2)


def _lies_under(points: Floats, is_dense: Bools, neighbours: Neighbours) -> bool:
    """Whether the sparse points surround the dense ones, and fill the room between them."""
    sparse, dense = points[~is_dense], points[is_dense]
    if len(sparse) < Guard.fewest_rows:
        return False
    return _surround(sparse, dense) and _fill(sparse, dense, neighbours.radius()[~is_dense])


def _surround(sparse: Floats, dense: Floats) -> bool:
    """A wide cluster beside a tight one does not."""
    below = (sparse < np.median(dense, axis=0)).mean(axis=0)
    if np.median(np.minimum(below, 1 - below)) < 0.02:
        return False
    centre = sparse.mean(axis=0)
    covariance = np.atleast_2d(np.cov(sparse.T))
    doubt = len(centre) / (len(centre) + len(sparse))
    covariance += doubt * np.diag(covariance.diagonal()) + 1e-12 * np.eye(len(centre))
    rounding = np.linalg.inv(np.linalg.cholesky(covariance)).T
    own, theirs = ((side - centre) @ rounding for side in (sparse, dense))
    is_typical = np.median(norm(theirs, axis=1)) < np.quantile(norm(own, axis=1), 0.95)
    return bool(is_typical and norm(theirs.mean(axis=0)) < Guard.off_centre)


def _fill(sparse: Floats, dense: Floats, radius: Floats) -> bool:
    """A ring round a cluster does not."""
    rng = np.random.default_rng(0)
    outer, inner = rng.choice(sparse, _PROBES), rng.choice(dense, _PROBES)
    probes = outer + rng.random((_PROBES, 1)) * (inner - outer)
    _, squares = nearest(build_tree(np.r_[sparse, dense]), probes, 1, 1)
    return bool(np.mean(np.sqrt(squares) > np.median(radius)) < Guard.void_share)
