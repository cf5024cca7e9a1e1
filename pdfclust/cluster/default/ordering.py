"""An order for the columns, the levels and the rows that depends on their values alone.

Every later stage may then go by position, in its samples and its noise, and still give one answer
however the table was arranged, scaled or coded.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.columns import Column
from ..._base.compiled import jit, jit_vectorised, plain
from ..._base.moments import column_quantiles
from ..._base.rows import DistinctRows, row_blocks
from ..._base.threads import run_chunks
from ..geometry import Geometry
from ..space import Space

# Bits of the sort key that trace a Z-order curve; the rest break ties along one direction.
_CURVE_BITS = 40
_TIE_BITS = 23
# Keeps rounded and symmetric values off the borders of the curve's cells.
_ODD_OFFSET = 0.0123456789
# Fingerprints are compared to this many decimals, so that rounding errors decide nothing.
_DECIMALS = 10
# Where a missing number lies, for the sake of the order alone.
_GAP_PLACE = 0.0765432
# A column's ends, its median, and between them the quantiles that are about four deviations apart.
_MARKS = [1e-300, 0.02, 0.5, 0.98, 1]


class Standard(NamedTuple):
    """The columns that vary, in order: numbers on a robust scale, and categories as ranks."""

    space: Space  # its levels have no scores yet
    rank: Ints  # of each level in its column, the commonest first; -1 for a missing one
    shape: Ints  # (numeric,) numbers that have a unit in common share one; -1 for the others
    geometry: Geometry
    n_columns: int  # of the table, before any were lifted

    def ranks(self, values: Floats) -> Ints:
        return self.rank[self.space.level_rows(values)]

    def place(self, values: Floats) -> Floats:
        """The numbers and ranks of coded rows; a gap lies apart from every usual value."""
        points = self.space.place(values)
        if np.isnan(points.min()):
            points[np.isnan(points)] = _GAP_PLACE
        if not len(self.space.categorical):
            return points
        return np.c_[points[:, : len(self.shape)], self.ranks(values)]

    def unrolled(self, values: Floats) -> Floats:
        """`place`, with angles where it has the coordinates of spheres and circles."""
        points = np.delete(self.place(values), np.flatnonzero(self.angular() >= 0), axis=1)
        return np.c_[points, np.nan_to_num(self.geometry.radians(values), nan=_GAP_PLACE)]

    def angular(self) -> Ints:
        """For each number, the column of `Geometry.on_shapes` that it holds, or -1."""
        positions = self.geometry.positions(self.n_columns).tolist()
        coordinate = {position: number for number, position in enumerate(positions)}
        return np.array([coordinate.get(j, -1) for j in self.space.numeric.tolist()], np.int64)


def standardise(
    values: Floats,
    weights: Floats,
    columns: tuple[Column, ...],
    geometry: Geometry,
    keeps_units: bool,
    n_jobs: int | None = None,
) -> Standard:
    """Order and scale the lifted columns; if it `keeps_units`, all by the same factor."""
    n_columns = len(columns) - len(geometry.origin)
    shape = np.full(len(columns), -1)
    shape[geometry.positions(n_columns)] = geometry.shapes()
    shape = np.zeros_like(shape) if keeps_units else shape
    numbers = _scale_numbers(values, weights, columns, shape, n_jobs)
    shares = weights / weights.sum()
    categorical = np.flatnonzero([column.is_unordered for column in columns])
    # A number for each row that treats all columns alike. It tells apart columns, and levels,
    # whose own values are distributed in the same way.
    trait = np.zeros(len(values))
    level_shares = []
    for position in categorical:
        codes = _codes(values[:, position])
        n_levels = columns[position].n_levels
        level_shares.append(plain(np.bincount(codes, shares, n_levels + 1)))
        trait += np.sqrt(level_shares[-1])[codes] + (codes == 0)
    fingerprint = np.zeros(len(numbers.numeric))
    squashed = np.empty(len(fingerprint))
    scaling = numbers.numeric, numbers.centre, numbers.scale
    for rows in row_blocks(*values.shape):
        block = plain(values[rows])
        _fingerprint(*scaling, block, shares[rows], trait[rows], squashed, fingerprint)
    order = np.argsort(fingerprint.round(_DECIMALS), kind="stable")
    space = Space.of_numbers(numbers.numeric[order], numbers.centre[order], numbers.scale[order])
    rank = np.array([-1])
    if len(categorical):
        space, rank = _rank_levels(space, values, categorical, level_shares, shares * np.sin(trait))
    return Standard(space, rank, shape[space.numeric], geometry, n_columns)


def members_of_shapes(shape: Ints) -> list[Ints]:
    """The positions that share each shape; -1 is none."""
    return [np.flatnonzero(shape == each) for each in np.unique(shape[shape >= 0])]


def order_on_curve(
    values: Floats, weights: Floats, standard: Standard, n_jobs: int | None
) -> DistinctRows:
    """Sort the distinct rows along a space-filling curve."""
    key = np.empty(len(values), np.int64)
    n_axes: int = standard.place(values[:1]).shape[1]
    direction = np.random.default_rng(0).random(n_axes)
    spaced = _spaced_bytes(min(n_axes, _CURVE_BITS))

    def work(start: int, stop: int) -> None:
        points = plain(standard.place(values[start:stop]))
        _curve_key(points, direction, spaced, key[start:stop])

    run_chunks(work, len(values), 200 + 20 * values.shape[1], n_jobs, "Sorting rows")
    return DistinctRows.find(values, weights, key)


def _scale_numbers(
    values: Floats, weights: Floats, columns: tuple[Column, ...], shape: Ints, n_jobs: int | None
) -> Space:
    """Centre and scale the numeric columns that vary, in a way that remote values cannot upset."""
    marks = column_quantiles(values, weights, _MARKS, n_jobs)
    least, low, centre, high, most = marks * [not column.is_unordered for column in columns]
    scale = np.where(high > low, high / 4 - low / 4, most / 4 - least / 4)
    numeric = np.flatnonzero(scale)
    for own in members_of_shapes(shape):
        scale[own] = scale[own].max()
    return Space.of_numbers(numeric, centre[numeric], scale[numeric])


def _codes(column: Floats) -> Ints:
    """The levels from 1, and 0 for none."""
    return np.where(column >= 0, column + 1, 0).astype(np.int64)


def _rank_levels(
    space: Space, values: Floats, categorical: Ints, level_shares: list[Floats], trait: Floats
) -> tuple[Space, Ints]:
    """Add the categories to the space, in order, and rank the levels of each."""
    ranks = []
    fingerprints = []
    for position, share in zip(categorical, level_shares, strict=True):
        typical = np.bincount(_codes(values[:, position]), trait, len(share))
        by_share = np.lexsort([typical[1:].round(_DECIMALS), -share[1:].round(_DECIMALS)])
        ranks.append(np.argsort(by_share))
        fingerprints.append(np.sqrt(share) @ np.cos(1 + typical / share.clip(1e-300)))
    order = np.argsort(np.round(fingerprints, _DECIMALS), kind="stable")
    sizes = np.array([len(ranks[j]) for j in order])
    space = space._replace(
        categorical=categorical[order],
        level_start=1 + np.cumsum(sizes) - sizes,
        scores=np.zeros((1 + sizes.sum(), 0)),
    )
    return space, np.concatenate([[-1], *(ranks[j] for j in order)])


@jit_vectorised
def _fingerprint(
    numeric: Ints,
    centre: Floats,
    scale: Floats,
    values: Floats,
    shares: Floats,
    trait: Floats,
    squashed: Floats,
    total: Floats,
) -> None:
    """Add the numbers to each row's trait, and sum for each column its agreement with the trait."""
    for row in range(len(values)):
        own = trait[row]
        for j in range(len(numeric)):
            x = (values[row, np.uint64(numeric[j])] - centre[j]) / scale[j] + _ODD_OFFSET
            x = _GAP_PLACE if math.isnan(x) else min(max(x, -1e9), 1e9)
            squashed[j] = x / (1 + abs(x))
            own += squashed[j]
        trait[row] = own
        for j in range(len(numeric)):
            total[j] += shares[row] * squashed[j] * (2 + own / (1 + abs(own)))


def _spaced_bytes(n_axes: int) -> Ints:
    """Each byte with its bits `n_axes` apart, so that those of the other axes fit between."""
    bit = np.arange(min(_CURVE_BITS // n_axes, 8))
    is_set = (np.arange(256)[:, None] >> bit) & 1
    return is_set @ (1 << (bit * n_axes))


@jit
def _curve_key(points: Floats, direction: Floats, spaced: Ints, key: Ints) -> None:
    n_axes = min(points.shape[1], _CURVE_BITS)
    bits = _CURVE_BITS // n_axes
    for row in range(len(points)):
        along = 0.0
        code = 0
        for axis in range(points.shape[1]):
            x = points[row, axis] + _ODD_OFFSET
            share = 0.5 + 0.499999 * x / (2 + abs(x))
            along += direction[axis] * share
            cell = int(share * (1 << bits))
            for bit in range(0, bits if axis < n_axes else 0, 8):
                code |= spaced[(cell >> bit) & 255] << ((bit + 1) * n_axes - 1 - axis)
        key[row] = (code << _TIE_BITS) | int(along / points.shape[1] * (1 << _TIE_BITS))
