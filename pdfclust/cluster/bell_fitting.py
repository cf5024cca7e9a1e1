"""Fit the clusters' bells by EM, starting from the clusters as they are.

A cluster's own points are cut off at its border, so a bell fitted to them alone would be too sure
of itself. EM lets each point count for every bell that could have given it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from .._base.arrays import Bools, Floats, Ints
from .._base.compiled import jit_vectorised, plain
from .._base.kdtree import build_tree, nearest
from .._base.rows import thin_groups
from .._base.weights import effective_size
from .bell_checking import keep_trusted
from .bells import Bells

# The bells are fitted on about this many points.
_POINTS_PER_AXIS = 700
# A cluster is compared with this many others, the nearest, up to this many deviations away.
_MOST_RIVALS = 12
_FARTHEST_RIVAL = 9.0
# Symmetric steps come first, or a misplaced border would pass for a skewed bell.
_SYMMETRIC_STEPS = 2
_MOST_STEPS = 12
# EM ends when a step adds less than this to the log-likelihood, per cluster.
_SETTLED = 0.1
_MOMENTUM = 0.7
_FREEDOMS = np.array([2, 3, 4, 6, 9, 15, 30, 100, 1000.0])
# The degrees of freedom that EM starts from, for symmetric bells and for skewed ones.
_FIRST_FREEDOM = 4.0
_FREEDOM_IF_SKEWED = 30.0
# Points on which the degrees of freedom are chosen.
_PROBED_POINTS = 1000
# Smaller shares of a point are left out of EM.
_LEAST_SHARE = 1e-4
# Two unequal sides must add this to the log-likelihood: a likelihood-ratio test at about 1%.
_SKEW_GAIN = 3.0
# The skew is sought towards this many rivals, and among the places within this many deviations.
_SKEW_RIVALS = 3
_SKEW_REACH = 3.5
_SKEW_PLACES = np.linspace(-_SKEW_REACH, _SKEW_REACH, 71)


class _Entries(NamedTuple):
    """Pairs of a point and a bell that it may belong to, in the order of the points."""

    point: Ints
    bell: Ints
    given: Floats  # the observations that the point gives to the bell
    damping: Floats  # under 1 for a point far out in a heavy tail


def fit_bells(
    points: Floats, mass: Floats, cluster: Ints, is_diffuse: Bools, neighbours: Ints | None = None
) -> Bells:
    """The bells of clusters that are numbered from 0. Diffuse points do not shape them."""
    if not cluster.any():
        return Bells.none(*points.shape)
    has_others = np.bincount(cluster, ~is_diffuse) > 0
    used = np.flatnonzero(~is_diffuse | ~has_others[cluster])
    budget = _POINTS_PER_AXIS * max(points.shape[1], 3)
    some, kept_mass = thin_groups(cluster[used], mass[used], budget, budget // 20)
    count = kept_mass / kept_mass.sum() * effective_size(kept_mass)
    bells = _fit(points[used[some]], count, cluster[used[some]])

    links = None
    if neighbours is not None and bells.have_rivals:
        position = np.full(len(points), -1)
        position[used] = np.arange(len(used))
        links = np.where(position[neighbours] < 0, position[:, None], position[neighbours])[used]
    bells = keep_trusted(bells._replace(of_point=cluster[used]), points[used], links)
    return bells._replace(of_point=cluster)


def _fit(points: Floats, count: Floats, cluster: Ints) -> Bells:
    own = _Entries(np.arange(len(points)), cluster, count, np.ones(len(points)))
    alone = np.arange(cluster.max() + 1)[:, None]
    bells = _with_near_rivals(_fit_shapes(points, own, cluster, alone, _FIRST_FREEDOM))
    if not bells.have_rivals:
        return bells
    rivals, shares = bells.shares(points, cluster)
    point, slot = np.nonzero((shares > _LEAST_SHARE) | (rivals == cluster[:, None]))
    point = plain(point, np.int64)
    entries = _Entries(point, rivals[point, slot], count[point], np.ones(len(point)))

    fits = [_iterate(bells, points, count, entries, _SYMMETRIC_STEPS)]
    if points.shape[1] == 1:  # there, EM hardly leaves a symmetric start
        skewed = _with_skew(bells._replace(freedom=_FREEDOM_IF_SKEWED), points, own)
        fits.append(_iterate(skewed, points, count, entries, 0))
    return max(fits, key=lambda fit: round(fit[1], 6))[0]


def _iterate(
    bells: Bells, points: Floats, count: Floats, entries: _Entries, n_symmetric: int
) -> tuple[Bells, float]:
    """Run EM until it settles. Return the bells and their log-likelihood."""
    earlier = -np.inf
    for step in range(_MOST_STEPS):
        before = entries.given
        entries, freedom, log_likelihood = _share_points(bells, points, count, entries)
        if step > n_symmetric + 1 and abs(log_likelihood - earlier) < _SETTLED * len(bells.mean):
            break
        earlier = log_likelihood
        pushed = _pushed_on(entries, before, count) if step else entries
        bells = _fit_shapes(points, pushed, bells.of_point, bells.rivals, freedom)
        if step >= n_symmetric:
            bells = _with_skew(bells, points, pushed)
    return bells, log_likelihood


def _pushed_on(entries: _Entries, before: Floats, count: Floats) -> _Entries:
    """Carry the shares further the way they last moved, as EM creeps where the overlap is wide."""
    change = (entries.given + _LEAST_SHARE) / (before + _LEAST_SHARE)
    pushed = entries.given * change.clip(0.5, 2) ** _MOMENTUM
    total = np.bincount(entries.point, pushed).clip(1e-300)
    return entries._replace(given=pushed * (count / total)[entries.point])


def bells_of_cut(
    automatic: Bells, points: Floats, mass: Floats, cluster: Ints, is_diffuse: Bools
) -> Bells:
    """Bells that each lie within one of these clusters: the `automatic` ones, if those do."""
    n_bells = len(automatic.mean)
    pieces, piece = np.unique(cluster * n_bells + automatic.of_point, return_inverse=True)
    if len(pieces) == n_bells:
        return automatic
    return fit_bells(points, mass, piece, is_diffuse)


def _with_near_rivals(bells: Bells) -> Bells:
    """Each bell's rivals are the nearest others that come within reach of it."""
    means = bells.mean
    own = np.arange(len(bells.mean))[:, None]
    found, _ = nearest(build_tree(means), means, min(_MOST_RIVALS + 1, len(means)), 1)
    rivals = np.c_[own, np.where(found == own, found[:, :1], found)[:, 1:]]
    # For equal round bells, this is half the distance between them, in deviations.
    theirs_from_own = np.linalg.norm((means[rivals] - means[:, None]) @ bells.rounding.mT, axis=2)
    own_from_theirs = np.sqrt(bells.squares(means, rivals))
    half_gap = theirs_from_own * own_from_theirs / (theirs_from_own + own_from_theirs + 1e-300)
    return bells._replace(rivals=rivals).keeping(half_gap < _FARTHEST_RIVAL / 2)


