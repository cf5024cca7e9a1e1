"""Gaussian bandwidths by leave-one-out cross-validation, with exact gradients."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import minimize

from .._base.arrays import Bools, Floats, Ints
from .._base.moments import quantiles, robust_spread
from .._base.rows import distinct_rows
from .._base.weights import as_frequencies, heavy_weight
from .bandwidth import lattice_floor, normal_factor, tie_chance
from .kernels import visit_shares

#: A search stays within this factor of its start, unless a column may be smoothed away.
SEARCH_RANGE = 50.0
# The deviation of a weak normal prior on each log bandwidth. It settles the flat criterion of a
# small sample, and costs nothing measurable from a few hundred rows up.
_PRIOR_DEVIATION = 1.0
# A row is an outlier if its log likelihood is this many IQRs, plus a margin, below the lower
# quartile: about 6 bandwidths from every other row.
_OUTLIER_IQRS = 3.0
_OUTLIER_MARGIN = 15.0
# The margin grows by this much per row, so that true long tails do count. One row just inside it
# then adds at most half to a squared bandwidth.
_MARGIN_PER_ROW = 0.25
_MAX_STEPS = 60
# A value shapes the search if it is this many times heavier than the rest, and holds this share.
_ATOM_FACTOR = 3.0
_ATOM_SHARE = 0.01

#: Maps log bandwidths to each held-out row's score, shape (rows,), and its gradient.
Criterion = Callable[[Floats], tuple[Floats, Floats]]


class Budget(NamedTuple):
    """Larger samples are thinned to these sizes. A search stops when a step gains too little."""

    n_centres: int
    n_held_out: int
    tolerance: float  # in log likelihood per row


FOR_DENSITY = Budget(8192, 2048, 1e-5)
#: A prediction's error is flatter in the bandwidths than a density's is.
FOR_PREDICTION = Budget(2000, 2000, 1e-4)


class Folds(NamedTuple):
    """A sample in the form that cross-validation needs, the same for any order of the rows."""

    values: Floats  # distinct rows
    weights: Floats
    held_out: Ints  # the rows to predict
    kept: Floats  # the fraction of each one's weight that stays in while it is predicted
    size: float  # the number of observations that these rows stand for
    thinning: float  # the fraction of the distinct rows that is here
    tolerance: float


def make_folds(
    values: Floats, weights: Floats, is_discrete: Bools, budget: Budget = FOR_DENSITY
) -> Folds:
    """Merge equal rows, thin a large sample, and decide how much of a tied row to leave out.

    Leaving out one copy of a repeated row rewards ever narrower kernels. So copies stay in only
    as far as rounding explains them, which for discrete columns is always.
    """
    values, weights = distinct_rows(values, as_frequencies(weights))
    chance_copies = _copies_by_chance(values[:, ~is_discrete], weights)
    copies = np.clip(weights - 1, 0, chance_copies)
    ordinary = max(heavy_weight(weights), 1 + chance_copies)
    n_distinct = len(values)
    rows = spread_rows(len(values), budget.n_centres)
    values = values[rows]
    weights = weights[rows]
    copies = copies[rows]
    held_out = spread_rows(len(values), budget.n_held_out)
    kept = (copies / weights)[held_out]
    # An atom says nothing of smoothness, yet would draw the kernels out to reach it: it fades.
    weights = np.minimum(weights, ordinary * (ordinary / weights))
    return Folds(
        values,
        weights,
        held_out,
        kept,
        (1 + copies).sum(),
        len(values) / n_distinct,
        budget.tolerance,
    )


def _copies_by_chance(values: Floats, weights: Floats) -> float:
    """How often rounding would repeat a row. It cannot while most of its cells are empty.

    So survey weights in the thousands do not pass for ties among values that were never rounded.
    """
    chance = tie_chance(values, weights)
    filled_share = chance * len(values)
    most = -np.log1p(-filled_share) if filled_share < 1 else np.inf
    return min(chance * weights.sum(), most)


def start_bandwidth(folds: Folds) -> Floats:
    """The robust normal reference; 1 for a constant column, where any value does."""
    spread = robust_spread(folds.values, folds.weights)
    return np.where(spread > 0, spread * normal_factor(folds.size, len(spread)), 1.0)


def held_out_sums(
    folds: Folds,
    points: Floats,
    weights: Floats,
    bandwidth: Floats,
    extra: Floats,
    n_jobs: int | None,
) -> tuple[Floats, Floats, Floats]:
    """For each held-out row, the log of its unscaled sum over the other `points`.

    Also return the derivatives of that in the log bandwidths, and the kernel-weighted mean of the
    columns of `extra`.
    """
    scaled = (points - np.median(points, axis=0)) / bandwidth
    features = np.hstack([scaled, scaled**2, extra])
    queries = scaled[folds.held_out]
    log_sums = np.empty(len(queries))
    means = np.empty((len(queries), features.shape[1]))

    def visit(rows: slice, shares: Floats, found: Floats) -> None:
        log_sums[rows] = found
        means[rows] = shares @ features

    unit = np.ones(len(bandwidth))
    own = (folds.held_out, folds.kept)
    visit_shares(visit, queries, scaled, weights, unit, own=own, n_jobs=n_jobs)
    first, second, rest = np.split(means, [len(unit), 2 * len(unit)], axis=1)
    return log_sums, second - 2 * queries * first + queries**2, rest


def outlier_floor(scores: Floats, weights: Floats) -> float:
    """The log likelihood under which a held-out row is an outlier."""
    low, high = quantiles(scores, weights, [0.25, 0.75])
    fence = low - _OUTLIER_IQRS * (high - low)
    return float(fence - _OUTLIER_MARGIN - _MARGIN_PER_ROW * len(scores))


def without_outliers(log_likelihood: Criterion, folds: Folds, start: Floats) -> Criterion:
    """Put a soft floor under the likelihoods, so that a remote row cannot widen the kernels."""
    floor = outlier_floor(log_likelihood(np.log(start))[0], folds.weights[folds.held_out])

    def floored(log_bandwidth: Floats) -> tuple[Floats, Floats]:
        scores, gradients = log_likelihood(log_bandwidth)
        lifted = np.logaddexp(scores, floor)
        return lifted, gradients * np.exp(scores - lifted)[:, None]

    return floored


def maximise(
    criterion: Criterion,
    folds: Folds,
    start: Floats,
    lowest: Floats,
    highest: Floats,
    n_features: int = 0,
) -> Floats:
    """Climb from `start` to the bandwidths, within bounds, of the best mean log likelihood.

    The first `n_features` columns only serve to predict, and are smoothed away unless they help.
    """
    weights = folds.weights[folds.held_out]
    shares = weights / weights.sum()
    stiffness = 1 / (folds.size * _PRIOR_DEVIATION**2)
    is_feature = np.arange(len(start)) < n_features
    n_predicted = folds.size * len(folds.held_out) / len(folds.values)
    # The best of many idle features would fit some of the noise, so each pays for its sharpness.
    price = is_feature * np.log(max(n_features, 1)) / (2 * n_predicted)
    first: dict[str, float] = {}

    # In sharpness, 1 over the bandwidth, an idle column is a short way from being smoothed away.
    def loss(sharpness: Floats) -> tuple[float, Floats]:
        move = -np.log(sharpness)
        scores, gradients = criterion(np.log(start) + move)
        strain = np.where(is_feature, move.clip(max=0), move)
        value = float(stiffness * (strain @ strain) / 2 + price @ sharpness - shares @ scores)
        # The stopping rule is relative, so it must not see the constant that the units add.
        offset = first.setdefault("value", value)
        return value - offset, (shares @ gradients - stiffness * strain) / sharpness + price

    bounds = np.transpose([start / np.maximum(lowest, highest), start / lowest])
    options = {"ftol": folds.tolerance, "gtol": FOR_DENSITY.tolerance, "maxiter": _MAX_STEPS}
    ones = np.ones(len(start))
    found = minimize(loss, ones, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return start / found.x


def undo_thinning(folds: Folds, n_columns: int) -> float:
    """The factor that takes a bandwidth for the thinned rows to one for the whole sample."""
    return float(folds.thinning ** (1 / (n_columns + 4)))


def narrowest_bandwidth(
    values: Floats,
    weights: Floats,
    continuous: Iterable[int],
    n_jobs: int | None,
    budget: Budget = FOR_DENSITY,
) -> Floats:
    """Floors for the given columns, whose ties would reward ever narrower kernels; 0 for others.

    Rows that share an atom in one column are not copies, so that column is also judged alone.
    """
    floor = np.zeros(values.shape[1])
    for position in continuous:
        levels, mass = distinct_rows(values[:, [position]], weights)
        floor[position] = lattice_floor(levels)[0]
        has_atom = mass.max() > max(_ATOM_FACTOR * heavy_weight(mass), _ATOM_SHARE * mass.sum())
        if has_atom and values.shape[1] > 1:
            folds = make_folds(levels, mass, np.zeros(1, bool), budget)
            floor[position] = _bandwidth_alone(folds, floor[[position]], n_jobs)
    return floor


def _bandwidth_alone(folds: Folds, floor: Floats, n_jobs: int | None) -> float:
    """The bandwidth of best leave-one-out likelihood for one column."""
    start = start_bandwidth(folds)
    no_extra = np.empty((len(folds.values), 0))

    def log_likelihood(log_bandwidth: Floats) -> tuple[Floats, Floats]:
        log_sums, slopes, _ = held_out_sums(
            folds, folds.values, folds.weights, np.exp(log_bandwidth), no_extra, n_jobs
        )
        return log_sums - log_bandwidth.sum(), slopes - 1

    criterion = without_outliers(log_likelihood, folds, start)
    lowest = start / SEARCH_RANGE
    best = maximise(criterion, folds, start, np.maximum(lowest, floor), start * SEARCH_RANGE)
    return float(max(best[0] * undo_thinning(folds, 1), floor[0]))


def spread_rows(n_rows: int, most: int) -> Ints:
    """At most `most` positions, evenly spread but with no period that sorted rows could share."""
    if n_rows <= most:
        return np.arange(n_rows)
    edges = np.linspace(0, n_rows, most + 1).astype(np.int64)
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])
