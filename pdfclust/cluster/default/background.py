"""A diffuse background, and the points that stand out from it.

A valley needs a peak on both sides, so it cannot tell a group from a level background. But such a
background shows as a band in the distances to neighbours (`bands.py`).
"""

import numpy as np
from numpy.linalg import norm
from scipy.special import gammaln

from ..._base.arrays import Bools, Floats, Ints
from ..._base.kdtree import build_tree, nearest
from ..._base.moments import medians_by, quantiles
from .bands import Band, find_bands
from .constants import Guard
from .graph import Neighbours
from .walks import STRAY

# A group has at least twice the background's density in two dimensions, or this depth in any.
_LEAST_DEPTH = np.log(2) / 2
_PROBES = 200
# With no background, at most this share of the rows are called strays.
_STRAY_SHARE = 0.01
# The dense points take in those below the band up to this many links away.
_GROWING_STEPS = 3


def find_background(points: Floats, mass: Floats, neighbours: Neighbours) -> Bools | None:
    """Whether each point belongs to a background that lies under all the others; None if none."""
    n_points, n_axes = points.shape
    if n_points < 4 * Guard.fewest_rows:
        return None
    for band in find_bands(points, mass, neighbours):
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


def _below(band: Band, neighbours: Neighbours) -> Bools:
    """The points below the band that gather round sure ones; none unless its edge is clear."""
    is_held = band.holds()
    is_below = ~is_held & (band.depth > _LEAST_DEPTH)
    is_far_below = band.depth > Guard.beyond_chance * band.deviation
    is_dense = is_below & is_far_below
    # The tails of a cluster thin out steadily, and have as many points just outside any band.
    is_blurred = np.sum(~is_held & ~is_far_below) > band.most_at_edge * is_held.sum()
    if is_blurred or is_dense.sum() < neighbours.others.shape[1]:
        return np.zeros_like(is_dense)
    for _ in range(_GROWING_STEPS):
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
    return bool(deviance > 2 * Guard.beyond_chance**2)


def _lies_under(points: Floats, is_dense: Bools, neighbours: Neighbours) -> bool:
    """Whether the sparse points surround the dense ones, and fill the room between them."""
    sparse = points[~is_dense]
    dense = points[is_dense]
    if len(sparse) < Guard.fewest_rows:
        return False
    return _surround(sparse, dense) and _fill(sparse, dense, neighbours.radius()[~is_dense])


def _surround(sparse: Floats, dense: Floats) -> bool:
    """A wide cluster beside a tight one does not."""
    below = (sparse < np.median(dense, axis=0)).mean(axis=0)
    if np.median(np.minimum(below, 1 - below)) < Guard.least_on_a_side:
        return False
    centre = sparse.mean(axis=0)
    covariance = np.atleast_2d(np.cov(sparse.T))
    doubt = len(centre) / (len(centre) + len(sparse))
    covariance += doubt * np.diag(covariance.diagonal()) + 1e-12 * np.eye(len(centre))
    rounding = np.linalg.inv(np.linalg.cholesky(covariance)).T
    own, theirs = ((side - centre) @ rounding for side in (sparse, dense))
    outskirts = np.quantile(norm(own, axis=1), 1 - Guard.outer_share)
    is_typical = np.median(norm(theirs, axis=1)) < outskirts
    return bool(is_typical and norm(theirs.mean(axis=0)) < Guard.off_centre)


def _fill(sparse: Floats, dense: Floats, radius: Floats) -> bool:
    """A ring round a cluster does not."""
    rng = np.random.default_rng(0)
    outer = rng.choice(sparse, _PROBES)
    inner = rng.choice(dense, _PROBES)
    probes = outer + rng.random((_PROBES, 1)) * (inner - outer)
    _, squares = nearest(build_tree(np.r_[sparse, dense]), probes, 1, 1)
    return bool(np.mean(np.sqrt(squares) > np.median(radius)) < Guard.void_share)
