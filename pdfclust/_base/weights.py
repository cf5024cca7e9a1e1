"""What a sample weight means: how many times its row counts.

Integer weights equal repeated rows, and every function here is continuous in the weights.
"""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats

# The distinct row at this quantile of the weights is one observation; lower, a stray would decide.
_LIGHT_QUANTILE = 0.1
# Distinct rows beyond this quantile of the weights are atoms, such as the zeros of an amount.
_HEAVY_QUANTILE = 0.95


def check_weights(sample_weight: ArrayLike | None, n_rows: int, *, is_part: bool = False) -> Floats:
    """Return one finite, non-negative weight per row, as a new array.

    Only in a part of a table may they all be zero.
    """
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(np.asarray(sample_weight), dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    wrong = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(wrong):
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {weights[wrong[0]]} at row "
            f"{wrong[0]}."
        )
    if not (is_part or weights.any()):
        raise ValueError("Every sample_weight is zero: at least one weight must be positive.")
    return weights


def effective_size(weights: Floats) -> float:
    """Kish's number of equally weighted rows that would give a mean as precise."""
    shares = weights / weights.sum()
    return float(1 / (shares @ shares))


def as_frequencies(weights: Floats) -> Floats:
    """The weights as they are; but shares, too small to be counts, scaled to their effective size.

    Counts never sum to less than that size, so they are not changed.
    """
    total = weights.sum()
    size = effective_size(weights)
    return weights / total * size if size > total * (1 + 1e-9) else weights


def light_weight(mass: Floats) -> float:
    """The weight of one observation among distinct rows.

    In this unit, survey weights that sum to millions do not pass for millions of observations.
    """
    if mass.min() == mass.max():
        return float(mass[0])
    return float(np.quantile(mass, _LIGHT_QUANTILE, method="lower"))


def heavy_weight(mass: Floats) -> float:
    """The most weight that a distinct row has without being an atom."""
    return float(np.quantile(mass, _HEAVY_QUANTILE, method="lower"))
