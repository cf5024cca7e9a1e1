"""A density from kernel margins and a simplified vine of nonparametric pair copulas."""

import math
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.utils.validation import check_is_fitted
lazy from pyvinecopulib import FitControlsVinecop, Vinecop
lazy from pyvinecopulib.families import tll
lazy from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from .._base.arrays import Floats, TableLike
from .._base.checks import check_number, check_training_rows, whole_fit
from .._base.compiled import jit_vectorised, plain
from .._base.moments import deviation, quantiles
from .._base.rounding import without_float_noise
from .._base.seeds import Seed, as_generator
from .._base.threads import run_chunks, thread_count
from .._base.weights import effective_size
from .bandwidth import as_observations
from .base import DensityEstimator, varying_columns
from .kernels import KERNELS
from .margin import fit_margin

#: Choosing a tree can take a test of every pair of columns.
MAX_COLUMNS = 500
# By default a vine has no more trees than this many tests allow: all of them up to 100 columns.
_MAX_TESTS = 500_000
# A pair is modelled if its rank correlation passes a test at this level.
_TEST_LEVEL = 0.05
# A needless pair costs about 20 / n in log density. On wide tables the level is lowered, to keep
# the expected number of those within this many per row.
_FALSE_PAIRS_PER_ROW = 0.02
# The eight curved patterns are tested at this fraction of the level each, to add few false pairs.
_CURVED_SHARE = 0.05
# Beyond this correlation a pair's ridge is narrower than a step of the copula's 30 x 30 grid.
_RIDGE_CORRELATION = 0.95
# Values are pulled in to these quantiles first, so that one remote row makes no ridge.
_CLIP_FRACTIONS = (0.02, 0.98)
# A residual below this fraction of its column's spread is rounding error.
_ROUNDING = 1e-6
# pyvinecopulib's rule suits one pair alone; in a vine the errors of many pairs add up.
_COPULA_SMOOTHING = 2.0
# With fewer distinct rows a pair copula cannot be estimated, and columns count as independent.
_FEWEST_ROWS = 10
# Arithmetic steps to evaluate one pair copula at one row, roughly.
_PAIR_COST = 500


