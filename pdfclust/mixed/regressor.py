"""Conditional means, distribution functions and quantiles from a joint density."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from .._base.arrays import Floats, TableLike
from .._base.checks import check_choice, check_query_rows, check_training_rows, whole_fit
from .._base.columns import Column, DiscreteFeatures
from .._base.rounding import without_float_noise
from .._base.seeds import Seed
from ..density.bandwidth import robust_reference
from ..density.grid import check_fractions
from .conditional import ConditionalEstimator, check_response
from .response import cells_for, kernel_masses

# Cell probabilities held at a time: 8 MB.
_MASSES_HELD = 2**20
# A running sum of probabilities may fall this far short of a level that it reaches exactly.
_ROUNDING = 1e-12


class DensityRegressor(RegressorMixin, ConditionalEstimator):
    """The conditional distribution of a continuous or discrete response, from a joint density.

    Parameters
    ----------
    estimator : estimator with `fit` and `score_samples`, optional
        A continuous density, such as `VineKDE`, to fit to jittered rows. The default is a Gaussian
        kernel estimate with the noise integrated out, whose bandwidths maximise the leave-one-out
        likelihood of the response and so smooth irrelevant columns away.
    discrete_features : "from_dtype", None, list or dict, default="from_dtype"
        As in `JitteredDensity`.
    random_state : int, Generator, RandomState or None, default=0
    discrete_response : "auto" or bool, default="auto"
        Whether the response is an integer. "auto" says so if all its training values are whole.
    theta, nu, n_jitters
        As in `JitteredDensity`. The jitters' conditional distributions are averaged.
    n_jobs : int, optional
        Threads of the default estimate; all cores by default.

    Attributes
    ----------
    discrete_response_ : bool
    cells_ : Cells
        The few hundred intervals, or the integers, on which distributions are worked out.
    bandwidth_ : ndarray of shape (n_columns,)
        Of the default estimate.
    estimators_ : list
        The fits of a given `estimator`, one per jitter. Each is read once per query and cell.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(0, 10, size=(1000, 1))
    >>> model = DensityRegressor().fit(X, rng.poisson(X[:, 0]))
    >>> model.predict([[2], [8]]).round()
    array([2., 8.])
    >>> model.predict_quantile([[2], [8]], [0.1, 0.9])
    array([[ 0.,  4.],
           [ 4., 12.]])
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        discrete_features: DiscreteFeatures = "from_dtype",
        random_state: Seed = 0,
        *,
        discrete_response: str | bool = "auto",
        theta: float = 0.0,
        nu: float = 5,
        n_jitters: int = 5,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.discrete_features = discrete_features
        self.random_state = random_state
        self.discrete_response = discrete_response
        self.theta = theta
        self.nu = nu
        self.n_jitters = n_jitters
        self.n_jobs = n_jobs

    @whole_fit
    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the joint density.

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
        check_choice("discrete_response", self.discrete_response, ("auto", True, False))
        values, weights = check_training_rows(self, X, self.discrete_features, sample_weight)
        y = check_response(self, y, len(values))
        values = values[weights > 0]
        y = y[weights > 0]
        weights = weights[weights > 0]
        y = without_float_noise(y[:, None])[:, 0]
        is_whole = bool((y == np.rint(y)).all())
        self.discrete_response_ = is_whole and self.discrete_response is not False
        if self.discrete_response is True and not self.discrete_response_:
            raise ValueError(f"discrete_response is True, but y holds {y[y != np.rint(y)][0]}.")
        if not self.discrete_response_ and y.min() == y.max():
            raise ValueError(f"y has no spread: it is always {y[0]} (n_samples={len(y)}).")
        response = Column("y", "integer" if self.discrete_response_ else "continuous")
        self._fit_joint(values, y, response, weights)
        if self.estimator is None:
            bandwidth = self.kernel_.bandwidth[-1]
        else:
            bandwidth = robust_reference(y[:, None], weights)[0]
        self.cells_ = cells_for(y, weights, bandwidth, self.discrete_response_)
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
        values = check_query_rows(self, X)
        if self.estimator is None:
            return self.kernel_.average(values, self.kernel_.values[:, -1:], self.n_jobs)[:, 0]
        return self._summarise(values, lambda rows, masses: masses @ self.cells_.middles)

    def predict_cdf(self, X: TableLike, y: ArrayLike) -> Floats:
        """The conditional probability that the response is at most `y`.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_queries, n_columns)
        y : float, or array-like of shape (n_queries,), (n_queries, n_values) or (1, n_values)
            One value for all rows, one for each row, or several for each or for all.

        Returns
        -------
        ndarray of shape (n_queries,), or (n_queries, n_values) if `y` has two dimensions
        """
        values = check_query_rows(self, X)
        limits = np.array(y, dtype=np.float64, ndmin=1)
        if limits.ndim > 2 or len(limits) not in (1, len(values)):
            raise ValueError(
                f"y has shape {limits.shape}, but there are {len(values)} rows. To ask every row "
                "about several values, give them the shape (1, n_values)."
            )
        if np.isnan(limits).any():
            raise ValueError("y holds a missing value (NaN).")
        if self.discrete_response_:
            limits = np.floor(limits) + 0.5
        edges = self.cells_.edges
        places = np.interp(limits.reshape(len(limits), -1), edges, np.arange(len(edges)))
        places = np.broadcast_to(places, (len(values), places.shape[1]))

        def cdf(rows: slice, masses: Floats) -> Floats:
            cell = np.minimum(places[rows].astype(np.int64), masses.shape[1] - 1)
            below, inside = _below_and_inside(masses, cell)
            return np.clip(below + (places[rows] - cell) * inside, 0, 1)

        return self._summarise(values, cdf).reshape(len(values), *limits.shape[1:])

    def predict_quantile(self, X: TableLike, q: ArrayLike) -> Floats:
        """The least response at which the conditional distribution function reaches `q`.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_queries, n_columns)
        q : float or array-like of shape (n_levels,)
            Each from 0 to 1.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_levels)
            Whole numbers if the response is discrete. Quantiles never cross.
        """
        values = check_query_rows(self, X)
        levels = check_fractions(q)

        def quantiles(rows: slice, masses: Floats) -> Floats:
            reached = masses.cumsum(axis=1)[:, :-1] + _ROUNDING
            cell = np.column_stack([(reached < level).sum(axis=1) for level in levels.ravel()])
            below, inside = _below_and_inside(masses, cell)
            part = np.clip((levels.ravel() - below) / np.maximum(inside, _ROUNDING), 0, 1)
            low = self.cells_.edges[cell]
            high = self.cells_.edges[cell + 1]
            if self.discrete_response_:
                return low - 0.5 + np.maximum(np.ceil(part * (high - low)), 1)
            return low + part * (high - low)

        return self._summarise(values, quantiles).reshape(len(values), *levels.shape)

    def _summarise(self, values: Floats, summary: Callable[[slice, Floats], Floats]) -> Floats:
        """Apply `summary` to the rows' cell probabilities, a batch at a time."""
        cells = self.cells_
        parts = []
        if self.estimator is None:
            members, spread = kernel_masses(self.kernel_, cells)
        step = max(_MASSES_HELD // (len(cells.middles) * values.shape[1]), 1)
        for rows in (slice(start, start + step) for start in range(0, len(values), step)):
            if self.estimator is None:
                masses = self.kernel_.average(values[rows], members, self.n_jobs) @ spread
            else:
                masses = self._masses(values[rows], cells.middles, cells.sizes, cells.prior)
            parts.append(summary(rows, masses))
        return np.concatenate(parts)


def _below_and_inside(masses: Floats, cell: np.ndarray) -> tuple[Floats, Floats]:
    """For the cells chosen in each row, the probability of those before, and their own."""
    inside = np.take_along_axis(masses, cell, axis=1)
    return np.take_along_axis(masses.cumsum(axis=1), cell, axis=1) - inside, inside
