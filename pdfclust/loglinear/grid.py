"""Cut columns into bins, and find the cell of each row on a shifted grid."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Bools, Floats, Ints
from .._base.checks import check_number
from .._base.columns import Column, positions_of
from .._base.compiled import jit
from .._base.moments import deviation, quantiles
from .._base.rows import group_rows

Bins = int | Sequence[Any] | Mapping[Any, Any] | np.ndarray | None

#: Allows 8 bins on each of 5 columns or 3 on each of 9, and keeps a fit within seconds.
MAX_CELLS = 50_000
#: The shift of a single grid. Just off one half, or rounded data would lie exactly on the cuts.
CENTRED = 0.5 + 1e-4 / math.pi
# Averaging over shifts removes the noise of the cuts, so bins can be narrower than a histogram's.
# In the simulation study wider bins gain less, and narrower ones more often lose on heavy tails.
_SHARE_OF_SCOTT_WIDTH = 0.65
# The weight in each tail that has no say in the grid, so that remote values cannot stretch it.
# The simulation study gains about equally from 2% to 4%, and less at 0.1% or 10%.
_TAIL = 0.025
# A column that is nearly constant has a tiny deviation, and would ask for bins without end.
_MAX_BINS = 100


class Axis(NamedTuple):
    """One column's bins: `size` levels, intervals between fixed cuts, or equal intervals."""

    size: int
    levels: Floats | None = None
    cuts: Floats | None = None
    low: float = 0.0  # where the first and last equal intervals are centred; both are open
    high: float = 0.0

    @property
    def can_shift(self) -> bool:
        return self.high > self.low and self.size > 1

    def positions(self, column: Floats) -> Floats | Ints:
        """Positions from 0 to size - 1; the bin is the whole part of position plus shift."""
        if self.can_shift:
            inside = np.minimum(np.maximum(column, self.low), self.high)
            return (inside - self.low) / (self.high - self.low) * (self.size - 1)
        if self.levels is not None:
            return np.searchsorted(self.levels, column)
        return np.searchsorted([] if self.cuts is None else self.cuts, column, side="right")

    def centred_cuts(self) -> Floats:
        """The cut points between the intervals of the single, centred grid."""
        if self.cuts is not None:
            return self.cuts
        steps = np.arange(1, self.size) - CENTRED
        return self.low + steps / max(self.size - 1, 1) * (self.high - self.low)


def bins_by_position(bins: Bins, columns: Sequence[Column]) -> Bins:
    """Turn a mapping from column names to bins into a list with one entry per column."""
    if not isinstance(bins, Mapping):
        return bins
    by_position = dict(zip(positions_of(bins, columns, "bins"), bins.values(), strict=True))
    return [by_position.get(position) for position in range(len(columns))]


def plan_axes(
    values: Floats, weights: Floats, discrete: Bools | None, bins: Bins, max_cells: int
) -> list[Axis]:
    """Choose each column's bins, within `max_cells` in all. Every weight must be positive."""
    check_number("max_cells", max_cells, 1, integer=True)
    axes = []
    free = []
    for j, wanted in enumerate(_one_per_column(bins, discrete, values.shape[1])):
        if wanted is None and discrete is not None and discrete[j]:
            levels = np.unique(values[:, j])
            axes.append(Axis(len(levels), levels=levels))
        elif wanted is None or np.ndim(wanted) == 0:
            axes.append(_equal_intervals(values[:, j], weights, 2 if wanted is None else wanted))
            if wanted is None and axes[j].can_shift:
                free.append(j)
        else:
            cuts = _check_cuts(wanted)
            axes.append(Axis(len(cuts) + 1, cuts=cuts))
    fewest = math.prod(axis.size for axis in axes)
    if fewest > max_cells:
        raise ValueError(
            f"The frequency table of these {len(axes)} columns needs "
            f"{f'{fewest:,} cells' if fewest < 1e15 else 'over 1e15 cells'}, but the limit "
            f"(max_cells) is {max_cells:,}. Use fewer columns (principal components, say) or "
            "bins, treat columns with many levels as continuous (discrete_features), or do "
            "without cell weights (interaction_order=None)."
        )
    if free:
        sizes = _scott_sizes(values, weights, axes, free)
        while math.prod(sizes) * (fewest >> len(free)) > max_cells:
            sizes[sizes.index(max(sizes))] -= 1
        for j, size in zip(free, sizes, strict=True):
            axes[j] = axes[j]._replace(size=size)
    return axes


def grid_positions(values: Floats, axes: Sequence[Axis]) -> Floats:
    """Return each row's position along each axis, with shape (columns, rows)."""
    positions = np.empty(values.shape[::-1])
    for j, axis in enumerate(axes):
        positions[j] = axis.positions(values[:, j])
    return positions


@jit
def find_cells(positions: Floats, shape: Ints, shift: Floats, start: int, cells: Ints) -> None:
    """Fill the zeroed `cells` with the flat cell numbers of the rows from `start` on."""
    for j in range(len(shape)):
        size = shape[j]
        step = shift[j]
        along = positions[j, start:]
        for row in range(len(cells)):
            found = int(along[row] + step)
            cells[row] = cells[row] * size + (found if found < size else size - 1)


def count_cells(positions: Floats, weights: Floats, shape: Ints, shift: Floats) -> Floats:
    """Return the flat table of total weights on the grid moved by `shift` bins."""
    cells = np.zeros(len(weights), np.int64)
    find_cells(positions, shape, shift, 0, cells)
    return np.asarray(np.bincount(cells, weights, shape.prod()), np.float64)


def _one_per_column(bins: Any, discrete: Bools | None, n_columns: int) -> list[Any]:
    if bins is None or np.isscalar(bins):
        return [None if discrete is not None and discrete[j] else bins for j in range(n_columns)]
    if len(bins) != n_columns:
        raise ValueError(
            f"bins has {len(bins)} entries for {n_columns} columns. Give each column a number of "
            "bins, a list of cut points or None."
        )
    return list(bins)


def _check_cuts(given: ArrayLike) -> Floats:
    cuts = np.array(given, dtype=np.float64)
    if cuts.ndim != 1 or not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
        raise ValueError(
            f"Cut points must be finite and increasing (the outer bins are open), not {given!r}."
        )
    return cuts


def _equal_intervals(column: Floats, weights: Floats, size: int) -> Axis:
    check_number("A number of bins", size, 1, integer=True)
    least, low, high, most = quantiles(column, weights, [0, _TAIL, 1 - _TAIL, 1]).tolist()
    if low == high:
        low = least
        high = most
    return Axis(int(size) if high > low else 1, low=low, high=high)


def _scott_sizes(values: Floats, weights: Floats, axes: list[Axis], free: list[int]) -> list[int]:
    """Bin counts from Scott's normal-reference width for a histogram in d dimensions."""
    d = sum(axis.size > 1 for axis in axes)
    # Distinct rows, not the total weight: survey weights leave their number alone.
    size = len(group_rows(values)[0])
    width = 2 * (3 / size) ** (1 / (d + 2)) * math.pi ** (d / (2 * d + 4))
    # Two-bin positions run from 0 to 1, with the tails pulled in.
    unit = grid_positions(values[:, free], [axes[j] for j in free])
    spans = 1 / (_SHARE_OF_SCOTT_WIDTH * width * deviation(unit.T, weights / weights.sum()))
    return [1 + max(1, round(min(span, _MAX_BINS - 1))) for span in spans.tolist()]
