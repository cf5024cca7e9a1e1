"""A density for mixed tables, from any estimator for continuous ones."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

from .._base.arrays import Floats, TableLike
from .._base.checks import check_training_rows, whole_fit
from .._base.columns import Column, DiscreteFeatures
from .._base.rounding import without_float_noise
from .._base.seeds import Seed, as_generator
from ..density.base import DensityEstimator, varying_columns
from ..density.kde import KDE
from .dummies import dummy_code, owners
from .lattice import fit_lattice_kernel
from .noise import check_jitter_settings, jittered_samples
from .support import find_supports, log_discount
from .total import N_POINTS, total_mass


class JitteredDensity(DensityEstimator):
    """Density of discrete and continuous columns, by continuous convolution.

    A continuous estimator is fitted to the training rows with noise added to their discrete
    columns, and is read at the discrete values themselves. The result is a probability in the
    discrete columns and a density in the others, and sums to 1.

    Parameters
    ----------
    estimator : estimator with `fit` and `score_samples`, optional
        Such as `KDE`, `VineKDE` or scikit-learn's `KernelDensity`. The default is a Gaussian
        kernel estimate with the noise integrated out and cross-validated bandwidths; it draws no
        noise, so `theta`, `nu`, `n_jitters` and `random_state` do not affect it.
    discrete_features : "from_dtype", None, list or dict, default="from_dtype"
        By default a DataFrame's dtypes decide and an array is all continuous. A list names the
        discrete columns; a dict maps columns to kinds, or to their levels in order.
    theta, nu : float
        The shape of the noise; see `pdfclust.mixed.noise_distribution`.
    n_jitters : int, default=5
        The number of jittered fits to average.
    random_state : int, Generator, RandomState or None, default=0
    n_jobs : int, optional
        Threads of the default estimate; all cores by default.

    Attributes
    ----------
    bandwidth_ : ndarray of shape (n_columns,)
        Of the default estimate. A discrete column's is in steps between values.
    estimators_ : list
        The fits of a given `estimator`, one per jitter, on dummy-coded columns.

    Notes
    -----
    A nominal level that was not seen in training is placed equally far from all those that were,
    and its density is divided by the number of rows plus 1.

    Examples
    --------
    >>> counts = np.random.default_rng(0).binomial(4, 0.3, size=(2000, 1))
    >>> density = JitteredDensity(discrete_features=[0]).fit(counts)
    >>> np.exp(density.score_samples([[0], [1], [2], [3], [4]])).round(2)
    array([0.24, 0.4 , 0.27, 0.07, 0.01])
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        discrete_features: DiscreteFeatures = "from_dtype",
        theta: float = 0.0,
        nu: float = 5,
        *,
        n_jitters: int = 5,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.discrete_features = discrete_features
        self.theta = theta
        self.nu = nu
        self.n_jitters = n_jitters
        self.random_state = random_state
        self.n_jobs = n_jobs

    @whole_fit
    def fit(self, X: TableLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the estimate.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
        y : ignored
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        self
        """
        check_jitter_settings(self)
        values, weights = check_training_rows(self, X, self.discrete_features, sample_weight)
        if self.estimator is None:
            varying_columns(without_float_noise(values[weights > 0]), self.columns_)
            self.kernel_ = fit_lattice_kernel(
                values, self.columns_, weights, conditional=False, n_jobs=self.n_jobs
            )
            self.bandwidth_ = self.kernel_.shear.marginal(self.kernel_.bandwidth)
            return self
        self.supports_ = find_supports(values, self.columns_, weights)
        self.estimators_ = []
        self.total_ = 0.0
        random = as_generator(self.random_state)
        n_draws = -(-N_POINTS // self.n_jitters)
        for points, counts in jittered_samples(values, self.columns_, weights, self):
            fitted = fit_clone(self.estimator, points, counts, self.columns_)
            self.estimators_.append(fitted)
            self.total_ += total_mass(
                fitted, points, counts, self.columns_, self.supports_, n_draws, random
            )
        if not self.total_ > 0:
            raise ValueError(
                f"{self.estimator!r} has no density at the discrete values. Widen its bandwidth."
            )
        return self

    def _log_density(self, values: Floats) -> Floats:
        if self.estimator is None:
            return self.kernel_.log_density(values, self.n_jobs)
        points = dummy_code(values, self.columns_)
        log_sum = np.full(len(values), -np.inf)
        for fitted in self.estimators_:
            log_sum = np.logaddexp(log_sum, fitted.score_samples(points))
        return log_sum - np.log(self.total_) + log_discount(values, self.supports_)


def fit_clone(
    estimator: BaseEstimator, points: Floats, weights: Floats, columns: tuple[Column, ...]
) -> BaseEstimator:
    """Fit a copy of a user's density estimator, passing it weights only if they differ."""
    if not hasattr(estimator, "score_samples"):
        raise ValueError(f"estimator must be a density with score_samples, not {estimator!r}.")
    are_equal = weights.min() == weights.max()
    if type(estimator) is KDE:
        # Without tilt in the discrete columns, its total over their values is a plain product.
        is_discrete = np.array([column.is_discrete for column in columns])[owners(columns)]
        return clone(estimator)._fit(points, None if are_equal else weights, is_discrete)
    if are_equal:
        return clone(estimator).fit(points)
    if not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(f"{estimator!r} takes no sample_weight, which these weights need.")
    return clone(estimator).fit(points, sample_weight=weights)