class VineKDE(DensityEstimator):
    """Vine copula density with kernel margins and nonparametric pair copulas.

    The joint density is a product of one- and two-dimensional estimates, so its error does not
    grow with the number of columns as a `KDE`'s does. It assumes that the dependence within a
    pair does not vary with the columns that the pair is conditioned on. Needs `pyvinecopulib`.

    Parameters
    ----------
    threshold : "auto" or float from 0 to 1, default="auto"
        Pairs whose dependence, on the scale of a rank correlation, is weaker count as independent.
        "auto" is a 5% test of independence, stricter where pairs are many and rows are few.
    max_trees : int, optional
        Truncate the vine after this many trees. By default it is whole up to 100 columns, and
        then ever shorter: 25 trees at 200 columns, and 4 at 500.
    bandwidth_scale : float, default=1.0
        Multiplies the bandwidths of the margins and of the pair copulas.
    n_jobs : int, optional
        Threads; all cores by default.

    Attributes
    ----------
    shear_ : ndarray of shape (n_varying, n_varying)
        The vine models `(X - origin_) @ shear_`, in which a column that nearly repeats another
        is replaced by its residual. The determinant is 1.
    origin_ : ndarray of shape (n_columns,)
    margins_ : list
        One per column that is not constant.
    copula_ : pyvinecopulib.Vinecop
    threshold_ : float

    Notes
    -----
    Time is linear in the rows and at least quadratic in the columns, of which it takes up to 500.
    The method is that of Nagler and Czado (2016), as Nagler's continuous convolution paper uses it.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=1)
    >>> vine = VineKDE().fit(X)
    >>> along, across = vine.score_samples([[1, 2, 2, 2], [1, -2, 2, -2]])
    >>> bool(along > across > -np.inf)
    True
    """

    def __init__(
        self,
        threshold: str | float = "auto",
        max_trees: int | None = None,
        bandwidth_scale: float = 1.0,
        n_jobs: int | None = None,
    ) -> None:
        self.threshold = threshold
        self.max_trees = max_trees
        self.bandwidth_scale = bandwidth_scale
        self.n_jobs = n_jobs

    @whole_fit
    def fit(self, X: TableLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Estimate the margins, then the vine.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
            Continuous columns. Wrap the estimator in `JitteredDensity` for discrete ones.
        y : ignored
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        self
        """
        self._check_settings()
        values, weights = check_training_rows(self, X, None, sample_weight)
        if values.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"VineKDE takes up to {MAX_COLUMNS} columns, not {values.shape[1]}: it models "
                "every pair. Choose fewer columns, or use KDE."
            )
        values, counts = as_observations(without_float_noise(values), weights)
        self.varies_ = varying_columns(values, self.columns_)
        self.origin_ = np.array([quantiles(column, counts, 0.5) for column in values.T])
        centred = (values - self.origin_)[:, self.varies_]
        self.shear_ = _shear_ridges(centred, counts)
        sheared = centred @ self.shear_
        self.margins_ = [fit_margin(column, counts, self.bandwidth_scale) for column in sheared.T]
        self.copula_ = self._fit_copula(self._uniforms(sheared), counts)
        return self

    def sample(self, n_samples: int = 1, random_state: Seed = 0) -> Floats:
        """Draw from the estimate.

        Parameters
        ----------
        n_samples : int, default=1
        random_state : int, Generator, RandomState or None, default=0

        Returns
        -------
        ndarray of shape (n_samples, n_columns)
        """
        check_is_fitted(self)
        check_number("n_samples", n_samples, 1, integer=True)
        random = as_generator(random_state)
        uniforms = self.copula_.inverse_rosenblatt(random.random((n_samples, len(self.margins_))))
        sheared = np.array([m.ppf(u) for m, u in zip(self.margins_, uniforms.T, strict=True)])
        rows = random.standard_normal((n_samples, self.n_features_in_))
        rows[:, self.varies_] = sheared.T @ np.linalg.inv(self.shear_)
        return rows + self.origin_

    def _log_density(self, values: Floats) -> Floats:
        result = np.empty(len(values))

        def work(start: int, stop: int) -> None:
            centred = values[start:stop] - self.origin_
            sheared = centred[:, self.varies_] @ self.shear_
            fixed = centred[:, ~self.varies_]
            result[start:stop] = (
                self.copula_.logpdf(self._uniforms(sheared))
                + sum(m.log_pdf(x) for m, x in zip(self.margins_, sheared.T, strict=True))
                + (KERNELS["gaussian"].log_peak - fixed**2 / 2).sum(axis=1)
            )

        # A call has a cost per pair as well as per row, so many columns must not shrink the chunks.
        run_chunks(work, len(values), _PAIR_COST * len(self.margins_), self.n_jobs, "Scoring")
        return result

    def _uniforms(self, sheared: Floats) -> Floats:
        uniforms = [m.cdf(x) for m, x in zip(self.margins_, sheared.T, strict=True)]
        return np.clip(uniforms, 0, 1).T

    def _fit_copula(self, uniforms: Floats, counts: Floats) -> Any:
        n_rows, n_columns = uniforms.shape
        n_pairs = max(math.comb(n_columns, 2), 1)
        error = effective_size(counts) ** -0.5
        level = min(_TEST_LEVEL, _FALSE_PAIRS_PER_ROW * n_rows / n_pairs)
        monotone, curved = -special.ndtri(np.array([1, _CURVED_SHARE]) * level / 2) * error
        self.threshold_ = float(min(monotone, 1) if self.threshold == "auto" else self.threshold)
        if n_rows < _FEWEST_ROWS or n_columns == 1:
            return Vinecop.from_dimension(n_columns)
        controls = FitControlsVinecop(
            # Parametric families cannot follow the steps of a jittered column (Nagler, section 6).
            family_set=[tll],
            nonparametric_method="quadratic",
            nonparametric_mult=_COPULA_SMOOTHING * self.bandwidth_scale,
            trunc_lvl=self.max_trees or _MAX_TESTS // n_pairs,
            tree_criterion="custom",
            threshold=self.threshold_,
            weights=counts if counts.min() < counts.max() else np.empty(0),
            num_threads=thread_count(self.n_jobs),
        )
        controls.tree_criterion_function = partial(_dependence, counts, curved)
        return Vinecop.from_data(uniforms, controls)

    def _check_settings(self) -> None:
        if not (isinstance(self.threshold, str) and self.threshold == "auto"):
            check_number("threshold", self.threshold, 0, 1)
        if self.max_trees is not None:
            check_number("max_trees", self.max_trees, 1, integer=True)
        check_number("bandwidth_scale", self.bandwidth_scale, np.finfo(float).tiny)
        try:
            import pyvinecopulib  # noqa: F401
        except ImportError as error:
            message = "VineKDE needs the extra 'vine'. Install it with: pip install pyvinecopulib"
            raise ImportError(message) from error


def _dependence(counts: Floats, curved_limit: float, pair: Floats, _weights: Floats) -> float:
    """Rank correlation, raised by any clear correlation between polynomials of the two columns.

    Kendall's tau, the usual choice, is 0 for a U shape or a ring, which would go unmodelled.
    """
    correlations = _polynomial_correlations(plain(pair.T), counts)
    curved = correlations[1:][np.abs(correlations[1:]) > curved_limit]
    return float(min(np.sqrt(correlations[0] ** 2 + curved @ curved), 1))


@jit_vectorised
def _polynomial_correlations(pair: Floats, counts: Floats) -> Floats:
    """Between the Legendre polynomials of degrees 1 to 3 in two uniform columns; linear first."""
    terms = np.empty((6, len(counts)))
    total = counts.sum()
    for side in range(2):
        for row in range(len(counts)):
            x = 2 * pair[side, row] - 1
            terms[3 * side, row] = x
            terms[3 * side + 1, row] = x * x
            terms[3 * side + 2, row] = (5 * x * x - 3) * x
    for term in terms:
        term -= (term * counts).sum() / total
        term /= np.sqrt((term * term * counts).sum()) + 1e-12
    correlations = np.zeros(9)
    for k in range(9):
        left = terms[k // 3]
        right = terms[3 + k % 3]
        moment = 0.0
        for row in range(len(counts)):
            moment += left[row] * right[row] * counts[row]
        correlations[k] = moment
    return correlations


def _shear_ridges(centred: Floats, counts: Floats) -> Floats:
    """The matrix that replaces near-copies of a column by their residuals, along a tree."""
    spread = deviation(centred, counts)
    scaled = centred / spread
    limits = np.array([quantiles(column, counts, _CLIP_FRACTIONS) for column in scaled.T]).T
    clipped = np.clip(scaled, *limits)
    clipped -= np.average(clipped, axis=0, weights=counts)
    products = clipped.T * counts @ clipped
    sizes = np.sqrt(np.diag(products)) + np.finfo(float).eps
    strength = np.abs(products) / np.outer(sizes, sizes)
    root = int(strength.sum(axis=0).argmax())
    order, parents = breadth_first_order(minimum_spanning_tree(2 - strength), root, directed=False)
    shear = np.eye(len(spread))
    for child in order[1:] if len(centred) >= _FEWEST_ROWS else ():
        parent = parents[child]
        if strength[parent, child] > _RIDGE_CORRELATION:
            slope = products[parent, child] / products[parent, parent]
            if np.ptp(scaled[:, child] - slope * scaled[:, parent]) > _ROUNDING:
                shear[parent, child] = -slope * (spread[child] / spread[parent])
    return shear
