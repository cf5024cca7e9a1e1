"""A mixed table as points between which distances make sense, and a sample of them."""

import numpy as np

from .._base.angles import Angles
from .._base.arrays import Floats, Ints
from .._base.columns import Column
from .._base.moments import by_column, deviation, observed
from .._base.rows import DistinctRows
from ..cluster.geometry import fit_geometry

# Indicators per nominal column. Without a limit an identifier would take quadratic memory.
_MOST_LEVELS = 32


def standard_points(values: Floats, columns: tuple[Column, ...], weights: Floats) -> Floats:
    """Columns of deviation 1, nominal ones as indicators; constant ones are left out. Gaps stay."""
    if any(column.kind == "nominal" for column in columns):
        parts = [
            _indicators(codes, weights) if column.kind == "nominal" else codes
            for codes, column in zip(values.T, columns, strict=True)
        ]
        values = np.column_stack(parts).astype(np.float64, copy=False)
    if not values.size:
        return values
    spread = by_column(deviation, values, weights)
    return (values - np.fmin.reduce(values))[:, spread > 0] / spread[spread > 0]


def lift_angles(
    values: Floats, columns: tuple[Column, ...], weights: Floats, angles: Angles
) -> tuple[Floats, tuple[Column, ...]]:
    """The table with its places on a sphere and its cycles on circles."""
    geometry = fit_geometry(values, weights, columns, "auto", angles)
    return geometry.lift(values, columns), geometry.lifted_columns(columns, "auto")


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
    seen, counts = observed(codes, weights)
    held = np.bincount(seen.astype(np.int64), counts)
    # Levels tied at the limit go together, so that their coding decides nothing.
    too_rare = np.sort(held)[-_MOST_LEVELS - 1] if len(held) > _MOST_LEVELS else 0
    has_level = codes[:, None] == np.flatnonzero(held > too_rare)
    return np.where(np.isnan(codes)[:, None], np.nan, has_level)
