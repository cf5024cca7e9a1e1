"""Bandwidth rules of thumb, and the per-row factors of an adaptive estimate."""

import numpy as np

from .._base.arrays import Bools, Floats
from .._base.moments import deviation, robust_spread

# Gaussian kernels this many steps wide, on a lattice, ripple by under 0.2%: no mode per value.
_LATTICE_STEPS = 0.6
# The weight at this quantile counts as one observation; lower would let a stray weight decide.
_UNIT_WEIGHT_QUANTILE = 0.1


def normal_reference(values: Floats, weights: Floats) -> Floats:
    """The bandwidths that are best for normal data (R's `h.norm`); 0 for a constant column."""
    # Frequencies sum to at least Kish's effective size, so that applies to shares alone.
    shares = weights / weights.sum()
    size = max(weights.sum(), 1 / (shares @ shares))
    return deviation(values, weights) * normal_factor(size, values.shape[1])


def robust_reference(values: Floats, weights: Floats) -> Floats:
    """The normal reference, made safe against outliers, rounding and the scale of the weights."""
    values, weights = distinct_rows(values, weights)
    counts = as_counts(weights)
    rule = robust_spread(values, counts) * normal_factor(counts.sum(), values.shape[1])
    return np.maximum(rule, lattice_floor(values))


def varying_columns(values: Floats, advice: str = "") -> Bools:
    """Mark the columns that are not constant; raise if there is none."""
    varies = (values != values[0]).any(axis=0)
    if not varies.any():
        raise ValueError(
            f"The rows have no spread to set a bandwidth from: they are all equal (n_samples="
            f"{len(values)}). {advice}".strip()
        )
    return np.asarray(varies)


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


def as_counts(weights: Floats) -> Floats:
    """Rescale the weights of distinct rows so that a light row counts once.

    Survey weights that sum to millions then do not pass for millions of observations.
    """
    return weights / np.quantile(weights, _UNIT_WEIGHT_QUANTILE, method="lower")


def distinct_rows(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Sort the rows, merge equal ones and drop those of weight 0: one form for equal samples."""
    if not weights.all():
        values, weights = values[weights > 0], weights[weights > 0]
    order = np.argsort(values[:, 0])
    if values.shape[1] > 1 and not np.diff(values[order, 0]).all():
        order = np.lexsort(values.T[::-1])
    values = values[order]
    first = np.flatnonzero(np.r_[True, (values[1:] != values[:-1]).any(axis=1)])
    return values[first], np.add.reduceat(weights[order], first)
