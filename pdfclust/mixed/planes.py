"""A plane at each query, by kernel-weighted least squares; and how it moves with the bandwidths.

All that a plane needs are the kernel-weighted means of the columns and of their products, so one
matrix product gives the systems of many queries.
"""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.moments import deviation, robust_spread
from ..density.kernels import visit_shares

#: Relative rounding error of a moment. Nothing smaller can be told from 0.
ROUNDING = 1e-12
# Past this, a penalty has flattened the slopes, and its exponential would overflow.
_MAX_LOG_PENALTY = 200.0


class Sample(NamedTuple):
    """Coded rows in spreads from their median, with the response's global plane taken out."""

    origin: Floats
    unit: Floats
    points: Floats
    weights: Floats
    plane: Floats  # intercept, then slopes
    scale: float
    residuals: Floats  # from the plane, in units of `scale`


class Terms(NamedTuple):
    """What the kernels average, whatever their bandwidths."""

    table: Floats  # the points, the residuals and ones
    products: Floats  # of each two of its columns
    product_of: Ints  # the place of each pair among those
    powers: Floats  # the points' squares, the points and ones

    @classmethod
    def of(cls, sample: Sample) -> Terms:
        points = sample.points
        table = np.column_stack([points, sample.residuals, np.ones(len(points))])
        left, right = np.triu_indices(table.shape[1])
        product_of = np.empty((table.shape[1],) * 2, np.int64)
        product_of[left, right] = product_of[right, left] = np.arange(len(left))
        powers = np.hstack([points**2, points, table[:, -1:]])
        return cls(table, table[:, left] * table[:, right], product_of, powers)


class _Planes(NamedTuple):
    """For some queries. Each passes through the `level` at the `centre` of its rows."""

    centre: Floats
    level: Floats
    slope: Floats
    lever: Floats  # the inverse of its system, times the way from the centre to the query


def prepare_sample(rows: Floats, weights: Floats) -> Sample:
    """For coded rows, whose last column is the response."""
    origin = np.median(rows[:, :-1], axis=0)
    unit = robust_spread(rows[:, :-1], weights)
    unit[unit == 0] = 1
    points = (rows[:, :-1] - origin) / unit
    y = rows[:, -1]
    root = np.sqrt(weights)
    # Centring leaves the intercept out of the least-norm choice among dummies or equal columns.
    centre = np.average(points, axis=0, weights=weights)
    level = np.average(y, weights=weights)
    design = (points - centre) * root[:, None]
    slopes = np.linalg.lstsq(design, (y - level) * root, rcond=np.sqrt(ROUNDING))[0]
    scale = float(deviation(y[:, None], weights)[0]) or 1.0
    residuals = (y - level - (points - centre) @ slopes) / scale
    plane = np.r_[level - centre @ slopes, slopes]
    return Sample(origin, unit, points, weights, plane, scale, residuals)


def fit_planes(
    sample: Sample,
    queries: Floats,
    bandwidth: Floats,
    penalty: float,
    own: tuple[Ints, Floats] | None,
    n_jobs: int | None,
    terms: Terms | None = None,
) -> tuple[Floats, Floats]:
    """The local fit of the residuals at each query.

    With `own` rows left out, also its derivatives in the log bandwidths and the log penalty, of
    shape (n_queries, n_columns + 1).
    """
    widths = bandwidth / sample.unit
    terms = terms or Terms.of(sample)
    fits = np.empty(len(queries))
    derivatives = np.empty((len(queries), queries.shape[1] + 1))

    def visit(rows: slice, shares: Floats, log_sums: Floats) -> None:
        ridge = np.exp(np.minimum(np.log(penalty) - log_sums, _MAX_LOG_PENALTY))[:, None]
        planes = _solve(terms, queries[rows], shares, ridge)
        fits[rows] = planes.level + (planes.slope * (queries[rows] - planes.centre)).sum(axis=1)
        if own is not None:
            derivatives[rows, :-1] = _pulls(terms, queries[rows], shares, planes) / widths**2
            derivatives[rows, -1] = -(ridge * planes.lever * planes.slope).sum(axis=1)

    visit_shares(visit, queries, sample.points, sample.weights, widths, own=own, n_jobs=n_jobs)
    return fits, derivatives


def _solve(terms: Terms, queries: Floats, shares: Floats, ridge: Floats) -> _Planes:
    size = queries.shape[1]
    moments = shares @ terms.products
    means = moments[:, terms.product_of[-1]]
    squares = moments[:, terms.product_of.diagonal()[:size]]
    covariance = moments.take(terms.product_of[:size, : size + 1], axis=1)
    covariance -= means[:, :size, None] * means[:, None, : size + 1]

    system = covariance[:, :, :size]
    np.einsum("qjj->qj", system)[:] += ridge + ROUNDING * (1 + squares)
    centre = means[:, :size]
    sides = np.stack([covariance[:, :, size], queries - centre], axis=2)
    slope, lever = np.linalg.solve(system, sides).transpose(2, 0, 1)
    return _Planes(centre, means[:, size], slope, lever)


def _pulls(terms: Terms, queries: Floats, shares: Floats, planes: _Planes) -> Floats:
    """For each column, the rows' pulls on the fit times their squared distances from the query.

    A row's pull is its equivalent-kernel weight times its error from the plane.
    """
    centre, level, slope, lever = planes
    weight = np.c_[lever, np.zeros(len(level)), 1 - (lever * centre).sum(axis=1)]
    error = np.c_[-slope, np.ones(len(level)), (slope * centre).sum(axis=1) - level]
    pull = weight @ terms.table.T
    pull *= error @ terms.table.T
    pull *= shares
    size = queries.shape[1]
    second, first, zeroth = np.split(pull @ terms.powers, [size, 2 * size], axis=1)
    return second - 2 * queries * first + queries**2 * zeroth
