"""The package's one kernel sum: product kernels, in log space, threaded, in bounded memory."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular

from .._base.arrays import Floats, Ints
from .._base.compiled import plain
from .._base.kdtree import build_tree
from .._base.products import multiply
from .._base.threads import run_chunks
from . import _loops


class Kernel(NamedTuple):
    """A one-dimensional kernel; the package uses its product over the columns."""

    code: int | None  # selects the compiled loop
    log_peak: float
    width: float  # the bandwidth that smooths as much as a Gaussian one of 1 (equal AMISE)
    reach: float  # the bandwidths beyond which lies under 1e-7 of the mass
    pdf: Callable[[Floats], Floats]
    cdf: Callable[[Floats], Floats]
    draw: Callable[[np.random.Generator, tuple[int, ...]], Floats]


_T7_PEAK = 16 / (5 * math.pi * math.sqrt(7))
KERNELS = {
    "gaussian": Kernel(
        None,
        -0.5 * math.log(2 * math.pi),
        1.0,
        5.5,
        lambda z: np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi),
        special.ndtr,
        lambda random, shape: random.standard_normal(shape),
    ),
    "t7": Kernel(
        _loops.T7,
        math.log(_T7_PEAK),
        0.8586,
        25.0,
        lambda z: _T7_PEAK * (1 + z * z / 7) ** -4,
        lambda z: special.stdtr(7, z),
        lambda random, shape: random.standard_t(7, shape),
    ),
    "epanechnikov": Kernel(
        _loops.EPANECHNIKOV,
        math.log(0.75),
        2.2138,
        1.0,
        lambda z: 0.75 * np.maximum(1 - z * z, 0),
        lambda z: special.betainc(2, 2, np.clip((z + 1) / 2, 0, 1)),
        lambda random, shape: 2 * random.beta(2, 2, shape) - 1,
    ),
}

#: Most query-centre pairs in one exact sum: a few minutes on two cores.
MAX_PAIRS = 250_000_000_000
# With `rtol`, usual bandwidths skip about nine pairs in ten.
_SKIPPING_GAIN = 10
# Below this many centres, adding them all is quicker than choosing among them.
_FEWEST_FOR_TREE = 2048
# Smaller leaves hug the kernel's reach better, but are too short for SIMD.
_LEAF_SIZE = 256
# Shares held at a time by one thread: 1 MB, which stays in the level-2 cache.
_SHARES_HELD = 2**17
# In bandwidths. Anything farther is moved in to here, so that its square is still finite.
_FARTHEST = 1e135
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
    shape: Floats | None = None,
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
    shape : ndarray of shape (n_columns, n_columns), optional
        Lower triangular. The kernel is then a product in the coordinates that its inverse gives.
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
        centres = centres[kept]
        weights = weights[kept]
        factors = None if factors is None else factors[kept]
    if len(centres) == 0:
        return np.full(len(queries), -np.inf)
    _check_size(len(queries), len(centres), rtol)
    form = KERNELS[kernel]
    (n_centres, n_columns) = centres.shape
    queries, centres = in_kernel_widths(queries, centres, bandwidth, shape)
    log_volume = np.log(bandwidth).sum() + (0 if shape is None else np.log(np.diag(shape)).sum())
    packed, log_highest = _pack(centres, weights, factors)
    sums = np.zeros((len(queries), 2))
    sums[:, 0] = np.inf
    if rtol > 0 and n_centres >= _FEWEST_FOR_TREE and len(queries):
        packed, leaves = _group(centres, packed)
        order = build_tree(queries, _LEAF_SIZE).order  # neighbours reuse the cached leaves

        def work(start: int, stop: int) -> None:
            rows = order[start:stop]
            found = np.empty((stop - start, 2))
            scratch = np.empty((2, _loops.BLOCK))
            _loops.sum_near(form.code, queries[rows], packed, leaves, float(rtol), scratch, found)
            sums[rows] = found
    else:

        def work(start: int, stop: int) -> None:
            scratch = np.empty((2, _loops.BLOCK))
            _loops.sum_all(form.code, queries[start:stop], packed, scratch, sums[start:stop])

    run_chunks(work, len(queries), n_centres * (1 + n_columns / 4), n_jobs, "Summing kernels")
    return _as_log(sums) + (log_highest + n_columns * form.log_peak - log_volume)


def visit_shares(
    visit: Callable[[slice, Floats, Floats], object],
    queries: Floats,
    centres: Floats,
    weights: Floats,
    bandwidth: Floats,
    *,
    factors: Floats | None = None,
    own: tuple[Ints, Floats] | None = None,
    n_jobs: int | None = None,
) -> None:
    """Show the terms of Gaussian sums to `visit(rows, shares, log_sums)`, a few queries at a time.

    A term is as in `log_kernel_sum`, less its constant; `weights` are positive. `shares`, of shape
    (rows, n_centres), holds the terms over their sum. `visit` may run on several threads at once.
    For cross-validation, `own` gives the centre that each query is, and the fraction of that
    centre's weight which stays in the sum.
    """
    _check_size(len(queries), len(centres), 0.0)
    queries, centres = in_kernel_widths(queries, centres, bandwidth)
    packed, log_highest = _pack(centres, weights, factors)
    positions, kept = (np.empty(0, np.int64), np.empty(0)) if own is None else own
    with np.errstate(divide="ignore"):
        own_depth = packed.depth[positions] - np.log2(kept)
    # Matrix products on fewer rows than this are bound by memory.
    step = max(_SHARES_HELD // len(centres), 8)

    def work(first: int, last: int) -> None:
        held = np.empty((min(step, len(queries)), len(centres)))
        for start in range(first * step, last * step, step):
            rows = slice(start, min(start + step, len(queries)))
            shares = held[: rows.stop - start]
            sums = np.empty((rows.stop - start, 2))
            _loops.gaussian_shares(
                queries[rows], packed, positions[rows], own_depth[rows], shares, sums
            )
            visit(rows, shares, _as_log(sums) + log_highest)

    run_chunks(work, -(-len(queries) // step), step * centres.size / 2, n_jobs)


def _check_size(n_queries: int, n_centres: int, rtol: float) -> None:
    limit = MAX_PAIRS * (_SKIPPING_GAIN if rtol else 1)
    if n_queries * n_centres > limit:
        raise ValueError(
            f"A kernel sum takes time in proportion to queries times training rows, and "
            f"{n_queries:,} x {n_centres:,} is past the limit of {limit:.1e}. Use a sample of the "
            "rows, or fewer queries per call" + ("." if rtol else "; a KDE also takes rtol=1e-3.")
        )


def _as_log(sums: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(sums[:, 1]) - math.log(2) * sums[:, 0]


def _group(centres: Floats, packed: _loops.Centres) -> tuple[_loops.Centres, _loops.Leaves]:
    """Put the centres in the order of a k-d tree, and describe its leaves."""
    tree = build_tree(centres, _LEAF_SIZE)
    leaf = slice(len(tree.start) // 2, None)
    starts = tree.start[leaf]
    depth = packed.depth[tree.order]
    sharpness = packed.sharpness[tree.order]
    leaves = _loops.Leaves(
        np.append(starts, len(centres)),
        plain(tree.lower[leaf].T),
        plain(tree.upper[leaf].T),
        math.log2(_loops.BLOCK) - np.logaddexp2.reduceat(-depth, starts),
        np.minimum.reduceat(sharpness, starts),
    )
    return _loops.Centres(tree.coordinates, depth, sharpness), leaves


def in_kernel_widths(
    queries: Floats, centres: Floats, bandwidth: Floats, shape: Floats | None = None
) -> tuple[Floats, Floats]:
    """Measure both from a typical centre, so that a large offset costs no precision."""
    some = np.sort(centres[:: len(centres) // _ORIGIN_ROWS + 1], axis=0)
    origin = some[len(some) // 2].astype(np.float64)
    with np.errstate(over="ignore"):
        queries = (queries - origin) / bandwidth
        centres = (centres - origin) / bandwidth
    for points in (queries, centres):
        points.clip(-_FARTHEST, _FARTHEST, out=points)
    if shape is None:
        return plain(queries), centres
    rounding = rounding_of(shape)
    return multiply(queries, rounding), multiply(centres, rounding)


def rounding_of(root: Floats) -> Floats:
    """The matrix that rows are multiplied by to make round a kernel of this triangular root."""
    return np.asarray(solve_triangular(root, np.eye(len(root)), lower=True).T)


def _pack(centres: Floats, weights: Floats, factors: Floats | None) -> tuple[_loops.Centres, float]:
    """Return the centres as the loops take them, and the log height of the highest kernel."""
    factors = np.ones(len(centres)) if factors is None else plain(factors)
    log_heights = np.log(plain(weights)) - centres.shape[1] * np.log(factors)
    highest = log_heights.max()
    depths = (highest - log_heights) / math.log(2)
    return _loops.Centres(plain(centres.T), depths, 1 / (factors * factors)), highest
