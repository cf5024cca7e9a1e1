"""The linear map that makes the groups round, learnt without knowing them.

A column's spread includes the distances between clusters. The covariance within fragments does
not, so whitening by it shrinks the directions along which a cluster varies and leaves those that
part clusters. Better distances give better fragments, so the step is repeated.
"""

from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Ints
from .constants import Guard, Tuning
from .fragments import find_fragments, renumber
from .graph import Neighbours, find_neighbours, link_all, link_neighbours
from .merging import merge_fragments
from .ordering import members_of_shapes
from .strength import is_blurred
from .terrain import Terrain
from .walks import STRAY

# The map is learnt from this many points.
_LEARNING_POINTS = 1500
# Or one point in this many, as a large sample may have been asked for to show small clusters.
_THINNING = 6


class _Round(NamedTuple):
    """Some of the points, under the map so far."""

    points: Floats
    neighbours: Neighbours
    fragment: Ints


def learn_whitening(
    points: Floats, shape: Ints, tuning: Tuning, rng: np.random.Generator, is_crowded: bool = False
) -> Floats:
    """Return the map, of shape (axes, axes). Axes of one `shape`, unless -1, are scaled as one.

    Thinning would wipe out a crowd of small clusters, so those are learnt from a run of the curve.
    """
    n_points, n_axes = points.shape
    whitening = np.eye(n_axes)
    if n_axes == 1 or shape.min() == shape.max() >= 0:
        return whitening
    shuffled = rng.permutation(n_points)
    n_used = max(_LEARNING_POINTS, n_points // _THINNING)
    if is_crowded:
        shuffled = np.roll(np.arange(n_points), shuffled[0])
        n_used = _LEARNING_POINTS
    rounds = []
    n_spanned = []
    for _ in range(tuning.whitening_rounds):
        while True:
            some = points[np.sort(shuffled[:n_used])] @ whitening
            neighbours = find_neighbours(some, tuning)
            if is_crowded or n_used >= n_points or not neighbours.are_clumped:
                break
            n_used *= 4  # too thin: a fragment would hold several clusters
        scale = min(len(some), _LEARNING_POINTS)
        fragment = find_fragments(link_neighbours(neighbours, tuning), scale, rng)
        rounds.append(_Round(some, neighbours, fragment))
        variances, directions = np.linalg.eigh(_covariance_within(rounds[-1], shape, tuning))
        n_spanned.append(variances.sum() ** 2 / (variances**2).sum())
        # Fragments of round groups take chance shapes, which further rounds would only deepen.
        if variances[-1] < tuning.round_enough * variances[0]:
            break
        whitening = whitening @ (directions / np.sqrt(variances)) @ directions.T
    # Around thin rings and sheets, the short directions hold only noise, and it must stay small.
    may_be_thin = len(rounds) > 1 and n_spanned[0] < Guard.thin_dimension
    if may_be_thin and is_blurred(_margins(rounds[-1], tuning), _margins(rounds[0], tuning)):
        return np.eye(n_axes)
    return whitening


def _margins(found: _Round, tuning: Tuning) -> Floats:
    points, neighbours, fragment = found
    links = link_all(points, neighbours, tuning)
    terrain = Terrain.of(points, np.ones(len(points)), neighbours, links, 1.0)
    return merge_fragments(terrain, links, fragment, tuning).margin


def _covariance_within(found: _Round, shape: Ints, tuning: Tuning) -> Floats:
    """The pooled covariance, of mean variance 1, shrunk as far as the points are few."""
    # A stray would drag its fragment's mean, and pass for its shape.
    radius = found.neighbours.radius()
    is_kept = radius <= STRAY * radius[found.neighbours.others[:, -1]]
    points = found.points[is_kept]
    fragment = renumber(found.fragment[is_kept])
    n_points, n_axes = points.shape
    sizes = np.bincount(fragment)
    sums = np.add.reduceat(points[np.argsort(fragment, kind="stable")], np.cumsum(sizes) - sizes)
    residuals = points - (sums / sizes[:, None])[fragment]
    # Nor may a few wide fragments outweigh the rest.
    lengths = np.sqrt(np.einsum("ij,ij->i", residuals, residuals)).clip(1e-150)
    residuals *= np.minimum(STRAY * np.median(lengths) / lengths, 1)[:, None]
    covariance = residuals.T @ residuals
    for own in members_of_shapes(shape):
        along_surface = covariance[own, own].sum() / max(len(own) - 1, 1)
        covariance[own] = covariance[:, own] = 0
        covariance[own, own] = along_surface
    covariance *= n_axes / np.trace(covariance)
    doubt = (tuning.points_per_axis * n_axes / n_points) ** 2
    shrinkage = max(doubt / (1 + doubt), tuning.least_shrinkage)
    return (1 - shrinkage) * covariance + shrinkage * np.eye(n_axes)
