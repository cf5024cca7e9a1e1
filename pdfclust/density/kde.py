"""The kernel density estimator."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._base.arrays import Bools, Floats, TableLike
from .._base.checks import check_choice, check_number, check_training_rows, whole_fit
from .._base.columns import positions_of
from .._base.rounding import without_float_noise
from .._base.seeds import Seed, as_generator
from ..loglinear.grid import Bins, bins_by_position
from ..loglinear.weights import has_useful_table, shifted_grid_weights
from .bandwidth import adaptive_factors, check_bandwidth, normal_reference
from .base import DensityEstimator, varying_columns
from .bounds import MOST_IMAGES, Mirrors, check_bounds, fold, kernel_reach
from .grid import DensityGrid, Kernels, check_fractions, grid_density
from .grid_plan import plan_grid
from .kernels import KERNELS, in_kernel_widths, log_kernel_sum
from .shape import QUICK, THOROUGH, learn_shape
from .tempering import normal_scores, temper

_RULES = ("auto", "normal_reference", "cv")
# Azzalini's advice: "just use m = 2".
_AUTO_ORDER = 2
# Draws behind a density level: the enclosed probability has a standard error of at most 0.0035.
_LEVEL_DRAWS = 20_000
# Far below that error, and it lets a large sample skip most kernels.
_LEVEL_RTOL = 1e-3


class KDE(DensityEstimator):
    """Kernel density estimate: weighted, log-linear-weighted or adaptive.

    Parameters
    ----------
    bandwidth : {"auto", "normal_reference", "cv"}, float or array-like of shape (n_columns,)
        The kernel's scale, in the units of each column. "auto" learns the kernel's size, tilt and
        local scale by leave-one-out likelihood on a small sample, and "cv" on a larger one.
        "normal_reference" is the plain rule (R's `h.norm`). It and numbers give no tilt.
    bandwidth_scale : float, default=1.0
        Multiplies the bandwidth.
    kernel : {"gaussian", "t7", "epanechnikov"}, default="gaussian"
        "t7" is Student's t with 7 degrees of freedom; "epanechnikov" is 0 beyond one bandwidth.
        Those two are multiplied over the columns, and never tilt.
    adaptivity : "auto" or float from 0 to 1, default="auto"
        "auto" widens the kernels where rows are sparse, if the bandwidth is "auto" or "cv". A
        number is Silverman's alpha: a kernel widens as its pilot density to the power -alpha.
    interaction_order : int, "auto" or None, default=None
        Weight the rows by a log-linear model of this order (see `cell_weights`). "auto" is 2
        where the columns make a useful table, and applies the weights only as far as they help.
    rtol : float from 0 to 1, default=0.0
        Largest relative error of a density. 1e-3 is several times faster on large samples. An
        adaptive estimate's pilot has the same tolerance.
    bounds : dict, optional
        From a column to its (low, high), with None for no bound, as in {"income": (0, None)}.
        Mass beyond a bound is reflected back.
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
        Under the Gaussian kernel, its standard deviation in each column.
    shape_ : ndarray of shape (n_columns, n_columns) or None
        The Cholesky factor of the kernel's correlation matrix, if it tilts.
    centres_ : ndarray of shape (n_centres, n_columns)
        The training rows of positive weight.
    weights_ : ndarray of shape (n_centres,)
        Sample weight times cell weight, summing to 1.
    factors_ : ndarray of shape (n_centres,) or None
        Each row's multiple of the bandwidth, if the estimate is adaptive.
    interaction_order_ : int or None
        The order that was used.
    cell_power_ : float or None
        From 0 to 1: how far `interaction_order="auto"` applied the cell weights.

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

    factors_: Floats | None

    def __init__(
        self,
        bandwidth: str | ArrayLike = "auto",
        bandwidth_scale: float = 1.0,
        kernel: str = "gaussian",
        adaptivity: float | str = "auto",
        interaction_order: int | str | None = None,
        rtol: float = 0.0,
        *,
        bounds: Mapping[Any, Sequence[float | None]] | None = None,
        solver: str = "ipf",
        bins: Bins = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.bandwidth_scale = bandwidth_scale
        self.kernel = kernel
        self.adaptivity = adaptivity
        self.interaction_order = interaction_order
        self.rtol = rtol
        self.bounds = bounds
        self.solver = solver
        self.bins = bins
        self.random_state = random_state
        self.n_jobs = n_jobs

    @whole_fit
    def fit(self, X: TableLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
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
        return self._fit(X, sample_weight, None)

    def _fit(self, X: TableLike, sample_weight: ArrayLike | None, is_aligned: Bools | None) -> Self:
        """`fit`, with no tilt in the columns that are `is_aligned`."""
        check_choice("kernel", self.kernel, tuple(KERNELS))
        check_number("bandwidth_scale", self.bandwidth_scale, np.finfo(float).tiny)
        if self.adaptivity != "auto":
            check_number("adaptivity", self.adaptivity, 0, 1)
        check_number("rtol", self.rtol, 0, 1)
        values, weights = check_training_rows(self, X, None, sample_weight)
        if sample_weight is None:
            values = values.copy()
        else:
            values = values[weights > 0]
            weights = weights[weights > 0]
        self._ends = check_bounds(self.bounds, self.columns_, values)
        self._reach: Floats | None = None
        self.centres_ = values
        self._choose_kernel(weights, is_aligned)
        weights = weights * self._weigh_cells(weights)
        self.weights_ = weights / weights.sum()
        if self.adaptivity not in ("auto", 0):
            self._find_reach()
            pilot = self._log_density(values)
            self.factors_ = adaptive_factors(pilot, self.weights_, float(self.adaptivity))
        self._find_reach()
        return self

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> Floats:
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
        if self.shape_ is not None:
            noise = noise @ self.shape_.T
        if self.factors_ is not None:
            noise *= self.factors_[rows, None]
        draws = self.centres_[rows] + noise * self.bandwidth_
        return draws if self._ends is None else fold(draws, self._ends)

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
            The ends of each axis; by default a little beyond the data, less a few remote rows, and
            within any bounds.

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
        rows = np.eye(len(chosen)) if self.shape_ is None else self.shape_[chosen]
        correlation = float(rows[0] @ rows[1]) if len(chosen) == 2 else 0.0
        bandwidth = self.bandwidth_[chosen]
        kernels = Kernels(
            centres, self.weights_, self.factors_, bandwidth, correlation, self.kernel
        )
        bounds = None if self._ends is None else self._ends[chosen]
        ends, sizes = plan_grid(kernels, n_points, limits, bounds)
        unbounded = partial(grid_density, kernels, n_points=sizes)
        if bounds is None or self._reach is None:
            return unbounded(ends)
        return Mirrors(bounds, self._reach[chosen]).grid(ends, unbounded)

    def _log_density(self, values: Floats, rtol: float | None = None) -> Floats:
        unbounded = partial(
            log_kernel_sum,
            centres=self.centres_,
            weights=self.weights_,
            bandwidth=self.bandwidth_,
            kernel=self.kernel,
            factors=self.factors_,
            shape=self.shape_,
            rtol=self.rtol if rtol is None else rtol,
            n_jobs=self.n_jobs,
        )
        if self._ends is None or self._reach is None:
            return unbounded(values)
        return Mirrors(self._ends, self._reach).log_density(values, unbounded)

    def _choose_kernel(self, weights: Floats, is_aligned: Bools | None) -> None:
        self.shape_: Floats | None = None
        self.factors_ = None
        if not (isinstance(self.bandwidth, str) and self.bandwidth in _RULES):
            given = check_bandwidth(self.bandwidth, self.n_features_in_, _RULES)
            self.bandwidth_ = self.bandwidth_scale * given
            return
        values = without_float_noise(self.centres_)
        varies = varying_columns(values, self.columns_, " Give the bandwidth as a number.")
        values = values if varies.all() else values[:, varies]
        bandwidth = np.ones(len(varies))
        if self.bandwidth == "normal_reference":
            bandwidth[varies] = normal_reference(values, weights)
        else:
            stays = np.full(len(varies), self.kernel != "gaussian")
            stays = (stays if is_aligned is None else stays | is_aligned)[varies]
            effort = QUICK if self.bandwidth == "auto" else THOROUGH
            # In a constant column, a wider kernel would only be a lower one.
            adapts = self.adaptivity == "auto" and bool(varies.all())
            ends = None if self._ends is None else self._ends[varies]
            root, self.factors_ = learn_shape(
                values, weights, stays, ends, effort, adapts, self.n_jobs
            )
            widths = np.hypot.reduce(root, axis=1)
            bandwidth[varies] = KERNELS[self.kernel].width * widths
            if np.count_nonzero(~stays) > 1:
                self.shape_ = np.eye(len(varies))
                self.shape_[np.ix_(varies, varies)] = root / widths[:, None]
        self.bandwidth_ = self.bandwidth_scale * bandwidth

    def _weigh_cells(self, weights: Floats) -> Floats | float:
        self.interaction_order_ = self._choose_order(self.centres_, weights)
        self.cell_power_: float | None = None
        if self.interaction_order_ is None:
            return 1.0
        is_tempered = self.interaction_order == "auto"
        is_ranked = is_tempered and self.bins is None  # given cuts are in the columns' own units
        cell_weights = shifted_grid_weights(
            normal_scores(self.centres_, weights) if is_ranked else self.centres_,
            weights,
            self.interaction_order_,
            bins=bins_by_position(self.bins, self.columns_),
            solver=self.solver,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        if is_tempered:
            widths = self.bandwidth_ / KERNELS[self.kernel].width
            points, _ = in_kernel_widths(self.centres_, self.centres_, widths, self.shape_)
            cell_weights, self.cell_power_ = temper(
                cell_weights, points, weights, self.factors_, self.n_jobs
            )
        return cell_weights

    def _find_reach(self) -> None:
        """Find how far beyond the bounds the kernels put any mass."""
        if self._ends is None:
            return
        factors = np.ones(1) if self.factors_ is None else self.factors_
        kernels = self.centres_, self.weights_, self.bandwidth_, factors, KERNELS[self.kernel]
        self._reach = kernel_reach(self._ends, *kernels)
        if Mirrors(self._ends, self._reach).most_images > MOST_IMAGES:
            raise ValueError(
                f"Each bound that has rows near it doubles the time of a density, and these pass "
                f"the limit of {MOST_IMAGES:,} times. Give bounds for fewer columns."
            )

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
        if len(chosen) not in (1, 2) or len(set(chosen)) < len(chosen):
            raise ValueError(f"A grid takes one or two different columns, not {keys}.")
        return chosen
