"""An order for the columns, the levels and the rows that depends on their values alone.

Every later stage may then go by position, in its samples and its noise, and still give one answer
however the table was arranged, scaled or coded.
"""

import numpy as np

from ..._base.arrays import Floats, Ints
from ..._base.columns import Column
from ..._base.compiled import jit, jit_vectorised, plain
from ..._base.moments import quantiles
from ..._base.rows import DistinctRows
from ..._base.threads import run_chunks
from ..space import Space

# Bits of the sort key that trace a Z-order curve; the rest break ties along one direction.
_CURVE_BITS, _TIE_BITS = 40, 23
# Keeps rounded and symmetric values off the borders of the curve's cells.
_ODD_OFFSET = 0.0123456789
# Fingerprints are compared to this many decimals, so that rounding errors decide nothing.
_DECIMALS = 10


def standard_space(values: Floats, weights: Floats, columns: tuple[Column, ...]) -> Space:
    """The columns that vary, in order: numbers on a robust scale, and categories as ranks."""
    numbers = _scale_numbers(values, weights, columns)
    shares = weights / weights.sum()
    categorical = np.flatnonzero([column.is_unordered for column in columns])
    codes = [values[:, position].astype(np.int64).clip(0) for position in categorical]
    level_shares = [
        plain(np.bincount(code, shares, len(columns[position].levels or (0, 1))))
        for position, code in zip(categorical, codes, strict=True)
    ]
    # A number for each row that treats all columns alike. It tells apart columns, and levels,
    # whose own values are distributed in the same way.
    trait = np.zeros(len(values))
    for code, share in zip(codes, level_shares, strict=True):
        trait += np.sqrt(share)[code]
    fingerprint = np.zeros(len(numbers.numeric))
    _fingerprint(numbers, plain(values), shares, trait, np.empty(len(fingerprint)), fingerprint)
    order = np.argsort(fingerprint.round(_DECIMALS), kind="stable")
    space = Space.of_numbers(numbers.numeric[order], numbers.centre[order], numbers.scale[order])
    if not len(categorical):
        return space
    return _with_ranks(space, categorical, codes, level_shares, shares * np.sin(trait))


def order_on_curve(
    values: Floats, weights: Floats, space: Space, n_jobs: int | None
) -> DistinctRows:
    """Sort the distinct rows along a space-filling curve."""
    key = np.empty(len(values), np.int64)
    direction = np.random.default_rng(0).random(space.n_axes)

    def work(start: int, stop: int) -> None:
        cells = np.empty(space.n_axes, np.int64)
        _curve_key(space.place(values[start:stop]), direction, cells, key[start:stop])

    run_chunks(work, len(values), 200 + 20 * values.shape[1], n_jobs, "Sorting rows")
    return DistinctRows.find(values, weights, key)


def _scale_numbers(values: Floats, weights: Floats, columns: tuple[Column, ...]) -> Space:
    """Centre and scale the numeric columns that vary, in a way that remote values cannot upset."""
    numeric, centre, scale = [], [], []
    for position, column in enumerate(columns):
        if not column.is_unordered:
            least, low, middle, high, most = quantiles(
                values[:, position], weights, [1e-300, 0.02, 0.5, 0.98, 1]
            )
            if most > least:
                numeric.append(position)
                centre.append(middle)
                scale.append(high / 4 - low / 4 if high > low else most / 4 - least / 4)
    return Space.of_numbers(np.array(numeric), np.array(centre), np.array(scale))


def _with_ranks(
    space: Space, categorical: Ints, codes: list[Ints], level_shares: list[Floats], trait: Floats
) -> Space:
    """Add an axis per category, on which its levels are ranked, the commonest first."""
    ranks, fingerprints = [], []
    for code, share in zip(codes, level_shares, strict=True):
        typical = np.bincount(code, trait, len(share))
        by_share = np.lexsort([typical.round(_DECIMALS), -share.round(_DECIMALS)])
        ranks.append(np.argsort(by_share))
        fingerprints.append(np.sqrt(share) @ np.cos(1 + typical / share.clip(1e-300)))
    order = np.argsort(np.round(fingerprints, _DECIMALS), kind="stable")
    sizes = np.array([len(ranks[j]) for j in order])
    start = 1 + np.cumsum(sizes) - sizes
    scores = np.zeros((1 + sizes.sum(), len(order)))
    for axis, j in enumerate(order):
        scores[start[axis] : start[axis] + sizes[axis], axis] = ranks[j]
    return space._replace(categorical=categorical[order], level_start=start, scores=scores)


@jit_vectorised
def _fingerprint(
    space: Space, values: Floats, shares: Floats, trait: Floats, squashed: Floats, total: Floats
) -> None:
    """Add the numbers to each row's trait, and sum for each column its agreement with the trait."""
    numeric, centre, scale = space[:3]
    for row in range(len(values)):
        own = trait[row]
        for j in range(len(numeric)):
            x = min(max((values[row, numeric[j]] - centre[j]) / scale[j] + _ODD_OFFSET, -1e9), 1e9)
            squashed[j] = x / (1 + abs(x))
            own += squashed[j]
        trait[row] = own
        for j in range(len(numeric)):
            total[j] += shares[row] * squashed[j] * (2 + own / (1 + abs(own)))


@jit
def _curve_key(points: Floats, direction: Floats, cells: Ints, key: Ints) -> None:
    n_axes = min(points.shape[1], _CURVE_BITS)
    bits = _CURVE_BITS // n_axes
    for row in range(len(points)):
        along = 0.0
        for axis in range(points.shape[1]):
            x = points[row, axis] + _ODD_OFFSET
            share = 0.5 + 0.499999 * x / (2 + abs(x))
            along += direction[axis] * share
            cells[axis] = int(share * (1 << bits))
        code = 0
        for bit in range(bits - 1, -1, -1):
            for axis in range(n_axes):
                code = (code << 1) | ((cells[axis] >> bit) & 1)
        key[row] = (code << _TIE_BITS) | int(along / points.shape[1] * (1 << _TIE_BITS))
