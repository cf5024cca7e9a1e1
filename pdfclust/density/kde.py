"""The kernel density estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._base.arrays import Floats
from .._base.checks import check_choice, check_number, check_training_rows, whole_fit
from .._base.columns import positions_of
from .._base.rounding import without_float_noise
from .._base.seeds import as_generator
from ..loglinear.grid import bins_by_position
from ..loglinear.weights import has_useful_table, shifted_grid_weights
from .bandwidth import adaptive_factors, check_bandwidth, normal_reference, robust_reference
from .base import DensityEstimator, varying_columns
from .cross_validation import likelihood_bandwidth
from .grid import DensityGrid, check_fractions, enough_points, grid_density, usual_limits
from .kernels import KERNELS, log_kernel_sum

_RULES = ("auto", "normal_reference", "cv")
# Azzalini's advice: "just use m = 2".
_AUTO_ORDER = 2
# Draws behind a density level: the enclosed probability has a standard error of at most 0.0035.
_LEVEL_DRAWS = 20_000
# Far below that error, and it lets a large sample skip most kernels.
_LEVEL_RTOL = 1e-3
# Points per axis of a 1-D and a 2-D grid: about one per pixel or two of a usual plot.
_GRID_POINTS = {1: 1024, 2: 256}
# Gaussian bandwidths beyond the data, where the outermost kernel is down to 0.03% of its peak.
_GRID_MARGIN = 4.0


class KDE(DensityEstimator):
    """Kernel density estimate: weighted, log-linear-weighted or adaptive.

    Parameters
    ----------
    bandwidth : {"auto", "normal_reference", "cv"}, float or array-like of shape (n_columns,)
        The kernel's scale, in the units of each column. "auto" is the normal reference made
        robust to outliers, rounding and the scale of the weights; "normal_reference" is the plain
        rule (R's `h.norm`); "cv" maximises the leave-one-out likelihood.
    bandwidth_scale : float, default=1.0
        Multiplies the bandwidth.
    kernel : {"gaussian", "t7", "epanechnikov"}, default="gaussian"
        Multiplied over the columns. "t7" is Student's t with 7 degrees of freedom;
        "epanechnikov" is 0 beyond one bandwidth. "auto" and "cv" allow for the kernel's shape.
    adaptivity : float from 0 to 1, default=0.0
        Silverman's alpha: a row's kernel widens as its pilot density to the power -alpha.
    interaction_order : int, "auto" or None, default=None
        Weight the rows by a log-linear model of this order (see `cell_weights`). "auto" is 2
        where the columns make a useful table, and None otherwise.
    rtol : float from 0 to 1, default=0.0
        Largest relative error of a density. 1e-3 is several times faster on large samples. An
        adaptive estimate's pilot has the same tolerance.
    solver : {"ipf", "glm"}, default="ipf"
        How the log-linear model is fitted.
    bins : int, list or dict, optional
        The cells of that model, as in `frequency_table`.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the cell weights, `sample` and `log_density_levels`.
    n_jobs : int, optional
        Threads; all cores by default.

    Attributes
    ----------
    bandwidth_ : ndarray of shape (n_columns,)
    centres_ : ndarray of shape (n_centres, n_columns)
        The training rows of positive weight.
    weights_ : ndarray of shape (n_centres,)
        Sample weight times cell weight, summing to 1.
    factors_ : ndarray of shape (n_centres,) or None
        Each row's multiple of the bandwidth, if the estimate is adaptive.
    interaction_order_ : int or None
        The order that was used.

    Notes
    -----
    Scoring takes time in proportion to queries times training rows, and refuses more than 2.5e11
    such pairs in a call (ten times that with `rtol`). Memory is linear in each.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> kde = KDE().fit(X)
    >>> np.exp(kde.score_samples([[0, 0], [2, 0]])).round(2)
    array([0.14, 0.02])
    >>> kde.sample(3).shape
    (3, 2)
    """

    def __init__(
        self,
        bandwidth: str | ArrayLike = "auto",
        bandwidth_scale: float = 1.0,
        kernel: str = "gaussian",
        adaptivity: float = 0.0,
        interaction_order: int | str | None = None,
        rtol: float = 0.0,
        *,
        solver: str = "ipf",
        bins: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.bandwidth_scale = bandwidth_scale
        self.kernel = kernel
        self.adaptivity = adaptivity
        self.interaction_order = interaction_order
        self.rtol = rtol
        self.solver = solver
        self.bins = bins
        self.random_state = random_state
        self.n_jobs = n_jobs

    @whole_fit
    def fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Choose the bandwidths and the weights of the rows.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
            Continuous columns. `JitteredDensity` takes discrete ones too.
        y : ignored
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        self
        """
        check_choice("kernel", self.kernel, tuple(KERNELS))
        check_number("bandwidth_scale", self.bandwidth_scale, np.finfo(float).tiny)
        check_number("adaptivity", self.adaptivity, 0, 1)
        check_number("rtol", self.rtol, 0, 1)
        values, weights = check_training_rows(self, X, None, sample_weight)
        if sample_weight is None:
            values = values.copy()
        else:
            values, weights = values[weights > 0], weights[weights > 0]
        self.bandwidth_ = self.bandwidth_scale * self._choose_bandwidth(values, weights)
        self.interaction_order_ = self._choose_order(values, weights)
        if self.interaction_order_ is not None:
            weights *= shifted_grid_weights(
                values,
                weights,
                self.interaction_order_,
                bins=bins_by_position(self.bins, self.columns_),
                solver=self.solver,
                random_state=self.random_state,
                n_jobs=self.n_jobs,
            )
        weights /= weights.sum()
        self.centres_, self.weights_ = values, weights
        self.factors_: Floats | None = None
        if self.adaptivity:
            self.factors_ = adaptive_factors(self._log_density(values), weights, self.adaptivity)
        return self

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Draw from the estimate.

        Parameters
        ----------
        n_samples : int, default=1
        random_state : int, Generator or RandomState, optional
            By default the estimator's own, so that two calls give the same draws.

        Returns
        -------
        ndarray of shape (n_samples, n_columns)
        """
        check_is_fitted(self)
        check_number("n_samples", n_samples, 0, integer=True)
        random = as_generator(self.random_state if random_state is None else random_state)
        rows = random.choice(len(self.centres_), n_samples, p=self.weights_)
        noise = KERNELS[self.kernel].draw(random, (n_samples, self.n_features_in_))
        if self.factors_ is not None:
            noise *= self.factors_[rows, None]
        return self.centres_[rows] + noise * self.bandwidth_

    def log_density_levels(self, probabilities: ArrayLike) -> Floats:
        """The levels of the highest-density regions that hold the given probabilities.

        A row is in the region of probability p if its `score_samples` is at least the level of p.
        Levels are quantiles of the density at 20,000 draws from the estimate.

        Parameters
        ----------
        probabilities : float or array-like of shape (n_levels,)

        Returns
        -------
        ndarray of the shape of `probabilities`

        Examples
        --------
        >>> kde = KDE().fit(np.random.default_rng(0).normal(size=(500, 1)))
        >>> kde.score_samples([[1.5], [3.0]]) >= kde.log_density_levels(0.95)
        array([ True, False])
        """
        fractions = check_fractions(probabilities)
        return np.quantile(self._log_density(self.sample(_LEVEL_DRAWS), _LEVEL_RTOL), 1 - fractions)

    def grid(
        self,
        columns: int | str | Sequence[int | str] | None = None,
        n_points: int | Sequence[int] | None = None,
        limits: ArrayLike | None = None,
    ) -> DensityGrid:
        """The marginal density of one or two columns on a regular grid, for plots.

        The rows are binned, so time is linear in their number. The result is close to exact while
        the grid's step is below half a bandwidth.

        Parameters
        ----------
        columns : name or position, or one or two of them, optional
            All columns by default.
        n_points : int or one per column, optional
            By default 1024 for one column and 256 for two, or more if those are too coarse.
        limits : array-like of shape (n_chosen, 2), optional
            The ends of each axis; by default a little beyond the data, less a few remote rows.

        Returns
        -------
        DensityGrid
            With `axes`, `density` and `density_levels(probabilities)`.

        Examples
        --------
        >>> kde = KDE().fit(np.random.default_rng(0).normal(size=(500, 3)))
        >>> grid = kde.grid([0, 2], n_points=100)
        >>> grid.density.shape, grid.density_levels([0.5, 0.9]).round(2)
        ((100, 100), array([0.07, 0.01]))
        """
        check_is_fitted(self)
        chosen = self._grid_columns(columns)
        is_whole = chosen == list(range(self.n_features_in_))
        centres = self.centres_ if is_whole else self.centres_.take(chosen, axis=1)
        sizes = np.asarray(_GRID_POINTS[len(chosen)] if n_points is None else n_points)
        if sizes.dtype.kind not in "iu" or sizes.size not in (1, len(chosen)) or sizes.min() < 2:
            raise ValueError(f"n_points must be integers of at least 2, not {n_points!r}.")
        sizes = np.full(len(chosen), sizes, dtype=np.int64)
        bandwidth, shape = self.bandwidth_[chosen], KERNELS[self.kernel]
        if limits is None:
            margin = min(_GRID_MARGIN / shape.width, shape.reach) * bandwidth
            resolved = (sizes - 1) * bandwidth / shape.width
            ends = usual_limits(centres, self.weights_, resolved) + np.outer(margin, [-1, 1])
            if n_points is None:
                sizes = enough_points(sizes, np.ptp(ends, axis=1) * shape.width / bandwidth)
        else:
            ends = np.array(limits, dtype=np.float64, ndmin=2)
            is_valid = ends.shape == (len(chosen), 2) and np.isfinite(ends).all()
            if not (is_valid and (ends[:, 0] < ends[:, 1]).all()):
                raise ValueError(f"limits must be one (low, high) per column, not {limits!r}.")
        return grid_density(
            centres, self.weights_, bandwidth, self.factors_, self.kernel, ends, sizes
        )

    def _log_density(self, values: Floats, rtol: float | None = None) -> Floats:
        return log_kernel_sum(
            values,
            self.centres_,
            self.weights_,
            self.bandwidth_,
            kernel=self.kernel,
            factors=self.factors_,
            rtol=self.rtol if rtol is None else rtol,
            n_jobs=self.n_jobs,
        )

    def _choose_bandwidth(self, values: Floats, weights: Floats) -> Floats:
        if not (isinstance(self.bandwidth, str) and self.bandwidth in _RULES):
            return check_bandwidth(self.bandwidth, values.shape[1], _RULES)
        values = without_float_noise(values)
        varies = varying_columns(values, self.columns_, " Give the bandwidth as a number.")
        values = values if varies.all() else values[:, varies]
        bandwidth, width = np.ones(len(varies)), KERNELS[self.kernel].width
        if self.bandwidth == "normal_reference":
            bandwidth[varies] = normal_reference(values, weights)
        elif self.bandwidth == "auto":
            bandwidth[varies] = width * robust_reference(values, weights)
        else:
            bandwidth[varies] = width * likelihood_bandwidth(values, weights, self.n_jobs)
        return bandwidth

    def _choose_order(self, values: Floats, weights: Floats) -> int | None:
        if not isinstance(self.interaction_order, str):
            return self.interaction_order
        if self.interaction_order != "auto":
            raise ValueError(
                f'interaction_order must be an integer, "auto" or None, not '
                f"{self.interaction_order!r}."
            )
        return _AUTO_ORDER if has_useful_table(values, weights, _AUTO_ORDER) else None

    def _grid_columns(self, columns: Any) -> list[int]:
        keys = [column.label for column in self.columns_] if columns is None else columns
        chosen = positions_of(keys, self.columns_, "columns")
        if len(chosen) not in _GRID_POINTS or len(set(chosen)) < len(chosen):
            raise ValueError(f"A grid takes one or two different columns, not {keys}.")
        return chosen
