"""Local linear regression on mixed columns, with least-squares cross-validation."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from .._base.arrays import Floats, TableLike
from .._base.checks import check_query_rows, check_training_rows, whole_fit
from .._base.columns import Column, DiscreteFeatures
from .._base.rounding import without_float_noise
from .._base.rows import distinct_rows
from .._base.seeds import Seed
from .._base.weights import as_frequencies
from ..density import cross_validation as cv
from ..density.bandwidth import check_bandwidth
from .conditional import check_response
from .dummies import coded_bandwidth, dummy_code, owners
from .lattice import search_bounds, undo_thinning
from .noise import check_jitter_settings, jittered_samples
from .planes import ROUNDING, Terms, fit_planes, prepare_sample

#: Every query solves a linear system, built from moments of all pairs of the coded columns.
MAX_COLUMNS = 64
# The penalty on a slope, in rows one spread from the query: first, least and greatest in a search.
# The least, which also goes with a given bandwidth, only keeps a sparse neighbourhood solvable.
_PENALTY = 1.0
_LEAST_PENALTY = 1e-6
_GREATEST_PENALTY = 1e4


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
        random_state: Seed = 0,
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
    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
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
        self.samples_ = [prepare_sample(rows, counts) for rows, counts in tables]
        if isinstance(self.bandwidth, str) and self.bandwidth == "cv":
            self.bandwidth_, self.penalty_ = self._search(joint, weights, *tables[0])
        else:
            self.bandwidth_ = check_bandwidth(self.bandwidth, values.shape[1], ("cv",))
            self.penalty_ = _LEAST_PENALTY
        return self

    def predict(self, X: TableLike) -> Floats:
        """The conditional mean.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_queries, n_columns)

        Returns
        -------
        ndarray of shape (n_queries,)
        """
        points = dummy_code(check_query_rows(self, X), self.columns_)
        widths = coded_bandwidth(self.bandwidth_, self.columns_)
        total = np.zeros(len(points))
        for sample in self.samples_:
            queries = (points - sample.origin) / sample.unit
            local, _ = fit_planes(sample, queries, widths, self.penalty_, None, self.n_jobs)
            total += sample.plane[0] + queries @ sample.plane[1:] + sample.scale * local
        return total / len(self.samples_)

    def _search(
        self, joint: Floats, weights: Floats, rows: Floats, counts: Floats
    ) -> tuple[Floats, float]:
        """Cross-validate on the coded `rows`, within bounds that suit the uncoded `joint` table."""
        columns = self.columns_
        owner = owners(self.columns_)
        is_discrete = np.array([*(column.is_discrete for column in columns), False])
        uncoded = cv.make_folds(joint, weights, is_discrete, cv.FOR_PREDICTION)
        start, lowest, highest = search_bounds(uncoded, columns)
        # The penalty takes the response's place.
        start[-1] = _PENALTY
        lowest[-1] = _LEAST_PENALTY
        highest[-1] = _GREATEST_PENALTY
        is_tied = np.r_[is_discrete[owner] & (self.n_jitters == 0), False]
        folds = cv.make_folds(rows, counts, is_tied, cv.FOR_PREDICTION)
        if len(folds.values) < 2:
            return start[:-1], _PENALTY
        sample = prepare_sample(folds.values, folds.weights)
        own = (folds.held_out, folds.kept)
        queries = sample.points[folds.held_out]
        by_column = np.eye(len(start))[np.r_[owner, -1]]
        terms = Terms.of(sample)

        def criterion(logs: Floats) -> tuple[Floats, Floats]:
            """The normal log likelihood of the errors, at their own mean square."""
            widths = coded_bandwidth(np.exp(logs[:-1]), columns)
            penalty = np.exp(logs[-1])
            local, slopes = fit_planes(sample, queries, widths, penalty, own, self.n_jobs, terms)
            errors = local - sample.residuals[folds.held_out]
            variance = np.average(errors**2, weights=folds.weights[folds.held_out]) + ROUNDING
            scores = np.full(len(errors), -np.log(variance) / 2)
            return scores, -(errors / variance)[:, None] * slopes @ by_column

        best = cv.maximise(criterion, folds, start, lowest, highest, len(columns))
        return undo_thinning(best[:-1], folds, columns), float(best[-1])
