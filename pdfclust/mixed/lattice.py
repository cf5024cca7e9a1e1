"""The default mixed estimate: a Gaussian KDE with the jitter integrated out.

Averaged over all jitters, a Gaussian kernel on a discrete column is very nearly a wider Gaussian
read at the integers. Fitting that one directly leaves no randomness in the result.
"""

from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.columns import Column
from .._base.rounding import without_float_noise
from .._base.rows import distinct_rows
from ..density import cross_validation as cv
from ..density.kernels import KERNELS, log_kernel_sum, visit_shares
from .dummies import coded_bandwidth, dummy_code, owners
from .shear import Shear, learn_shear
from .support import Support, find_supports, log_discount

_GAUSSIAN = KERNELS["gaussian"]
# Discrete bandwidths in steps. The search starts where a neighbouring value has weight 0.14, from
# which it can move either way, and ends where that is 2e-7: the sample frequencies.
_DISCRETE_START = 0.5
_DISCRETE_LEAST = 0.18
# Step in the log bandwidth for the numerical derivative of a kernel's total.
_DERIVATIVE_STEP = 1e-6


class LatticeKernel(NamedTuple):
    """A product kernel estimate over mixed columns, with one bandwidth for each."""

    values: Floats  # distinct rows, sheared
    weights: Floats  # summing to 1
    columns: tuple[Column, ...]
    supports: dict[int, Support]
    bandwidth: Floats  # in the sheared columns
    shear: Shear

    def log_density(self, queries: Floats, n_jobs: int | None) -> Floats:
        """The joint density, in which each row's kernel has total 1 over the supports."""
        log_totals = sum(self.log_totals(j, self.bandwidth[j]) for j in range(len(self.columns)))
        widths = coded_bandwidth(self.bandwidth, self.columns)
        highest = np.min(log_totals)
        log_sums = log_kernel_sum(
            dummy_code(self.shear.applied(queries), self.columns),
            dummy_code(self.values, self.columns),
            self.weights * np.exp(highest - log_totals),
            widths,
            n_jobs=n_jobs,
        )
        log_constant = (np.log(widths) - _GAUSSIAN.log_peak).sum() - highest
        return log_sums + log_constant + log_discount(queries, self.supports)

    def average(self, queries: Floats, table: Any, n_jobs: int | None) -> Floats:
        """The kernel-weighted mean of the rows of `table`, given every column but the last."""
        given = self.columns[:-1]
        means = np.empty((len(queries), table.shape[1]))

        def visit(rows: slice, shares: Floats, _log_sums: Floats) -> None:
            means[rows] = shares @ table

        points = dummy_code(self.shear.applied(queries), given)
        centres = dummy_code(self.values[:, :-1], given)
        widths = coded_bandwidth(self.bandwidth[:-1], given)
        visit_shares(visit, points, centres, self.weights, widths, n_jobs=n_jobs)
        return means

    def log_totals(self, position: int, bandwidth: float) -> Floats:
        """For each row, the log of the sum or integral of exp(-z^2 / 2) over one column."""
        log_integral = np.log(bandwidth) - _GAUSSIAN.log_peak
        support = self.supports.get(position)
        if support is None:
            return np.full(len(self.values), log_integral)
        if self.columns[position].kind == "nominal":
            return np.full(len(self.values), np.log1p(support.high * neighbour_weight(bandwidth)))
        levels, level_of = np.unique(self.values[:, position], return_inverse=True)
        return log_integral + np.log(support.kernel_totals(levels, bandwidth, _GAUSSIAN))[level_of]


def neighbour_weight(bandwidth: float) -> float:
    """The kernel's weight one step away, or at another level, over that at its centre."""
    return float(np.exp(-0.5 / bandwidth**2))


def fit_lattice_kernel(
    values: Floats,
    columns: tuple[Column, ...],
    weights: Floats,
    *,
    conditional: bool,
    n_jobs: int | None,
) -> LatticeKernel:
    """Choose bandwidths by the leave-one-out likelihood of all columns, or of the last alone.

    That one, `conditional` on the rest, smooths irrelevant columns away (Hall, Racine and Li 2004).
    """
    values = without_float_noise(values)
    supports = find_supports(values, columns, weights)
    values, weights = distinct_rows(values, weights)
    continuous = np.flatnonzero([not column.is_discrete for column in columns])
    modelled = range(len(columns) - 1 if conditional else 0, len(columns))
    floor = cv.narrowest_bandwidth(values, weights, np.intersect1d(continuous, modelled), n_jobs)
    features = continuous[continuous < len(columns) - conditional]
    shears = [learn_shear(values, weights, features, n_jobs)]
    # A shear suits the features' density, but can mix a telling one with idle ones.
    if conditional and len(shears[0].columns):
        shears.insert(0, Shear.none())
    budget = cv.FOR_PREDICTION if conditional else cv.FOR_DENSITY
    fits = []
    for shear in shears:
        kernel = LatticeKernel(shear.applied(values), weights, columns, supports, floor, shear)
        fits.append(_search(kernel, modelled, budget, len(shears) > 1, n_jobs))
    return max(fits, key=lambda fit: round(fit[1], 9))[0]


