"""Local linear regression on mixed columns, with least-squares cross-validation."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from .._base.arrays import Floats, Ints
from .._base.checks import check_query_rows, check_training_rows, whole_fit
from .._base.columns import Column, DiscreteFeatures
from .._base.moments import deviation, robust_spread
from .._base.rounding import without_float_noise
from .._base.rows import distinct_rows
from .._base.weights import as_frequencies
from ..density import cross_validation as cv
from ..density.bandwidth import check_bandwidth
from ..density.kernels import visit_shares
from .conditional import check_response
from .dummies import coded_bandwidth, dummy_code, owners
from .lattice import search_bounds, undo_thinning
from .noise import check_jitter_settings, jittered_samples

#: Every query solves a linear system, built from moments of all pairs of the coded columns.
MAX_COLUMNS = 64
# The penalty on a slope, in rows one spread from the query: first, least and greatest in a search.
# The least, which also goes with a given bandwidth, only keeps a sparse neighbourhood solvable.
_PENALTY, _LEAST_PENALTY, _GREATEST_PENALTY = 1.0, 1e-6, 1e4
# Relative rounding error of a moment. Nothing smaller can be told from 0.
_ROUNDING = 1e-12
# Past this, a penalty has flattened the slopes, and its exponential would overflow.
_MAX_LOG_PENALTY = 200.0


class _Sample(NamedTuple):
    """Coded rows in spreads from their median, with the response's global plane taken out."""

    origin: Floats
    unit: Floats
    points: Floats
    weights: Floats
    plane: Floats  # intercept, then slopes
    scale: float
    residuals: Floats  # from the plane, in units of `scale`


class _Terms(NamedTuple):
    """What the kernels average, whatever their bandwidths."""

    table: Floats  # the points, the residuals and ones
    products: Floats  # of each two of its columns
    product_of: Ints  # the place of each pair among those
    powers: Floats  # the points' squares, the points and ones

    @classmethod
    def of(cls, sample: _Sample) -> _Terms:
        points = sample.points
        table = np.column_stack([points, sample.residuals, np.ones(len(points))])
        left, right = np.triu_indices(table.shape[1])
        product_of = np.empty((table.shape[1],) * 2, np.int64)
        product_of[left, right] = product_of[right, left] = np.arange(len(left))
        powers = np.hstack([points**2, points, table[:, -1:]])
        return cls(table, table[:, left] * table[:, right], product_of, powers)


