"""Each point's place on the straight line that best parts two groups: Fisher's discriminant.

A valley shows on that line in any dimension. But with many axes some line parts any two halves of
a sample, so each point is placed by the discriminant fitted without it.
"""

import math

import numpy as np

from ..._base.arrays import Floats, Ints, Singles
from ..._base.compiled import jit_inner, jit_vectorised

# A point that alone spans a direction has a leverage of 1, and no finite place without itself.
_LEAST_REMAINDER = 1e-3


@jit_vectorised
def project(points: Floats, members: Ints, n_first: int, least_ridge: float) -> Floats:
    """Place the `members`, of which `n_first` form the first group and lie on the negative side."""
    n_axes = points.shape[1]
    residuals = np.empty((n_axes, len(members)), np.float32)  # twice as fast, and exact enough
    difference = np.empty(n_axes)
    place = np.empty(len(members))
    ridge = max(n_axes / len(members), least_ridge)
    _centre(points, members, n_first, residuals, difference)
    _whiten(residuals, difference, ridge)
    _leave_each_out(residuals, difference, n_first, place)
    return place


@jit_inner
def _centre(
    points: Floats, members: Ints, n_first: int, residuals: Singles, difference: Floats
) -> None:
    """Write each member less its group's mean, and the second mean less the first."""
    n_members = len(members)
    n_axes = len(difference)
    means = np.zeros((2, n_axes))
    for i in range(n_members):
        side, size = (0, n_first) if i < n_first else (1, n_members - n_first)
        for axis in range(n_axes):
            means[side, axis] += points[members[i], axis] / size
    for i in range(n_members):
        side = 0 if i < n_first else 1
        for axis in range(n_axes):
            residuals[axis, i] = points[members[i], axis] - means[side, axis]
    for axis in range(n_axes):
        difference[axis] = means[1, axis] - means[0, axis]


@jit_inner
def _whiten(residuals: Singles, difference: Floats, ridge: float) -> None:
    """Divide both, in place, by the Cholesky factor of the residuals' scatter plus a ridge."""
    n_axes, n_members = residuals.shape
    factor = np.empty((n_axes, n_axes))
    trace = 0.0
    for axis in range(n_axes):
        for other in range(axis + 1):
            product = np.float32(0)
            for i in range(n_members):
                product += residuals[axis, i] * residuals[other, i]
            factor[axis, other] = product
        trace += factor[axis, axis]
    for axis in range(n_axes):
        pivot = factor[axis, axis] + ridge * trace / n_axes + 1e-60
        for other in range(axis):
            entry = factor[axis, other]
            for earlier in range(other):
                entry -= factor[axis, earlier] * factor[other, earlier]
            entry /= factor[other, other]
            factor[axis, other] = entry
            pivot -= entry * entry
            difference[axis] -= entry * difference[other]
            single = np.float32(entry)
            for i in range(n_members):
                residuals[axis, i] -= single * residuals[other, i]
        root = math.sqrt(pivot)
        factor[axis, axis] = root
        difference[axis] /= root
        single = np.float32(1 / root)
        for i in range(n_members):
            residuals[axis, i] *= single


@jit_inner
def _leave_each_out(residuals: Singles, difference: Floats, n_first: int, place: Floats) -> None:
    """Leaving a point out changes the scatter by rank one, so Sherman and Morrison's rule holds."""
    n_axes, n_members = residuals.shape
    sums = np.zeros((2, n_members))
    half_distance = 0.0
    for axis in range(n_axes):
        half_distance += difference[axis] ** 2 / 2
        for i in range(n_members):
            sums[0, i] += residuals[axis, i] * difference[axis]
            sums[1, i] += residuals[axis, i] ** 2
    for i in range(n_members):
        along = sums[0, i]
        leverage = sums[1, i]
        side = -1.0 if i < n_first else 1.0
        size = n_first if i < n_first else n_members - n_first
        growth = size / (size - 1)
        mean_shift = side / (size - 1)
        remainder = max(1 - growth * leverage, _LEAST_REMAINDER)
        scatter_shift = growth * (along - mean_shift * leverage) / remainder
        from_middle = (1 + growth) / 2  # the midpoint of the means moves away too
        own_pull = (from_middle * leverage + side * along / 2) * (scatter_shift - mean_shift)
        place[i] = from_middle * along + side * half_distance + own_pull
