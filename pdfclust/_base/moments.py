"""Weighted summaries of columns, in which an integer weight equals repeating the row."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Ints
from .threads import run_chunks
from .views import columns_as_rows

# Neighbouring columns are copied out together, but never more than this part of a table.
_COLUMN_BLOCKS = 8
_NORMAL_IQR = 1.3489795003921634
# Keeps rounding in a running sum from deciding an exact tie.
_JUST_UNDER = 1 - 1e-12


def observed(column: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The values that are not missing, and their weights."""
    is_missing = np.isnan(column)
    return (column[~is_missing], weights[~is_missing]) if is_missing.any() else (column, weights)


def by_column(
    summarise: Callable[[Floats, Floats], Floats], values: Floats, weights: Floats
) -> Floats:
    """A summary of each column on the values that it has; 0 if it has none."""
    if not np.isnan(values.min()):
        return summarise(values, weights)
    seen = (observed(column, weights) for column in values.T)
    return np.array([summarise(own[:, None], mass)[0] if mass.any() else 0.0 for own, mass in seen])


def deviation(values: Floats, weights: Floats) -> Floats:
    """Sample standard deviation (ddof 1) of each column; exactly 0 for a constant one."""
    total = weights.sum()
    shifted = values - values[np.argmax(weights)]
    reach = np.abs(shifted).max(axis=0)
    shifted /= np.where(reach > 0, reach, 1)  # squares of very large or small units stay finite
    shifted -= weights @ shifted / total
    # Shares have no row to subtract.
    return reach * np.sqrt(weights @ shifted**2 / max(total - 1, min(total, 1)))


def quantiles(column: Floats, weights: Floats, fractions: ArrayLike) -> Floats:
    """The smallest values at or below which the given fractions of the weight lie."""
    if weights.min() == weights.max():
        ordered = np.sort(column)
        reached = np.arange(1.0, len(column) + 1)
    else:
        order = np.argsort(column)
        ordered = column[order]
        reached = np.cumsum(weights[order])
    return ordered[np.searchsorted(reached, np.asarray(fractions) * reached[-1] * _JUST_UNDER)]


def column_quantiles(
    values: Floats, weights: Floats, fractions: list[float], n_jobs: int | None
) -> Floats:
    """`quantiles` of each column's values, in shape (fractions, columns); 0 for none."""
    n_rows, n_columns = values.shape
    found = np.zeros((len(fractions), n_columns))
    are_equal = weights.min() == weights.max()
    step = max(min(n_columns // _COLUMN_BLOCKS, 16), 1)

    def work(start: int, stop: int) -> None:
        for first in range(start * step, stop * step, step):
            block = columns_as_rows(values, slice(first, first + step))
            for position, column in enumerate(block, first):
                seen, own_weights = observed(column, weights)
                if are_equal and len(seen):
                    ranks = np.ceil(np.array(fractions) * len(seen) * _JUST_UNDER).astype(np.int64)
                    seen.sort()
                    found[:, position] = seen[ranks - 1]
                elif own_weights.any():
                    found[:, position] = quantiles(seen, own_weights, fractions)

    run_chunks(work, -(-n_columns // step), 60 * n_rows * step, n_jobs, "Scaling columns")
    return found


def medians_by(group: Ints, column: Floats) -> Floats:
    """The upper median of each group, of which none is empty."""
    sizes = np.bincount(group)
    return column[np.lexsort([column, group])[np.cumsum(sizes) - sizes + sizes // 2]]


def robust_spread(values: Floats, weights: Floats) -> Floats:
    """The smaller of the deviation and the normalised IQR; the deviation where the IQR is 0."""
    spread = deviation(values, weights)
    for position, column in enumerate(values.T):
        low, high = quantiles(column, weights, [0.25, 0.75])
        if high > low:
            spread[position] = min(spread[position], (high - low) / _NORMAL_IQR)
    return spread


def interpolated_quantiles(column: Floats, counts: Floats, fractions: ArrayLike) -> Floats:
    """NumPy's default quantiles of the column with each value repeated `counts` times."""
    order = np.argsort(column)
    ordered = column[order]
    reached = np.cumsum(counts[order])
    position = np.asarray(fractions) * max(reached[-1] - 1, 0)
    whole = np.floor(position + 1e-9)
    low, high = (
        ordered[np.searchsorted(reached, at, side="right").clip(max=len(ordered) - 1)]
        for at in (whole, whole + 1)
    )
    return low + np.where(position - whole > 1e-9, position - whole, 0) * (high - low)