def _search(
    kernel: LatticeKernel, modelled: range, budget: cv.Budget, is_scored: bool, n_jobs: int | None
) -> tuple[LatticeKernel, float]:
    """The kernel with its best bandwidths, and its mean log likelihood if it `is_scored`.

    The given kernel's bandwidths are the floors of the search.
    """
    columns = kernel.columns
    shear = kernel.shear
    floor = kernel.bandwidth.copy()
    is_discrete = np.array([column.is_discrete for column in columns])
    folds = cv.make_folds(kernel.values, kernel.weights, is_discrete, budget)
    start, lowest, highest = search_bounds(folds, columns)
    floor[shear.columns] = np.minimum(floor[shear.columns], np.diag(shear.root))
    lowest = np.maximum(lowest, floor)
    bandwidth = start
    score = 0.0
    if len(folds.values) > 1:
        thinned = kernel._replace(values=folds.values, weights=folds.weights, bandwidth=start)
        log_likelihood = _log_likelihood(thinned, folds, modelled, n_jobs)
        criterion = cv.without_outliers(log_likelihood, folds, start)
        bandwidth = cv.maximise(criterion, folds, start, lowest, highest, modelled.start)
        if is_scored:
            scores, _ = criterion(np.log(bandwidth))
            score = np.average(scores, weights=folds.weights[folds.held_out])
        bandwidth = np.maximum(undo_thinning(bandwidth, folds, columns), lowest)
    shares = kernel.weights / kernel.weights.sum()
    return kernel._replace(weights=shares, bandwidth=bandwidth), float(score)


def search_bounds(folds: cv.Folds, columns: tuple[Column, ...]) -> tuple[Floats, Floats, Floats]:
    """Each column's first, least and greatest bandwidth in a search."""
    start = cv.start_bandwidth(folds)
    room = np.where(np.ptp(folds.values, axis=0) > 0, cv.SEARCH_RANGE, 1)
    lowest = start / room
    for j, column in enumerate(columns):
        if column.is_discrete:
            is_ranked = column.kind != "nominal" and room[j] > 1
            start[j] = max(start[j] * is_ranked, _DISCRETE_START)
            lowest[j] = _DISCRETE_LEAST
    return start, lowest, start * room


def undo_thinning(bandwidth: Floats, folds: cv.Folds, columns: tuple[Column, ...]) -> Floats:
    """Narrow the bandwidths of a thinned sample to suit the whole."""
    is_continuous = np.array([not column.is_discrete for column in columns])
    factor = cv.undo_thinning(folds, is_continuous.sum())
    # Bias goes with a wide kernel's squared bandwidth, but with a narrow one's neighbour weight.
    steps = bandwidth[~is_continuous]
    narrowed = bandwidth * factor
    narrowed[~is_continuous] = np.maximum(steps * factor, (steps**-2 - 4 * np.log(factor)) ** -0.5)
    return narrowed


def _log_likelihood(
    kernel: LatticeKernel, folds: cv.Folds, modelled: range, n_jobs: int | None
) -> cv.Criterion:
    """The criterion for the density of the `modelled` columns, given those before them."""
    points = dummy_code(folds.values, kernel.columns)
    owner = owners(kernel.columns)
    by_column = np.eye(len(kernel.columns))[owner]
    given = owner < modelled.start

    def totals_under(bandwidth: Floats) -> Floats:
        return np.column_stack([kernel.log_totals(j, bandwidth[j]) for j in modelled])

    def criterion(log_bandwidth: Floats) -> tuple[Floats, Floats]:
        bandwidth = np.exp(log_bandwidth)
        widths = coded_bandwidth(bandwidth, kernel.columns)
        totals = totals_under(bandwidth)
        growth = (totals_under(bandwidth * np.exp(_DERIVATIVE_STEP)) - totals) / _DERIVATIVE_STEP
        log_totals = totals.sum(axis=1)
        weights = folds.weights * np.exp(log_totals.min() - log_totals)
        scores, slopes, mean_growth = cv.held_out_sums(
            folds, points, weights, widths, growth, n_jobs
        )
        if given.any():
            log_sums, given_slopes, _ = cv.held_out_sums(
                folds, points[:, given], folds.weights, widths[given], growth[:, :0], n_jobs
            )
            scores -= log_sums
            slopes[:, given] -= given_slopes
        gradients = slopes @ by_column
        gradients[:, modelled] -= mean_growth
        return scores - log_totals.min(), gradients

    return criterion
