"""The size, tilt and local scale of a Gaussian kernel, learnt from the rows.

A search starts from the normal reference on the rows' covariance, and ties set floors under it. A
covariance is held as a root, since squaring would lose the thin directions of collinear columns.
"""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Bools, Floats, Ints
from .._base.moments import robust_spread
from .._base.rows import DistinctRows
from .._base.weights import heavy_weight
from .bandwidth import lattice_floor, normal_factor
from .cross_validation import (
    FOR_DENSITY,
    Budget,
    Folds,
    make_folds,
    narrowest_bandwidth,
    undo_thinning,
)
from .kernels import rounding_of
from .local_scale import row_radii
from .shape_search import ShapeSearch, at_least, local_factors

# In a column's deviations: exactly collinear columns get a kernel this thick.
_THINNEST = 1e-8
# A row farther than this many robust deviations has less say in the first covariance.
_USUAL_REACH = 4.0
# Rounding widens a kernel up to this share of the rows' own deviation in any direction.
_MOST_FOR_ROUNDING = 0.7
# A row with less than this share of a heavy one's weight is no part of the search.
_NEXT_TO_NONE = 1e-4
# Within this many reference bandwidths of a bound, a row also stands beyond it in the search.
_MIRRORED = 4.0


class Effort(NamedTuple):
    budget: Budget
    n_steps: int


QUICK = Effort(Budget(1000, 400, 1e-3), 6)
THOROUGH = Effort(FOR_DENSITY, 24)


class KernelShape(NamedTuple):
    root: Floats  # lower triangular; times its transpose, the covariance
    factors: Floats | None  # each row's multiple of it


def learn_shape(
    values: Floats,
    weights: Floats,
    is_aligned: Bools,
    ends: Floats | None,
    effort: Effort,
    adapts: bool,
    n_jobs: int | None,
) -> KernelShape:
    """For columns that all vary, perhaps between `ends`. The `is_aligned` ones get no tilt."""
    n_columns = values.shape[1]
    distinct = DistinctRows.find(values, weights)
    values = values[distinct.row]
    mass = distinct.mass
    is_counted = mass > _NEXT_TO_NONE * heavy_weight(mass)
    counted = values[is_counted], mass[is_counted]
    folds = make_folds(*counted, np.zeros(n_columns, bool), effort.budget)
    floor = narrowest_bandwidth(*counted, range(n_columns), n_jobs, effort.budget)

    middle = np.median(folds.values, axis=0)
    spread = robust_spread(folds.values, folds.weights)
    spread = np.where(spread > 0, spread, np.ptp(values, axis=0))
    is_free = np.outer(~is_aligned, ~is_aligned) | np.eye(n_columns, dtype=bool)
    rule = normal_factor(folds.size, n_columns)
    reference = rule * spread[:, None] * _scatter((folds.values - middle) / spread, folds, is_free)

    # From here on, the reference is round. Its blocks stay apart, so `is_free` still holds.
    whitening = rounding_of(reference)
    directions, widths, _ = np.linalg.svd(whitening.T * floor)
    least = (directions * widths.clip(max=_MOST_FOR_ROUNDING / rule) ** 2) @ directions.T
    sample, source = _with_images(folds.values, ends, _MIRRORED * rule * spread)
    points = (sample - middle) @ whitening
    search = ShapeSearch(points, source, folds, is_free, least, adapts, n_jobs)
    covariance, power = search.run(effort.n_steps)
    covariance = at_least(undo_thinning(folds, n_columns) ** 2 * covariance, least)
    root = _widened(reference @ np.linalg.cholesky(covariance * is_free), floor)
    if not power:
        return KernelShape(root, None)

    radii = row_radii(values, sample, search.radii, whitening @ search.metric)
    # An atom has few other rows near it, yet is no sparse place.
    fading = np.minimum(heavy_weight(mass) / mass, 1)
    factors = local_factors(np.log(radii) - search.usual_log_radius, power * fading)
    narrowest = (lattice_floor(values) / np.hypot.reduce(root, axis=1)).max()
    return KernelShape(root, np.maximum(factors, narrowest)[distinct.group])


def _with_images(values: Floats, ends: Floats | None, reach: Floats) -> tuple[Floats, Ints]:
    """The rows, then the images of those near a bound, or the search would take it for a cliff."""
    parts = [values]
    sources = [np.arange(len(values))]
    for position, own in enumerate(() if ends is None else ends):
        for end in own[np.isfinite(own)]:
            near = np.flatnonzero(np.abs(values[:, position] - end) < reach[position])
            parts.append(values[near])
            parts[-1][:, position] = 2 * end - values[near, position]
            sources.append(near)
    return np.concatenate(parts), np.concatenate(sources)


def _scatter(points: Floats, folds: Folds, is_free: Bools) -> Floats:
    """The root of the points' covariance, in which a remote row has little say."""
    n_columns = points.shape[1]
    reach = np.abs(points).max(axis=1).clip(_USUAL_REACH)
    shares = folds.weights * (_USUAL_REACH / reach) ** 2
    shares /= shares.sum()
    rows = (points - shares @ points) * np.sqrt(shares)[:, None]
    deviation = np.linalg.norm(rows, axis=0)
    deviation[deviation == 0] = 1
    # With few rows per column, thin directions are chance. That doubt fades fast with more.
    per_column = max(len(points) / n_columns, 1)
    doubt = per_column**-per_column
    is_aligned = is_free.sum(axis=1) == 1
    ridge = np.where(is_aligned, 1, max(np.sqrt(doubt), _THINNEST)) * deviation
    rows = rows * np.sqrt(1 - doubt) * ~is_aligned
    return _triangular(np.c_[rows.T, np.diag(ridge)]) * is_free


def _triangular(root: Floats) -> Floats:
    """The Cholesky factor of `root @ root.T`, without forming that."""
    upper = np.linalg.qr(root.T, mode="r")
    return upper.T * np.sign(np.diag(upper))


def _widened(root: Floats, floor: Floats) -> Floats:
    """Bring each column's bandwidth up to its floor, along the kernel, which stays as thin."""
    for position, least in enumerate(floor):
        width = np.hypot.reduce(root[position])
        if width < least:
            along = root @ (root[position] / width)
            root = _triangular(np.c_[root, along * np.sqrt((least / width) ** 2 - 1)])
    return root
