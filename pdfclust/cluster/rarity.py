"""How rare a row's levels are, and whether it departs from a column that never varied."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.columns import Column
from .._base.moments import observed
from .._base.weights import as_frequencies
from .space import Space

# A level that was never seen counts as if it had been, this many times.
_UNSEEN_COUNT = 0.5
# A constant may be off by this share of itself, as after a pass through single precision.
_CONSTANT_SLACK = 1e-6


class Rarity(NamedTuple):
    """The columns with levels come first. A constant one has a single level, its value."""

    column: Ints
    constant: Floats  # of the last columns
    level_start: Ints  # each column's place in `seen` for an unseen level; its levels follow
    seen: Floats  # the observations of each level
    usual: Floats  # (columns,) the mean surprise of the training rows
    unit: float  # the weight of one observation

    def signs(self, values: Floats, own_weight: Floats) -> Floats:
        """The sum and the largest of each row's surprises, without its own weight in the counts."""
        given = values[:, self.column]
        counts = self.seen[self.cells(given)] - np.minimum(own_weight / self.unit, 1)[:, None]
        surprise = np.where(np.isnan(given), 0, _surprise(counts) - self.usual)
        return np.array([surprise.sum(axis=1), surprise.max(axis=1)]).round(4)

    def cells(self, given: Floats) -> Ints:
        """The places in `seen` of the values in these columns."""
        level = np.nan_to_num(given, nan=-1) + 1
        n_coded = len(self.column) - len(self.constant)
        level[:, n_coded:] = np.isclose(given[:, n_coded:], self.constant, _CONSTANT_SLACK, 0)
        return level.astype(np.int64) + self.level_start


def fit_rarity(
    space: Space, values: Floats, weights: Floats, columns: tuple[Column, ...]
) -> Rarity:
    """For lifted training rows and their columns."""
    coded = [j for j, column in enumerate(columns) if column.is_unordered]
    constant = {}
    for j in np.setdiff1d(np.arange(len(columns)), np.r_[space.numeric, coded]).astype(int):
        numbers, own = observed(values[:, j], weights)
        if own.any():
            constant[int(j)] = numbers[own > 0].max()
    sizes = np.array([1 + columns[j].n_levels for j in coded] + [2] * len(constant), np.int64)
    unit = float(weights.sum() / as_frequencies(weights).sum()) if len(sizes) else 1.0

    counts = [np.empty(0)]
    usual = []
    for j, size in zip([*coded, *constant], sizes, strict=True):
        codes, own = observed(values[:, j], weights)
        level = np.ones(len(codes), np.int64) if j in constant else codes.astype(np.int64) + 1
        counts.append(np.bincount(level, own / unit, size))
        usual.append(counts[-1] @ _surprise(counts[-1] - 1) / max(counts[-1].sum(), 1e-300))
    return Rarity(
        column=np.array([*coded, *constant], np.int64),
        constant=np.array(list(constant.values())),
        level_start=np.cumsum(sizes) - sizes,
        seen=np.concatenate(counts),
        usual=np.array(usual),
        unit=unit,
    )


def _surprise(counts: Floats) -> Floats:
    return -np.log(counts.clip(0) + _UNSEEN_COUNT)
