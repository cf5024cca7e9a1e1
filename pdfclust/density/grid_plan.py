"""Where a grid lies and how fine it is: so that a plot shows the bulk and resolves the kernels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Floats, Ints
from .grid import Kernels
from .kernels import KERNELS

# Points per axis of a 1-D and a 2-D grid: about one per pixel or two of a usual plot.
_GRID_POINTS = {1: 1024, 2: 256}
# Gaussian bandwidths beyond the data, where the outermost kernel is down to 0.03% of its peak.
_GRID_MARGIN = 4.0
# Remote rows are left off a grid if the others hold this share of the weight.
_BULK_SHARE = 0.95
# A grid that is refined unasked stops at this size, which takes a tenth of a second.
_MOST_POINTS = 2**20


def plan_grid(
    kernels: Kernels,
    n_points: int | Sequence[int] | None,
    limits: ArrayLike | None,
    bounds: Floats | None,
) -> tuple[Floats, Ints]:
    """Each axis's ends and its number of points, from the arguments of `KDE.grid`."""
    n_axes = len(kernels.bandwidth)
    sizes = _check_sizes(_GRID_POINTS[n_axes] if n_points is None else n_points, n_axes)
    if limits is not None:
        return _check_limits(limits, n_axes), sizes
    form = KERNELS[kernels.kernel]
    margin = min(_GRID_MARGIN / form.width, form.reach) * kernels.bandwidth
    resolved = (sizes - 1) * kernels.bandwidth / form.width
    ends = _usual_limits(kernels.centres, kernels.weights, resolved) + np.outer(margin, [-1, 1])
    if bounds is not None:
        ends = ends.clip(bounds[:, :1], bounds[:, 1:])
    if n_points is None:
        sizes = _enough_points(sizes, np.ptp(ends, axis=1) * form.width / kernels.bandwidth)
    return ends, sizes


def _check_sizes(n_points: int | Sequence[int], n_axes: int) -> Ints:
    sizes = np.asarray(n_points)
    if sizes.dtype.kind not in "iu" or sizes.size not in (1, n_axes) or sizes.min() < 2:
        raise ValueError(f"n_points must be integers of at least 2, not {n_points!r}.")
    return np.full(n_axes, sizes, dtype=np.int64)


def _check_limits(limits: ArrayLike, n_axes: int) -> Floats:
    ends = np.array(limits, dtype=np.float64, ndmin=2)
    is_valid = ends.shape == (n_axes, 2) and np.isfinite(ends).all()
    if not (is_valid and (ends[:, 0] < ends[:, 1]).all()):
        raise ValueError(f"limits must be one (low, high) per column, not {limits!r}.")
    return ends


def _usual_limits(centres: Floats, weights: Floats, resolved: Floats) -> Floats:
    """Each column's range, without a few remote rows if those stretch it past `resolved`."""
    limits = np.array([(column.min(), column.max()) for column in centres.T])
    for position in np.flatnonzero(np.ptp(limits, axis=1) > resolved):
        order = np.argsort(centres[:, position])
        rising = centres[order, position]
        reached = np.r_[0, np.cumsum(weights[order])]
        stop = np.searchsorted(rising, rising + resolved[position] / 2, side="right")
        held = reached[stop] - reached[:-1]
        start = held.argmax()
        if held[start] >= _BULK_SHARE * reached[-1]:
            limits[position] = rising[start], rising[stop[start] - 1]
    return limits


def _enough_points(usual: Ints, n_bandwidths: Floats) -> Ints:
    """The usual points per axis, or two per bandwidth where those are under one, within a cap."""
    wanted = np.where(n_bandwidths > usual, 2 * n_bandwidths, usual)
    return np.minimum(wanted, _MOST_POINTS ** (1 / len(usual))).astype(np.int64)
