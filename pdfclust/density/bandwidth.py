"""Bandwidth rules of thumb, and the per-row factors of an adaptive estimate."""

from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.moments import deviation, robust_spread
from .._base.rows import distinct_rows

# Gaussian kernels this many steps wide, on a lattice, ripple by under 0.2%: no mode per value.
_LATTICE_STEPS = 0.6
# The weight at this quantile counts as one observation; lower would let a stray weight decide.
_UNIT_WEIGHT_QUANTILE = 0.1


def normal_reference(values: Floats, weights: Floats) -> Floats:
    """The bandwidths that are best for normal data (R's `h.norm`); 0 for a constant column."""
    # Frequencies sum to at least their effective size, so that applies to shares alone.
    size = max(weights.sum(), effective_size(weights))
    return deviation(values, weights) * normal_factor(size, values.shape[1])


def robust_reference(values: Floats, weights: Floats) -> Floats:
    """The normal reference, made safe against outliers, rounding and the scale of the weights."""
    most = np.inf if is_whole(weights) else effective_size(weights)
    values, weights = distinct_rows(values, weights)
    counts = as_counts(weights)
    rule = robust_spread(values, counts) * normal_factor(min(counts.sum(), most), values.shape[1])
    return np.maximum(rule, lattice_floor(values))


def check_bandwidth(bandwidth: Any, n_columns: int, rules: tuple[str, ...]) -> Floats:
    """Return a setting that is none of the estimator's `rules` as one bandwidth per column."""
    given = np.asarray(bandwidth)
    is_numbers = given.dtype.kind in "iuf" and given.shape in ((), (n_columns,))
    if not (is_numbers and (np.isfinite(given) & (given > 0)).all()):
        raise ValueError(
            f"bandwidth must be {', '.join(map(repr, rules))}, a positive number, or one for each "
            f"of the {n_columns} columns, not {bandwidth!r}."
        )
    return np.full(n_columns, given, dtype=np.float64)


def normal_factor(size: float, n_columns: int) -> float:
    """The best Gaussian bandwidth for `size` standard normal rows."""
    return float((4 / ((n_columns + 2) * size)) ** (1 / (n_columns + 4)))


def lattice_floor(values: Floats) -> Floats:
    """The narrowest Gaussian bandwidths that do not show each value of a rounded column."""
    steps = smallest_steps(values)
    # Two values are two groups, not a lattice.
    return np.where(steps < np.ptp(values, axis=0), _LATTICE_STEPS * steps, 0.0)


def smallest_steps(values: Floats) -> Floats:
    """The least distance between two different values of each column; infinite if it has none."""
    return np.array([np.diff(np.unique(column)).min(initial=np.inf) for column in values.T])


def adaptive_factors(log_pilot: Floats, weights: Floats, alpha: float) -> Floats:
    """Silverman's factors: the pilot density over its geometric mean, to the power -alpha."""
    return np.exp(-alpha * (log_pilot - np.average(log_pilot, weights=weights)))


def effective_size(weights: Floats) -> float:
    """Kish's number of equally weighted rows that would give a mean as precise."""
    shares = weights / weights.sum()
    return float(1 / (shares @ shares))


def is_whole(numbers: Floats) -> bool:
    """Whether all are integers."""
    return bool((numbers == np.rint(numbers)).all())


def as_frequencies(weights: Floats) -> Floats:
    """Whole weights as they are; others, whose scale means nothing, with a mean of 1."""
    return weights if is_whole(weights) else weights / weights[weights > 0].mean()


def as_counts(weights: Floats) -> Floats:
    """Rescale the weights of distinct rows so that a light row counts once.

    Survey weights that sum to millions then do not pass for millions of observations.
    """
    return weights / np.quantile(weights, _UNIT_WEIGHT_QUANTILE, method="lower")
