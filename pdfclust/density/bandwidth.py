"""Bandwidth rules of thumb, and the per-row factors of an adaptive estimate."""

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Floats
from .._base.moments import deviation, robust_spread
from .._base.rows import distinct_rows
from .._base.weights import as_frequencies, effective_size, heavy_weight, light_weight

# Gaussian kernels this many steps wide, on a lattice, ripple by under 0.2%: no mode per value.
_LATTICE_STEPS = 0.6


def normal_reference(values: Floats, weights: Floats) -> Floats:
    """The bandwidths that are best for normal data (R's `h.norm`); 0 for a constant column."""
    counts = as_frequencies(weights)
    return deviation(values, counts) * normal_factor(counts.sum(), values.shape[1])


def robust_reference(values: Floats, weights: Floats) -> Floats:
    """The normal reference, made safe against outliers, rounding and the scale of the weights."""
    values, counts = as_observations(values, weights)
    rule = robust_spread(values, counts) * normal_factor(counts.sum(), values.shape[1])
    return np.maximum(rule, lattice_floor(values))


def as_observations(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct rows, with weights that sum to the independent observations among them.

    Copies of a row are separate observations as far as rounding explains them. Beyond that,
    uneven weights count as fewer rows.
    """
    values, mass = distinct_rows(values, as_frequencies(weights))
    counts = mass / max(light_weight(mass), 1)
    if counts.min() == counts.max():
        return values, counts
    n_apart = effective_size(np.minimum(counts, heavy_weight(counts)))
    n_observed = n_apart * (1 + tie_chance(values, counts) * counts.sum())
    return values, counts * min(n_observed / counts.sum(), 1)


def tie_chance(values: Floats, weights: Floats) -> float:
    """The chance that rounding makes two rows equal, were they normal."""
    width = np.sqrt(2 * np.pi) * robust_spread(values, weights)
    varies = width > 0
    return float(np.minimum(smallest_steps(values[:, varies]) / width[varies], 1).prod())


def check_bandwidth(bandwidth: ArrayLike, n_columns: int, rules: tuple[str, ...]) -> Floats:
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