class LocalLinearRegressor(RegressorMixin, BaseEstimator):
    """Local linear regression with a Gaussian product kernel, for discrete and continuous columns.

    At each query a plane is fitted to the rows by kernel-weighted least squares. A small ridge
    pulls its slopes towards those of the global plane, which keeps sparse regions stable.

    Parameters
    ----------
    bandwidth : "cv", float or array-like of shape (n_columns,), default="cv"
        In the units of each column; in steps for a discrete one. "cv" minimises the leave-one-out
        squared error over the bandwidths and the ridge.
    discrete_features : "from_dtype", None, list or dict, default="from_dtype"
        As in `JitteredDensity`.
    random_state : int, Generator, RandomState or None, default=0
    n_jitters : int, default=0
        Average this many fits to jittered features (Nagler's Example 9). 0 uses the discrete
        values as they are: the ridge does the noise's job, without its variance.
    theta, nu : float
        The shape of the noise; see `pdfclust.mixed.noise_distribution`.
    n_jobs : int, optional
        Threads; all cores by default.

    Attributes
    ----------
    bandwidth_ : ndarray of shape (n_columns,)
    penalty_ : float
        The ridge.

    Notes
    -----
    Prediction takes time in proportion to queries times training rows times columns squared. The
    limit is 64 columns, counting each dummy.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-2, 2, size=(300, 1))
    >>> LocalLinearRegressor().fit(X, X[:, 0] ** 2).predict([[0.0], [1.0]]).round(1)
    array([0., 1.])
    """

    def __init__(
        self,
        bandwidth: str | ArrayLike = "cv",
        discrete_features: DiscreteFeatures = "from_dtype",
        random_state: Any = 0,
        *,
        n_jitters: int = 0,
        theta: float = 0.0,
        nu: float = 5,
        n_jobs: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.discrete_features = discrete_features
        self.random_state = random_state
        self.n_jitters = n_jitters
        self.theta = theta
        self.nu = nu
        self.n_jobs = n_jobs

    @whole_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Store the rows and choose the bandwidths.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        self
        """
        check_jitter_settings(self, fewest_jitters=0)
        values, weights = check_training_rows(self, X, self.discrete_features, sample_weight)
        joint = np.column_stack([values, check_response(self, y, len(values))])
        joint = without_float_noise(joint)
        columns = (*self.columns_, Column("y"))
        if len(owners(self.columns_)) > MAX_COLUMNS:
            raise ValueError(
                f"LocalLinearRegressor takes up to {MAX_COLUMNS} columns, counting each dummy, not "
                f"{len(owners(self.columns_))}. Choose fewer, or use DensityRegressor."
            )
        tables: Iterable[tuple[Floats, Floats]] = [(dummy_code(joint, columns), weights)]
        if self.n_jitters:
            tables = jittered_samples(joint, columns, weights, self)
        tables = [distinct_rows(rows, as_frequencies(counts)) for rows, counts in tables]
        self.samples_ = [_prepare(rows, counts) for rows, counts in tables]
        if isinstance(self.bandwidth, str) and self.bandwidth == "cv":
            self.bandwidth_, self.penalty_ = self._search(joint, weights, *tables[0])
        else:
            self.bandwidth_ = check_bandwidth(self.bandwidth, values.shape[1], ("cv",))
            self.penalty_ = _LEAST_PENALTY
        return self

    def predict(self, X: Any) -> Floats:
        """The conditional mean.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_queries, n_columns)

        Returns
        -------
        ndarray of shape (n_queries,)
        """
        points = dummy_code(check_query_rows(self, X), self.columns_)
        widths, total = coded_bandwidth(self.bandwidth_, self.columns_), np.zeros(len(points))
        for sample in self.samples_:
            queries = (points - sample.origin) / sample.unit
            local, _ = _fit_planes(sample, queries, widths, self.penalty_, None, self.n_jobs)
            total += sample.plane[0] + queries @ sample.plane[1:] + sample.scale * local
        return total / len(self.samples_)

    def _search(
        self, joint: Floats, weights: Floats, rows: Floats, counts: Floats
    ) -> tuple[Floats, float]:
        """Cross-validate on the coded `rows`, within bounds that suit the uncoded `joint` table."""
        columns, owner = self.columns_, owners(self.columns_)
        is_discrete = np.array([*(column.is_discrete for column in columns), False])
        bounds = search_bounds(
            cv.make_folds(joint, weights, is_discrete, cv.FOR_PREDICTION), columns
        )
        penalties = _PENALTY, _LEAST_PENALTY, _GREATEST_PENALTY
        start, lowest, highest = (np.r_[b[:-1], p] for b, p in zip(bounds, penalties, strict=True))
        folds = cv.make_folds(
            rows,
            counts,
            np.r_[is_discrete[owner] & (self.n_jitters == 0), False],
            cv.FOR_PREDICTION,
        )
        if len(folds.values) < 2:
            return start[:-1], _PENALTY
        sample, own = _prepare(folds.values, folds.weights), (folds.held_out, folds.kept)
        queries, by_column = sample.points[folds.held_out], np.eye(len(start))[np.r_[owner, -1]]
        terms = _Terms.of(sample)

        def criterion(logs: Floats) -> tuple[Floats, Floats]:
            """The normal log likelihood of the errors, at their own mean square."""
            widths, penalty = coded_bandwidth(np.exp(logs[:-1]), columns), np.exp(logs[-1])
            local, slopes = _fit_planes(sample, queries, widths, penalty, own, self.n_jobs, terms)
            errors = local - sample.residuals[folds.held_out]
            variance = np.average(errors**2, weights=folds.weights[folds.held_out]) + _ROUNDING
            scores = np.full(len(errors), -np.log(variance) / 2)
            return scores, -(errors / variance)[:, None] * slopes @ by_column

        best = cv.maximise(criterion, folds, start, lowest, highest)
        return undo_thinning(best[:-1], folds, columns), float(best[-1])


def _prepare(rows: Floats, weights: Floats) -> _Sample:
    origin, unit = np.median(rows[:, :-1], axis=0), robust_spread(rows[:, :-1], weights)
    unit[unit == 0] = 1
    points, y, root = (rows[:, :-1] - origin) / unit, rows[:, -1], np.sqrt(weights)
    # Centring leaves the intercept out of the least-norm choice among dummies or equal columns.
    centre, level = np.average(points, axis=0, weights=weights), np.average(y, weights=weights)
    design = (points - centre) * root[:, None]
    slopes = np.linalg.lstsq(design, (y - level) * root, rcond=np.sqrt(_ROUNDING))[0]
    scale = float(deviation(y[:, None], weights)[0]) or 1.0
    residuals = (y - level - (points - centre) @ slopes) / scale
    plane = np.r_[level - centre @ slopes, slopes]
    return _Sample(origin, unit, points, weights, plane, scale, residuals)


def _fit_planes(
    sample: _Sample,
    queries: Floats,
    bandwidth: Floats,
    penalty: float,
    own: tuple[np.ndarray, Floats] | None,
    n_jobs: int | None,
    terms: _Terms | None = None,
) -> tuple[Floats, Floats]:
    """The local fit of the residuals at each query. With `own` rows left out, also its
    derivatives in the log bandwidths and the log penalty, shape (n_queries, n_columns + 1)."""
    points, widths, size = sample.points, bandwidth / sample.unit, queries.shape[1]
    table, products, product_of, powers = terms or _Terms.of(sample)
    fits, derivatives = np.empty(len(queries)), np.empty((len(queries), size + 1))

    def visit(rows: slice, shares: Floats, log_sums: Floats) -> None:
        moments = shares @ products
        means = moments[:, product_of[-1]]
        squares = moments[:, product_of.diagonal()[:size]]
        covariance = moments.take(product_of[:size, : size + 1], axis=1)
        covariance -= means[:, :size, None] * means[:, None, : size + 1]
        ridge = np.exp(np.minimum(np.log(penalty) - log_sums, _MAX_LOG_PENALTY))[:, None]
        system = covariance[:, :, :size]
        np.einsum("qjj->qj", system)[:] += ridge + _ROUNDING * (1 + squares)
        query, centre, level = queries[rows], means[:, :size], means[:, size]
        sides = np.stack([covariance[:, :size, size], query - centre], axis=2)
        slope, lever = np.linalg.solve(system, sides).transpose(2, 0, 1)
        fits[rows] = level + (slope * (query - centre)).sum(axis=1)
        if own is None:
            return
        # Row i moves the fit by its equivalent-kernel weight times its error from the local plane.
        pull = np.c_[lever, np.zeros(len(level)), 1 - (lever * centre).sum(axis=1)] @ table.T
        pull *= np.c_[-slope, np.ones(len(level)), (slope * centre).sum(axis=1) - level] @ table.T
        pull *= shares
        second, first, zeroth = np.split(pull @ powers, [size, 2 * size], axis=1)
        derivatives[rows, :size] = (second - 2 * query * first + query**2 * zeroth) / widths**2
        derivatives[rows, size] = -(ridge * lever * slope).sum(axis=1)

    visit_shares(visit, queries, points, sample.weights, widths, own=own, n_jobs=n_jobs)
    return fits, derivatives