def _sum_by(bell: Ints, rows: Floats) -> Floats:
    return np.transpose([np.bincount(bell, column) for column in rows.T])


def _share_points(
    bells: Bells, points: Floats, count: Floats, entries: _Entries
) -> tuple[_Entries, float, float]:
    """The E step. Also return the best degrees of freedom, and the log-likelihood."""
    point = entries.point
    bell = entries.bell
    n_axes = points.shape[1]
    squares = bells.squares(points.take(point, axis=0), bell[:, None])[:, 0]
    log_density = bells.log_density(squares, bell)
    starts = np.flatnonzero(np.diff(point, prepend=-1))
    highest = np.maximum.reduceat(log_density, starts)
    # The point's own bell never quite lets go of it, so that no bell is left empty.
    odds = np.exp(log_density - highest[point]) + 1e-9 * (bell == bells.of_point[point])
    total = np.add.reduceat(odds, starts)
    given = odds * (count / total)[point]

    some = slice(None, None, len(point) // _PROBED_POINTS + 1)
    freedom, scale = _best_tails(squares[some], given[some], n_axes)
    log_likelihood = count @ (highest + np.log(total) + _log_top(bells.freedom, n_axes))
    damping = (freedom + n_axes) / (freedom + squares / scale)
    return _Entries(point, bell, given, damping), freedom, log_likelihood


def _best_tails(squares: Floats, count: Floats, n_axes: int) -> tuple[float, float]:
    """The degrees of freedom, each tried with the factor on the squares that suits it."""
    shares = count / count.sum()
    freedom = _FREEDOMS[:, None]
    scale = np.ones((len(_FREEDOMS), 1))
    for _ in range(2):
        damping = 1 / (freedom + squares / scale)
        scale = ((damping * squares) @ shares / (damping @ shares) / n_axes).clip(0.1, 10)[:, None]
    falls = np.log1p(squares / (scale * freedom)) @ shares
    log_top = _log_top(_FREEDOMS, n_axes) - n_axes / 2 * np.log(scale[:, 0])
    best = np.argmax(log_top - (_FREEDOMS + n_axes) / 2 * falls)
    return _FREEDOMS[best], scale[best, 0]


def _log_top(freedom: Floats | float, n_axes: int) -> Floats:
    return gammaln((freedom + n_axes) / 2) - gammaln(freedom / 2) - n_axes / 2 * np.log(freedom)


def _fit_shapes(
    points: Floats, entries: _Entries, cluster: Ints, rivals: Ints, freedom: float
) -> Bells:
    """The M step, for symmetric bells."""
    n_bells = len(rivals)
    n_axes = points.shape[1]
    weight = entries.given * entries.damping
    total = np.bincount(entries.bell, weight)
    mean = np.zeros((n_bells, n_axes))
    scatter = np.zeros((n_bells, n_axes, n_axes))
    _add_moments(points, entries.point, entries.bell, weight / total[entries.bell], mean, scatter)
    size = np.bincount(entries.bell, entries.given)
    covariance = _shrunk(scatter, size, floor=1e-9 * mean.var(axis=0).mean() + 1e-200)
    rounding = plain(np.linalg.inv(np.linalg.cholesky(covariance)))
    log_height = np.log(size / size.sum()) + np.log(np.einsum("bii->bi", rounding)).sum(axis=1)
    sides = np.tile([0.0, 1.0, 1.0], (n_bells, 1))
    return Bells(cluster, rivals, log_height, mean, rounding, np.zeros_like(mean), sides, freedom)


def _shrunk(scatter: Floats, size: Floats, floor: float) -> Floats:
    """Move each covariance to the pooled one, and that to a sphere, as far as may be chance."""
    n_axes = scatter.shape[1]
    identity = np.eye(n_axes)
    pooled = np.tensordot(size / size.sum(), scatter, 1) + floor * identity
    sphere = identity * np.trace(pooled) / n_axes
    by_chance = (np.trace(pooled) ** 2 + (pooled**2).sum()) / size.sum()
    pooled += (sphere - pooled) * by_chance / max(((pooled - sphere) ** 2).sum(), by_chance, 1e-300)

    rounding = np.linalg.inv(np.linalg.cholesky(pooled + 1e-6 * sphere))
    relative = rounding @ scatter @ rounding.T
    # A cluster of equal rows has no size of its own, so each borrows one observation's.
    scale = (size * np.einsum("bii->b", relative) / n_axes + 1) / (size + 1)
    departure = ((relative / scale[:, None, None] - identity) ** 2).sum(axis=(1, 2))
    by_chance = n_axes * (n_axes + 1) / size
    doubt = (by_chance / departure.clip(1e-12) + n_axes / (n_axes + size)).clip(0, 1)[:, None, None]
    return (1 - doubt) * scatter + doubt * scale[:, None, None] * (pooled + 1e-6 * sphere)


def _with_skew(bells: Bells, points: Floats, entries: _Entries) -> Bells:
    """Give each bell two unequal sides, along the direction towards its rivals that gains most."""
    bell = entries.bell
    n_bells = len(bells.mean)
    weight = entries.given * entries.damping
    weight /= np.bincount(bell, weight)[bell]
    rivals = bells.rivals[:, 1 : _SKEW_RIVALS + 1]
    towards = (bells.mean[rivals] - bells.mean[:, None]) * (rivals >= 0)[:, :, None]
    _, lengths, basis = np.linalg.svd(towards @ bells.rounding.mT, full_matrices=False)
    basis *= (lengths > 1e-6)[:, :, None]
    places = np.empty((len(bell), basis.shape[1]))
    _project(points, entries.point, bell, bells.mean, plain(basis @ bells.rounding), places)
    # Beyond this lies the tail, which the degrees of freedom describe.
    places = places.clip(-_SKEW_REACH, _SKEW_REACH)

    along = np.sqrt(np.einsum("ij,ij->i", places, places))
    for _ in range(2):  # power iteration on the third moment
        axis = _sum_by(bell, places * (weight * along**2)[:, None])
        axis /= np.linalg.norm(axis, axis=1, keepdims=True).clip(1e-300)
        along = np.einsum("ij,ij->i", places, axis[bell]).clip(-_SKEW_REACH, _SKEW_REACH)
    cell = np.rint((along + _SKEW_REACH) / np.diff(_SKEW_PLACES)[0]).astype(np.int64)
    n_cells = len(_SKEW_PLACES)
    shares = np.bincount(bell * n_cells + cell, weight, n_bells * n_cells).reshape(n_bells, -1)
    sides, deviation = _fit_sides(shares)

    size = np.bincount(bell, entries.given)
    is_skewed = size * np.log(deviation / sides[:, 1:].mean(axis=1)) > _SKEW_GAIN
    # The width that decides the border is known well, and need not be shrunk as the others are.
    width = np.sqrt((size * deviation**2 + points.shape[1]) / (size + points.shape[1]))
    sides = np.where(is_skewed[:, None], sides, np.c_[np.zeros(n_bells), width, width])
    has_axis = (rivals[:, 0] >= 0) & axis.any(axis=1)
    sides[~has_axis] = bells.sides[~has_axis]
    return bells._replace(
        log_height=bells.log_height - np.log(sides[:, 1:].mean(axis=1)),
        skew_axis=np.einsum("bs,bsa->ba", axis, basis) * has_axis[:, None],
        sides=sides,
    )


def _fit_sides(shares: Floats) -> tuple[Floats, Floats]:
    """The two-piece normal of greatest likelihood for each histogram, and its deviation."""
    tops = _SKEW_PLACES[np.abs(_SKEW_PLACES) <= _SKEW_REACH / 2]
    from_top = _SKEW_PLACES[:, None] - tops
    below = np.cbrt(shares @ np.minimum(from_top, 0) ** 2).clip(0.05)
    above = np.cbrt(shares @ np.maximum(from_top, 0) ** 2).clip(0.05)
    best = np.arange(len(shares)), (below + above).round(9).argmin(axis=1)
    factor = np.sqrt(below[best] + above[best])
    sides = np.c_[tops[best[1]], below[best] * factor, above[best] * factor]
    deviation = np.sqrt(shares @ _SKEW_PLACES**2).clip(1e-150)
    return sides, deviation


@jit_vectorised
def _add_moments(
    points: Floats, point: Ints, bell: Ints, share: Floats, mean: Floats, scatter: Floats
) -> None:
    n_axes = points.shape[1]
    for entry in range(len(point)):
        for axis in range(n_axes):
            mean[bell[entry], axis] += share[entry] * points[point[entry], axis]
    offset = np.empty(n_axes)
    for entry in range(len(point)):
        own = bell[entry]
        for axis in range(n_axes):
            offset[axis] = points[point[entry], axis] - mean[own, axis]
        for axis in range(n_axes):
            weighed = share[entry] * offset[axis]
            for other in range(n_axes):
                scatter[own, axis, other] += weighed * offset[other]


@jit_vectorised
def _project(
    points: Floats, point: Ints, bell: Ints, mean: Floats, axes: Floats, places: Floats
) -> None:
    for entry in range(len(point)):
        own = bell[entry]
        for axis in range(axes.shape[1]):
            total = 0.0
            for j in range(points.shape[1]):
                total += axes[own, axis, j] * (points[point[entry], j] - mean[own, j])
            places[entry, axis] = total
