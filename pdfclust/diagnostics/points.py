"""A mixed table as points between which distances make sense, and a sample of them."""

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.columns import Column
from .._base.moments import deviation
from .._base.rows import DistinctRows

# Indicators per nominal column. Without a limit an identifier would take quadratic memory.
_MOST_LEVELS = 32


def standard_points(values: Floats, columns: tuple[Column, ...], weights: Floats) -> Floats:
    """Columns of deviation 1, nominal ones as indicators; constant ones are left out."""
    if any(column.kind == "nominal" for column in columns):
        values = np.column_stack(
            [
                _indicators(codes, weights) if column.kind == "nominal" else codes
                for codes, column in zip(values.T, columns, strict=True)
            ]
        ).astype(np.float64, copy=False)
    if not values.size:
        return values
    spread = deviation(values, weights)
    return (values - values.min(axis=0))[:, spread > 0] / spread[spread > 0]


def thin(points: Floats, weights: Floats, budget: int) -> tuple[Ints, Floats]:
    """At most `budget` distinct rows, and their shares of the weight.

    Even steps through the sorted rows keep the choice free of the order in which they came.
    """
    rows, mass = DistinctRows.find(points, weights).counted()
    if len(rows) <= budget:
        return rows, mass / mass.sum()
    steps = (np.arange(budget) + 0.5) / budget * mass.sum()
    chosen, counts = np.unique(np.searchsorted(np.cumsum(mass), steps), return_counts=True)
    return rows[chosen], counts / budget


def _indicators(codes: Floats, weights: Floats) -> Floats:
    held = np.bincount(codes.astype(np.int64), weights)
    # Levels tied at the limit go together, so that their coding decides nothing.
    too_rare = np.sort(held)[-_MOST_LEVELS - 1] if len(held) > _MOST_LEVELS else 0
    return codes[:, None] == np.flatnonzero(held > too_rare)
