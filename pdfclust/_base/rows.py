"""Equal rows, found in an order that depends on the values alone."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Bools, Floats, Ints
from .compiled import plain

# Values handled at a time, where a copy of them all would be too large.
_BLOCK_VALUES = 1_000_000


class DistinctRows(NamedTuple):
    """A table's distinct rows, in an order set by their values."""

    row: Ints  # one table row for each
    mass: Floats  # its total weight, which may be 0
    group: Ints  # the distinct row that each table row is

    @classmethod
    def find(cls, values: Floats, weights: Floats, key: Ints | None = None) -> DistinctRows:
        row, group = group_rows(values, key)
        return cls(row, plain(np.bincount(group, weights)), group)

    def counted(self) -> tuple[Ints, Floats]:
        """The rows that have any weight, and that weight."""
        kept = slice(None) if self.mass.all() else self.mass > 0
        return self.row[kept], self.mass[kept]


def row_blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Ranges that cover the rows of a table of this width, a few megabytes at a time."""
    step = max(_BLOCK_VALUES // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def distinct_rows(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Sort the rows, merge equal ones and drop those of weight 0: one form for equal samples."""
    row, mass = DistinctRows.find(values, weights).counted()
    return values[row], mass


def group_rows(values: Floats, key: NDArray[Any] | None = None) -> tuple[Ints, Ints]:
    """Return one row number per distinct row, and the distinct row that each row is.

    Distinct rows are sorted by `key`, a function of the row (the first column by default), and
    then by value. A key with few ties spares most of that second, slow sort. An integer key must
    not be negative.
    """
    key = np.nan_to_num(values[:, 0], nan=np.inf) if key is None else key
    order, is_first = _sort_keys(key)
    if not is_first.all():
        tied = np.flatnonzero(~is_first)
        differs = _differ(values, order[tied], order[tied - 1])
        if differs.any():
            run = np.cumsum(is_first)
            mixed = np.flatnonzero(np.isin(run, run[tied[differs]], kind="table"))
            rows = order[mixed]
            order[mixed] = rows[np.lexsort([*values[rows].T[::-1], run[mixed]])]
            is_first[tied] = _differ(values, order[tied], order[tied - 1])
    group = np.empty(len(order), np.int64)
    if is_first.all():
        group[order] = np.arange(len(order))
        return order, group
    group[order] = np.cumsum(is_first) - 1
    return order[is_first], group


def thin_groups(group: Ints, mass: Floats, budget: float, fewest: int) -> tuple[Ints, Floats]:
    """`spaced_in_groups` for about `budget` rows, which no group gives up below the `fewest`."""
    sizes = np.bincount(group)
    fair_share = (sizes * budget // len(group)).astype(np.int64)
    return spaced_in_groups(group, np.minimum(sizes, np.maximum(fair_share, fewest)), mass)


def spaced_in_groups(group: Ints, n_kept: Ints, mass: Floats) -> tuple[Ints, Floats]:
    """Evenly spaced rows, this many of each group in turn, and the mass from each to the next."""
    sizes = np.bincount(group)
    own = np.arange(len(sizes)).repeat(n_kept)
    rank = np.arange(len(own)) - (np.cumsum(n_kept) - n_kept)[own]
    positions = (np.cumsum(sizes) - sizes)[own] + rank * sizes[own] // n_kept[own]
    by_group = np.argsort(group, kind="stable")
    return by_group[positions], np.add.reduceat(mass[by_group], positions)


def _sort_keys(key: NDArray[Any]) -> tuple[Ints, Bools]:
    """The order of the keys, and whether each in that order differs from the one before."""
    is_first = np.ones(len(key), bool)
    if key.dtype.kind == "f":
        order = np.argsort(key)
        ordered = key[order]
        is_first[1:] = ordered[1:] != ordered[:-1]
        return order, is_first
    # Sorting is several times faster than ordering, so each row's number rides in the last bits.
    n_bits = len(key).bit_length()
    packed = key >> n_bits << n_bits
    packed |= np.arange(len(key))
    packed.sort()
    is_first[1:] = (packed[1:] ^ packed[:-1]) >= 1 << n_bits
    order = np.bitwise_and(packed, (1 << n_bits) - 1, out=packed)
    unsettled = np.flatnonzero(~(is_first & np.append(is_first[1:], True)))
    rows = order[unsettled]
    order[unsettled] = rows = rows[np.argsort(key[rows])]
    is_first[unsettled[1:]] = key[rows[1:]] != key[rows[:-1]]
    return order, is_first


def _differ(values: Floats, some: Ints, others: Ints) -> Bools:
    differs = np.zeros(len(some), bool)
    for column in values.T:
        one = column[some]
        other = column[others]
        differs |= (one != other) & ~(np.isnan(one) & np.isnan(other))
    return differs
