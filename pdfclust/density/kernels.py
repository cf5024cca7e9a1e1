"""The package's one kernel sum: product kernels, in log space, threaded, in bounded memory."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.compiled import plain
from .._base.threads import run_chunks
from . import _loops


class Kernel(NamedTuple):
    """A one-dimensional kernel; the package uses its product over the columns."""

    code: int | None  # selects the compiled loop
    log_peak: float
    width: float  # the bandwidth that smooths as much as a Gaussian one of 1 (equal AMISE)
    pdf: Callable[[Floats], Floats]
    draw: Callable[[np.random.RandomState, tuple[int, ...]], Floats]


_T7_PEAK = 16 / (5 * math.pi * math.sqrt(7))
KERNELS = {
    "gaussian": Kernel(
        None,
        -0.5 * math.log(2 * math.pi),
        1.0,
        lambda z: np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi),
        lambda random, shape: random.standard_normal(shape),
    ),
    "t7": Kernel(
        _loops.T7,
        math.log(_T7_PEAK),
        0.8586,
        lambda z: _T7_PEAK * (1 + z * z / 7) ** -4,
        lambda random, shape: random.standard_t(7, shape),
    ),
    "epanechnikov": Kernel(
        _loops.EPANECHNIKOV,
        math.log(0.75),
        2.2138,
        lambda z: 0.75 * np.maximum(1 - z * z, 0),
        lambda random, shape: 2 * random.beta(2, 2, shape) - 1,
    ),
}

# In bandwidths. Anything farther is moved in to here, so that its square is still finite.
_FARTHEST = 1e140
# Enough centres to find a typical one, whatever a few remote rows hold.
_ORIGIN_ROWS = 32


def log_kernel_sum(
    queries: Floats,
    centres: Floats,
    weights: Floats,
    bandwidth: Floats,
    *,
    kernel: str = "gaussian",
    factors: Floats | None = None,
    rtol: float = 0.0,
    n_jobs: int | None = None,
) -> Floats:
    """Return log sum_i weights_i K((x - centres_i) / h_i) / prod(h_i), h_i = factors_i bandwidth.

    Parameters
    ----------
    queries : ndarray of shape (n_queries, n_columns)
    centres : ndarray of shape (n_centres, n_columns)
    weights : ndarray of shape (n_centres,)
        Not negative. They are used as given, not normalised.
    bandwidth : ndarray of shape (n_columns,)
    kernel : {"gaussian", "t7", "epanechnikov"}
    factors : ndarray of shape (n_centres,), optional
    rtol : float
        Largest relative error of a sum. Above 0, far centres are skipped by a k-d tree.
    n_jobs : int, optional

    Returns
    -------
    ndarray of shape (n_queries,)
        A row's value depends neither on the other queries nor on the number of threads.
    """
    if not weights.all():
        kept = weights > 0
        centres, weights = centres[kept], weights[kept]
        factors = None if factors is None else factors[kept]
    if len(centres) == 0:
        return np.full(len(queries), -np.inf)
    shape, (n_centres, n_columns) = KERNELS[kernel], centres.shape
    queries, centres = in_bandwidths(queries, centres, bandwidth)
    packed, log_highest = _pack(centres, weights, factors)
    sums = np.zeros((len(queries), 2))
    sums[:, 0] = np.inf

    def work(start: int, stop: int) -> None:
        scratch = np.empty((2, _loops.BLOCK))
        _loops.sum_all(shape.code, queries[start:stop], packed, scratch, sums[start:stop])

    run_chunks(work, len(queries), n_centres * (1 + n_columns / 4), n_jobs, "Summing kernels")
    log_scale = log_highest + n_columns * shape.log_peak - np.log(bandwidth).sum()
    with np.errstate(divide="ignore"):
        return np.log(sums[:, 1]) - math.log(2) * sums[:, 0] + log_scale


def in_bandwidths(queries: Floats, centres: Floats, bandwidth: Floats) -> tuple[Floats, Floats]:
    """Measure both from a typical centre, so that a large offset costs no precision."""
    some = np.sort(centres[:: len(centres) // _ORIGIN_ROWS + 1], axis=0)
    origin = some[len(some) // 2].astype(np.float64)
    with np.errstate(over="ignore"):
        queries, centres = (queries - origin) / bandwidth, (centres - origin) / bandwidth
    for points in (queries, centres):
        points.clip(-_FARTHEST, _FARTHEST, out=points)
    return plain(queries), centres


def _pack(centres: Floats, weights: Floats, factors: Floats | None) -> tuple[_loops.Centres, float]:
    """Return the centres as the loops take them, and the log height of the highest kernel."""
    factors = np.ones(len(centres)) if factors is None else plain(factors)
    log_heights = np.log(plain(weights)) - centres.shape[1] * np.log(factors)
    highest = log_heights.max()
    depths = (highest - log_heights) / math.log(2)
    return _loops.Centres(plain(centres.T), depths, 1 / (factors * factors)), highest
